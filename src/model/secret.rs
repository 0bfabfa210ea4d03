//! Keys and tokens.

use std::{fmt, str::FromStr};

use hex::FromHex;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::{Digest, text::ParseError};

/// 256 secret bits. They compare in constant time, and do not show in `Debug` output.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(#[serde(with = "hex")] [u8; 32]);

impl Secret {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    /// The secret that belongs to any shared bytes, such as a key file.
    pub fn from_material(material: &[u8]) -> Self {
        Self(blake3::derive_key("multios.dev 2027 shared secret", material))
    }

    /// A further secret, which only the holders of this one can compute.
    pub fn derive(&self, purpose: &str) -> Self {
        Self(blake3::keyed_hash(&self.0, purpose.as_bytes()).into())
    }

    /// What may be shown in place of the secret: the BLAKE3 hash of its hex form.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(self.to_hex().as_bytes())
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Secret {}

impl FromStr for Secret {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        FromHex::from_hex(text).map(Self).map_err(|_| ParseError::new("the secret", "64 hex digits"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
