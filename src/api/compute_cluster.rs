//! A set of nodes with one boot network and one default image.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
};

use ipnet::Ipv4Net;
use schemars::JsonSchema;

use super::{Hooks, NodeState, Standing, is_default, standing::reported};
use crate::model::{ImageRef, Moment, Name, NodeSet, Period, Zone};

/// How the cluster is run.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "ComputeCluster", shortname = "cc")]
#[kube(status = "ComputeClusterStatus", doc = "A set of nodes with one boot network and one default image.")]
#[kube(printcolumn(name = "Default image", type_ = "string", json_path = ".spec.defaultImage"))]
#[kube(printcolumn(name = "Nodes", type_ = "integer", json_path = ".status.nodeCount"))]
#[serde(rename_all = "camelCase")]
pub struct ComputeClusterSpec {
    /// What nodes run while nobody has booked them, as NAMESPACE/NAME.
    #[x_kube(validation = Rule::new("self.contains('/')").message("give the image as NAMESPACE/NAME"))]
    pub default_image: ImageRef,
    /// The network that nodes boot from. No node is reset without one.
    pub boot_network: Option<BootNetwork>,
    /// Time limits and rates.
    #[serde(default)]
    pub policy: Policy,
    /// Times at which nodes are not booked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100))]
    pub maintenance: Vec<Maintenance>,
    /// Commands that the operator runs, to keep the default system's own scheduler in step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hooks: Hooks,
    /// While true, no reset or write starts, not even at the end of a booking.
    #[serde(default)]
    pub paused: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BootNetwork {
    /// The boot server's interface on this network.
    #[schemars(regex(pattern = r"^[-A-Za-z0-9_.]{1,15}$"))]
    pub interface: String,
    /// The boot server's address on this network.
    pub server_address: Ipv4Addr,
    /// The network, such as 198.51.100.0/24.
    #[schemars(with = "String", extend("format" = "cidr"))]
    pub subnet: Ipv4Net,
    /// The addresses for nodes that name none.
    pub pool: Option<AddressPool>,
    /// The router that nodes are told of.
    pub gateway: Option<Ipv4Addr>,
    /// The name servers that nodes are told of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub dns_servers: Vec<Ipv4Addr>,
    /// Where agents check in, as ADDRESS:PORT. The default is serverAddress, port 7460.
    pub image_server: Option<SocketAddr>,
    /// More arguments for the management environment's kernel, such as console=ttyS0,115200.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(regex(pattern = r"^[-A-Za-z0-9_.,:=/+@]{1,128}$")))]
    pub kernel_arguments: Vec<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Maintenance {
    /// What it is for. Projects see this.
    pub name: Name,
    /// When it starts.
    pub start: Moment,
    /// When it ends.
    pub end: Moment,
    /// The zone of times without an offset.
    pub time_zone: Option<Zone>,
    /// The nodes, such as node[1-4]. The default is all of the cluster's.
    pub nodes: Option<NodeSet>,
}

impl BootNetwork {
    pub const CHECK_IN_PORT: u16 = 7460;

    pub fn image_server(&self) -> SocketAddr {
        self.image_server.unwrap_or((self.server_address, Self::CHECK_IN_PORT).into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddressPool {
    /// The first address.
    pub first: Ipv4Addr,
    /// The last address.
    pub last: Ipv4Addr,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Policy {
    /// How long a changeover is expected to take, until a node has been through one.
    pub changeover_time: Period,
    /// How long a system gets to shut down before its power is cut.
    pub shutdown_grace: Period,
    /// How long a node gets from power-on to its agent's check-in.
    pub agent_timeout: Period,
    /// How long a node gets from power-on to answering its image's probe.
    pub probe_timeout: Period,
    /// How many nodes are powered on per second, at most.
    #[schemars(with = "i32", range(min = 1, max = 1_000_000))]
    pub starts_per_second: u32,
    /// How many whole partitions run the default image at every moment, changeovers included.
    #[schemars(with = "i32", range(min = 0))]
    pub min_default_partitions: u32,
    /// How long after a grant a node may leave the default image, at the earliest.
    pub min_notice: Period,
    /// How many idle nodes may be out of service while a new default image rolls out. 0 holds it back.
    #[schemars(with = "i32", range(min = 0))]
    pub max_unavailable: u32,
    /// How long after its end a Session is deleted. Its saves and its charge stay.
    pub keep_ended_sessions: Period,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            changeover_time: Period::from_secs(600),
            shutdown_grace: Period::from_secs(60),
            agent_timeout: Period::from_secs(900),
            probe_timeout: Period::from_secs(900),
            starts_per_second: 10,
            min_default_partitions: 0,
            min_notice: Period::ZERO,
            max_unavailable: 1,
            keep_ended_sessions: Period::from_days(30),
        }
    }
}

/// What the nodes are doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ComputeClusterStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// How many nodes the cluster has.
    #[schemars(with = "i32")]
    pub node_count: usize,
    /// The nodes in each state.
    #[schemars(with = "BTreeMap<String, NodeSet>")]
    pub nodes: BTreeMap<NodeState, NodeSet>,
    /// The idle nodes that still run an earlier default image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outdated: Option<NodeSet>,
    /// The latest default image that every idle node got, and that passed its probe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proven_image: Option<ImageRef>,
    /// By maintenance window: the first few Sessions that it hits, as NAMESPACE/NAME.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub maintenance_hits: BTreeMap<String, Vec<String>>,
}

reported!(ComputeCluster, ComputeClusterStatus);
