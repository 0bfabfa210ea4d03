//! How a transfer is going, and what it did.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fault, Size};

/// The work that one write took, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WriteReport {
    /// Received from the network.
    pub received: Size,
    /// Read from the disk.
    pub read: Size,
    /// Image data written to the disk.
    pub written: Size,
    /// Set to zero on the disk.
    pub zeroed: Size,
}

/// One tree, as its server sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TreeProgress {
    /// Bytes that have left the server.
    pub sent: Size,
    /// The chains that run now, each from the server outwards, by member name.
    pub routes: Vec<Vec<String>>,
    pub members: Vec<MemberProgress>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberProgress {
    /// The node's name, or its address if it has none.
    pub name: String,
    pub state: MemberState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MemberState {
    /// Connected, and waiting for its cohort to start.
    Waiting,
    /// `done` of `total` bytes of the disk are dealt with.
    Writing {
        done: Size,
        total: Size,
    },
    Done(WriteReport),
    Failed(Fault),
}
