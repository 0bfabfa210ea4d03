//! A disk that is to be saved, as a node's record holds it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::ReadinessProbe;
use crate::model::{BootMode, Digest, ImageRef, Name, Rank};

/// One rank of a save. It is complete in itself, so it outlives its Session and its namespace.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Save {
    /// The same for every rank.
    pub id: Digest,
    /// Why the disk is saved.
    pub occasion: Occasion,
    /// The id of the Session whose disk it is.
    pub session: Option<Digest>,
    /// The NodeImage that it becomes. Without a namespace, it goes to the system namespace.
    pub name: ImageRef,
    /// When the disk came into use. It is added to a name that is taken.
    pub since: Timestamp,
    /// The node's place in the Session.
    pub rank: Rank,
    /// How many nodes the Session has.
    #[schemars(with = "i32", range(min = 1))]
    pub ranks: u32,
    /// The image that the disk started from. Only what differs from it is stored.
    pub base: Option<Digest>,
    /// The probe that the NodeImage inherits.
    pub readiness_probe: Option<ReadinessProbe>,
    /// The boot mode that the NodeImage inherits.
    pub boot_mode: Option<BootMode>,
    /// What the saves of one repeating booking have in common.
    pub series: Option<Name>,
    /// Whether the system went off by itself, before its power had to be cut.
    pub clean: Option<bool>,
    /// Set once the disk is verified and durable in the store.
    pub digest: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Occasion {
    End,
    Snapshot,
    Adoption,
}

impl Save {
    pub fn is_due(&self) -> bool {
        self.digest.is_none()
    }
}
