//! Parcels: what travels down a chain. The hub signs each one's label, so a member need not trust
//! the members above it.

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Item, Slots, wire::encode};
use crate::model::{Digest, Secret};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub item: Item,
    pub slots: Slots,
    /// The hub cannot read the item, and the body is the `Fault`.
    pub lost: bool,
    pub length: u32,
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SealedLabel {
    pub label: Label,
    signature: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Parcel {
    pub label: Label,
    pub body: Bytes,
}

impl Parcel {
    pub fn new(item: Item, slots: Slots, body: Vec<u8>) -> Self {
        let digest = Digest::of(&body);
        Self::with_digest(item, slots, body, digest)
    }

    pub fn with_digest(item: Item, slots: Slots, body: Vec<u8>, digest: Digest) -> Self {
        Self {
            label: Label { item, slots, lost: false, length: body.len() as u32, digest },
            body: body.into(),
        }
    }
}

/// One tree's signing key.
pub struct Seal(Ed25519KeyPair);

/// The public half of a `Seal`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SealCheck(Vec<u8>);

impl Seal {
    pub fn generate() -> Self {
        Self(key_pair(&Secret::generate()))
    }

    pub fn check(&self) -> SealCheck {
        SealCheck(self.0.public_key().as_ref().to_vec())
    }

    pub fn sign(&self, label: Label) -> SealedLabel {
        SealedLabel { signature: self.0.sign(&encode(&label)).as_ref().to_vec(), label }
    }
}

impl SealCheck {
    pub fn accepts(&self, sealed: &SealedLabel) -> bool {
        UnparsedPublicKey::new(&ED25519, &self.0).verify(&encode(&sealed.label), &sealed.signature).is_ok()
    }
}

pub fn key_pair(seed: &Secret) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(seed.as_bytes()).expect("any 32 bytes are an Ed25519 seed")
}
