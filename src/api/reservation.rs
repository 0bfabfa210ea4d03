//! A wish: how many nodes, when, which image.

use std::collections::HashSet;

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use schemars::JsonSchema;

use super::{Phase, Standing, standing::reported};
use crate::model::{ImageRef, Name, NodeName, NodeSet, Period};

/// What is asked for.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "Reservation", namespaced, shortname = "rsv")]
#[kube(status = "ReservationStatus", doc = "A request for nodes that run an image for a time.")]
#[kube(validation = Rule::new("size(self.metadata.name) <= 63").message("the name must be at most 63 characters"))]
#[kube(printcolumn(name = "Image", type_ = "string", json_path = ".spec.image"))]
#[kube(printcolumn(name = "Nodes", type_ = "string", json_path = ".status.nodes"))]
#[kube(printcolumn(name = "Start", type_ = "string", json_path = ".status.start"))]
#[kube(printcolumn(name = "End", type_ = "string", json_path = ".status.end"))]
#[x_kube(validation = Rule::new("has(self.duration) != has(self.end)").message("give either duration or end"))]
#[serde(rename_all = "camelCase")]
pub struct ReservationSpec {
    /// The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image.
    pub image: ImageRef,
    /// Which nodes.
    pub nodes: NodeRequest,
    /// When the booking starts (RFC 3339). The default is as soon as possible.
    pub start: Option<Timestamp>,
    /// How long the booking lasts, such as 90m, 1h30m or 2d.
    pub duration: Option<Period>,
    /// When the booking ends (RFC 3339), instead of a duration.
    pub end: Option<Timestamp>,
    /// Whether the disks are saved as a NodeImage at the end. Discard also gives up a save that is stuck.
    #[serde(default)]
    pub on_end: OnEnd,
    /// The name of that NodeImage. The default is the name of the Session. A clash adds the start time.
    pub save_as: Option<Name>,
}

#[skip_serializing_none]
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.count) != has(self.names)").message("give either count or names"))]
pub struct NodeRequest {
    /// How many nodes.
    #[schemars(with = "Option<i32>", range(min = 1))]
    pub count: Option<u32>,
    /// These very nodes, as names or ranges such as node[1-4]. Ranks follow the list's order.
    #[schemars(length(min = 1, max = 1000))]
    pub names: Option<Vec<NodeSet>>,
}

impl NodeRequest {
    /// The named nodes in rank order, each once.
    pub fn ranked_names(&self) -> impl Iterator<Item = &NodeName> {
        let mut seen = HashSet::new();
        self.names.iter().flatten().flat_map(NodeSet::iter).filter(move |&name| seen.insert(name))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnEnd {
    #[default]
    Save,
    Discard,
}

/// What was granted, or why not.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReservationStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The phase of its Session.
    pub phase: Option<Phase>,
    /// The granted nodes.
    pub nodes: Option<NodeSet>,
    /// The granted start.
    pub start: Option<Timestamp>,
    /// The granted end.
    pub end: Option<Timestamp>,
    /// When the nodes should be up: the start, or one changeover later.
    pub expected_ready_at: Option<Timestamp>,
    /// The NodeImage that holds the saved disks.
    pub saved_as: Option<Name>,
}

reported!(Reservation, ReservationStatus);
