//! What an agent and its image server say to each other.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Epoch, Fault, NodeName, Secret, Size, WriteReport};

/// The name in the certificate of every image server's check-in port.
pub const CHECK_IN_NAME: &str = "check-in.multios.dev";

/// The stream is silent for as long as a job takes. This finds a dead peer within 20 s.
pub fn keep_alive() -> socket2::TcpKeepalive {
    let interval = Duration::from_secs(5);
    socket2::TcpKeepalive::new().with_time(interval).with_interval(interval).with_retries(3)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AgentMessage {
    CheckIn(CheckIn),
    /// How a try at [`Order::Save`] ended.
    Saved(Result<(), Fault>),
    Report(Report),
}

/// The agent's first message on each connection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckIn {
    pub node: NodeName,
    pub epoch: Epoch,
    pub token: Secret,
    /// Made fresh at each boot. It is also the agent's key to the relay.
    pub key: Secret,
    pub inventory: Inventory,
}

/// What the agent found in the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    /// The SMBIOS system UUID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_uuid: Option<String>,
    /// The fixed disks.
    #[serde(default)]
    pub disks: Vec<DiskInfo>,
}

/// One disk of a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiskInfo {
    /// The kernel's name for it, which may change from boot to boot.
    pub name: String,
    /// The serial number, or else the WWN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial_number: Option<String>,
    /// The size in bytes.
    pub size: Size,
    /// The logical sector size in bytes.
    pub sector_size: Size,
}

/// The image server's messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Offer the disk to the relay, and change nothing on it.
    Save { disk: String, relay_port: u16 },
    /// Leave to write: make the disk read as the image, then zeros. The relay is at the address
    /// of the check-in, on this port. The disks in `erase` are zeroed whole.
    Write { disk: String, image: Digest, relay_port: u16, erase: Vec<String> },
    /// This check-in will never be accepted.
    Refuse { why: String },
}

/// The agent's last message: how its job ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Report {
    /// The disk is flushed and right.
    Written(WriteReport),
    /// The job failed.
    Failed(Fault),
}
