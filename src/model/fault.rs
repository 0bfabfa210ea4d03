//! Why something waits or has failed, in the form that status shows.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};

/// The `reason` of a condition. `docs/troubleshooting.md` says what to do about each fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Reason {
    // All is well.
    Available,
    Granted,
    Scheduled,
    Preparing,
    Running,
    Saving,
    Ended,
    Expired,
    Released,
    Suspended,
    RollingOut,
    Imported,
    Saved,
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
    DefaultPartitionsNeeded,
    NoticeTooShort,
    QuotaExceeded,
    SaveStuck,
    AwaitingSave,
    AwaitingScheduler,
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
    StoreUnreachable,
    NameTaken,
    // Nodes.
    NotAdopted,
    ClusterNotFound,
    Paused,
    Offline,
    Maintenance,
    AwaitingHook,
    HookFailed,
    RolloutHalted,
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
    BootModeMismatch,
    DiskFailed,
    TransferFailed,
    ProbeFailed,
}

impl Reason {
    pub fn is_about_store(self) -> bool {
        matches!(self, Self::StoreFailed | Self::StoreUnreachable)
    }

    pub fn is_about_bmc(self) -> bool {
        matches!(
            self,
            Self::BmcCredentialsMissing
                | Self::BmcUnreachable
                | Self::BmcLoginRefused
                | Self::BmcCommandFailed
        )
    }
}

impl FromStr for Reason {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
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

    /// The fault as a project may see it: without the BMC's address or account.
    pub fn for_holder(&self) -> Self {
        let cause = match self.reason {
            Reason::BmcCredentialsMissing => "its BMC's credentials are missing",
            Reason::BmcUnreachable => "its BMC does not answer",
            Reason::BmcLoginRefused => "its BMC refuses the user name or password",
            Reason::BmcCommandFailed => "its BMC refuses a command",
            Reason::HookFailed => "a hook of its cluster fails",
            _ => return self.clone(),
        };
        Self::new(self.reason, format!("{cause}; an admin finds more in the ComputeNode's status"))
    }
}
