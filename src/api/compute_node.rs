//! One machine.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use std::net::Ipv4Addr;

use jiff::Timestamp;
use schemars::JsonSchema;

use super::{Standing, standing::reported};
use crate::model::{BmcAddress, BootMode, ImageRef, MacAddress, Name};

/// How the machine is reached.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "ComputeNode", shortname = "cn")]
#[kube(status = "ComputeNodeStatus", doc = "One machine. Nothing is done to it until it is adopted.")]
#[kube(printcolumn(name = "State", type_ = "string", json_path = ".status.state"))]
#[kube(printcolumn(name = "Address", type_ = "string", json_path = ".status.address"))]
#[kube(printcolumn(name = "Image", type_ = "string", json_path = ".status.image"))]
#[kube(printcolumn(name = "Holder", type_ = "string", json_path = ".status.holder"))]
#[serde(rename_all = "camelCase")]
pub struct ComputeNodeSpec {
    /// The ComputeCluster that it belongs to.
    pub cluster: Name,
    /// The switch or fabric partition that it is attached to.
    pub partition: Option<Name>,
    /// The MAC address of the interface that boots from the network.
    #[serde(rename = "bootMACAddress")]
    pub boot_mac_address: MacAddress,
    /// The device that resets it.
    pub bmc: Bmc,
    /// How its firmware boots.
    #[serde(default)]
    pub boot_mode: BootMode,
    /// Its address on the boot network. The default is one from the cluster's pool.
    pub address: Option<Ipv4Addr>,
    /// Which disk to write. Needed with more than one disk.
    pub root_device_hints: Option<RootDeviceHints>,
    /// Whether the other disks are erased between holders or never touched. Needed with more than one disk.
    pub other_disks: Option<OtherDisks>,
    /// Why the node is not to be booked. A booking that runs on it goes on.
    #[schemars(length(min = 1, max = 256))]
    pub offline: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bmc {
    /// ipmi://HOST[:PORT].
    pub address: BmcAddress,
    /// A Secret in the system namespace, with the keys username and password.
    pub credentials_name: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RootDeviceHints {
    /// The disk's serial number.
    #[schemars(length(min = 1, max = 256))]
    pub serial_number: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OtherDisks {
    Erase,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum NodeState {
    NotAdopted,
    Changing,
    Default,
    Booked,
    Held,
    Offline,
    Faulty,
    Quarantined,
}

/// A summary of the node's NodeAssignment.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComputeNodeStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// What the node is doing.
    pub state: Option<NodeState>,
    /// Its address on the boot network.
    pub address: Option<Ipv4Addr>,
    /// The image that it runs or is getting.
    pub image: Option<ImageRef>,
    /// The Session that holds it, as NAMESPACE/NAME.
    pub holder: Option<String>,
    /// When that Session ends.
    pub held_until: Option<Timestamp>,
}

reported!(ComputeNode, ComputeNodeStatus);
