//! Why something waits or has failed, in the form that status shows.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `reason` of a condition. `docs/troubleshooting.md` says what to do about each fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Reason {
    // All is well.
    Available,
    Granted,
    Scheduled,
    Preparing,
    Running,
    Ended,
    Expired,
    Imported,
    Importing,
    AwaitingUpload,
    Transferring,
    Transferred,
    CheckedIn,
    Authorized,
    // Requests.
    InvalidSpec,
    NotEnoughNodes,
    NodesBusy,
    SessionMissing,
    EditRefused,
    NotAllowed,
    // Images.
    ImageNotFound,
    ImageNotReady,
    ImageFailed,
    ImageChanged,
    ImageInUse,
    ImageDamaged,
    DownloadFailed,
    DownloadTruncated,
    ChecksumMismatch,
    NotARawDisk,
    StoreFailed,
    // Nodes.
    NotAdopted,
    ClusterNotFound,
    Paused,
    ClockSuspect,
    HardwareChanged,
    AddressUnavailable,
    BmcCredentialsMissing,
    BmcUnreachable,
    BmcLoginRefused,
    BmcCommandFailed,
    AgentTimedOut,
    AgentRestarted,
    DiskNotFound,
    DiskAmbiguous,
    DiskTooSmall,
    SectorSizeMismatch,
    DiskFailed,
    TransferFailed,
    ProbeFailed,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A cause, for programs and for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The kind of cause.
    pub reason: Reason,
    /// The cause, and what to do next.
    pub message: String,
}

impl Fault {
    pub fn new(reason: Reason, message: impl fmt::Display) -> Self {
        Self { reason, message: format!("{message:#}") }
    }
}
