//! Hashes that name content.

use std::{fmt, str::FromStr};

use aws_lc_rs::digest;
use hex::FromHex;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest as _, Sha256};

use super::text::{ParseError, string_schema};

/// A BLAKE3 hash, written as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// Enough digits to tell digests apart in a name or a table.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl FromStr for Digest {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        FromHex::from_hex(text).map(Self).map_err(|_| ParseError::new(text, "64 hex digits"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.short())
    }
}

string_schema!(Digest, "^[0-9a-fA-F]{64}$", 64);

/// A file's checksum, as its publisher gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub enum Checksum {
    Sha256([u8; 32]),
    Sha512([u8; 64]),
}

impl Checksum {
    pub fn sha256_of(bytes: &[u8]) -> Self {
        Self::Sha256(Sha256::digest(bytes).into())
    }

    pub fn matches(&self, bytes: &[u8]) -> bool {
        digest::digest(self.algorithm(), bytes).as_ref() == self.bytes()
    }

    pub fn algorithm(&self) -> &'static digest::Algorithm {
        match self {
            Self::Sha256(_) => &digest::SHA256,
            Self::Sha512(_) => &digest::SHA512,
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Sha256(bytes) => bytes,
            Self::Sha512(bytes) => bytes,
        }
    }
}

impl FromStr for Checksum {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.trim().to_ascii_lowercase();
        let (algorithm, digits) = lower.split_once(':').unwrap_or(("", &lower));
        let digits = digits.trim_start();
        let parsed = match (algorithm, digits.len()) {
            ("sha256" | "", 64) => FromHex::from_hex(digits).map(Self::Sha256).ok(),
            ("sha512" | "", 128) => FromHex::from_hex(digits).map(Self::Sha512).ok(),
            _ => None,
        };
        parsed.ok_or_else(|| ParseError::new(text, "sha256:HEX or sha512:HEX"))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sha256(bytes) => write!(f, "sha256:{}", hex::encode(bytes)),
            Self::Sha512(bytes) => write!(f, "sha512:{}", hex::encode(bytes)),
        }
    }
}

string_schema!(
    Checksum,
    r"^\s*(((sha|SHA|Sha)256: *)?[0-9a-fA-F]{64}|((sha|SHA|Sha)512: *)?[0-9a-fA-F]{128})\s*$",
    160
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksums_are_read_as_tools_print_them() {
        let digits = "ab".repeat(32);
        for text in [format!("sha256:{digits}"), format!("SHA256: {digits}\n"), digits.to_uppercase()] {
            assert_eq!(text.parse(), Ok(Checksum::Sha256([0xab; 32])), "{text}");
        }
        assert_eq!(digits.repeat(2).parse(), Ok(Checksum::Sha512([0xab; 64])));
        assert!(format!("sha512:{digits}").parse::<Checksum>().is_err());
        assert!(format!("md5:{digits}").parse::<Checksum>().is_err());
    }
}
