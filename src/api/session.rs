//! A grant. The Sessions are the calendar.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use kube::ResourceExt;
use schemars::JsonSchema;

use super::{ENDED_ANNOTATION, OnEnd, Standing, standing::reported};
use crate::model::{Digest, Fault, ImageRef, NodeName, NodeSet};

/// What was granted.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "Session", namespaced)]
#[kube(status = "SessionStatus", doc = "A grant of nodes for a window. The Sessions are the calendar.")]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Up", type_ = "string", json_path = ".status.up"))]
#[kube(printcolumn(name = "Start", type_ = "string", json_path = ".spec.start"))]
#[kube(printcolumn(name = "End", type_ = "string", json_path = ".spec.end"))]
#[x_kube(validation = Rule::new("self.start < self.end").message("end must be after start"))]
#[x_kube(validation = Rule::new("self == oldSelf").message("a Session cannot be edited"))]
#[x_kube(validation = OnEnd::rule())]
#[serde(rename_all = "camelCase")]
pub struct SessionSpec {
    /// The nodes, in rank order.
    #[schemars(length(min = 1, max = 10000))]
    pub nodes: Vec<NodeName>,
    /// The first moment of the window.
    pub start: Timestamp,
    /// The first moment after the window.
    pub end: Timestamp,
    /// When the nodes should be up: the start, or one changeover later.
    pub expected_ready_at: Option<Timestamp>,
    /// The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image.
    pub image: ImageRef,
    /// If set, the image must have this digest.
    pub image_digest: Option<Digest>,
    /// What becomes of the disks at the end.
    #[serde(default)]
    pub on_end: OnEnd,
}

impl Session {
    /// Tells this grant from any other, also after a restore from a backup, which changes UIDs.
    pub fn id(&self) -> Digest {
        let namespace = self.namespace().unwrap_or_default();
        Digest::of(format!("{namespace}/{}/{}", self.name_any(), self.spec.start).as_bytes())
    }

    pub fn is_over(&self, now: Timestamp) -> bool {
        self.spec.end <= now
            || self.metadata.deletion_timestamp.is_some()
            || self.annotations().contains_key(ENDED_ANNOTATION)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Phase {
    Scheduled,
    Preparing,
    Running,
    Ended,
}

/// How the nodes are doing.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// For display only; programs should read the conditions.
    pub phase: Option<Phase>,
    /// The nodes that run the image.
    pub up: Option<NodeSet>,
    /// How much of the image is on the disks, while it is being written.
    #[schemars(with = "Option<i32>")]
    pub percent_written: Option<u8>,
    /// The nodes that have a fault, grouped by cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<NodeFault>,
}

/// Nodes that share a fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeFault {
    /// The nodes.
    pub nodes: NodeSet,
    #[serde(flatten)]
    pub fault: Fault,
}

reported!(Session, SessionStatus);
