//! How a node is reached and started.

use std::{fmt, str::FromStr};

use hex::FromHex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use url::{Host, Url};

use super::text::{ParseError, string_schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct MacAddress(pub [u8; 6]);

impl FromStr for MacAddress {
    type Err = ParseError;

    /// Takes the spellings of Linux, Windows and switches: `aa:bb:…`, `AA-BB-…`, `aabb.ccdd.eeff`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        FromHex::from_hex(text.replace([':', '-', '.'], ""))
            .map(Self)
            .map_err(|_| ParseError::new(text, "a MAC address, such as 52:54:00:00:00:01"))
    }
}

impl fmt::Display for MacAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}

string_schema!(MacAddress, "^[0-9A-Fa-f]{2}([-:.]?[0-9A-Fa-f]{2}){5}$", 17);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum BootMode {
    #[default]
    #[serde(rename = "UEFI")]
    Uefi,
    #[serde(rename = "legacy")]
    Legacy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BmcProtocol {
    Ipmi,
}

/// `ipmi://HOST[:PORT]`. As in Metal3, a bare `HOST[:PORT]` means IPMI.
#[derive(Clone, Debug, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct BmcAddress {
    pub protocol: BmcProtocol,
    pub host: Host,
    pub port: u16,
}

impl FromStr for BmcAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        const IPMI_PORT: u16 = 623;
        // The text is not quoted back: people put passwords into URLs.
        let bad = || ParseError::new("bmc.address", "ipmi://HOST[:PORT]");
        let scheme = if text.contains("://") { "" } else { "ipmi://" };
        let url = Url::parse(&format!("{scheme}{text}")).map_err(|_| bad())?;
        let has_login = !url.username().is_empty() || url.password().is_some();
        if url.scheme() != "ipmi" || has_login || url.query().is_some() || url.path().len() > 1 {
            return Err(bad());
        }
        let host = url.host_str().and_then(|host| Host::parse(host).ok()).ok_or_else(bad)?;
        Ok(Self { protocol: BmcProtocol::Ipmi, host, port: url.port().unwrap_or(IPMI_PORT) })
    }
}

impl fmt::Display for BmcAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.protocol {
            BmcProtocol::Ipmi => write!(f, "ipmi://{}:{}", self.host, self.port),
        }
    }
}

string_schema!(BmcAddress, r"^(ipmi://)?([-A-Za-z0-9._]+|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?/?$", 300);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mac_addresses_are_read_in_every_common_spelling() {
        for text in ["52:54:00:ab:cd:01", "52-54-00-AB-CD-01", "5254.00ab.cd01", "525400abcd01"] {
            assert_eq!(text.parse::<MacAddress>().unwrap().to_string(), "52:54:00:ab:cd:01");
        }
        assert!("52:54:00:ab:cd".parse::<MacAddress>().is_err());
    }

    #[test]
    fn bmc_addresses_get_the_default_scheme_and_port() {
        let cases = [
            ("192.0.2.11", "ipmi://192.0.2.11:623"),
            ("ipmi://BMC1.example:6230/", "ipmi://bmc1.example:6230"),
            ("ipmi://[2001:db8::1]", "ipmi://[2001:db8::1]:623"),
        ];
        for (text, full) in cases {
            assert_eq!(text.parse::<BmcAddress>().unwrap().to_string(), full);
        }
    }

    #[test]
    fn a_password_in_a_bmc_address_is_refused_and_not_repeated() {
        let error = "ipmi://admin:hunter2@192.0.2.11".parse::<BmcAddress>().unwrap_err();
        assert!(!error.to_string().contains("hunter2"));
    }
}
