//! A grant. The Sessions are the calendar.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use kube::ResourceExt;
use schemars::JsonSchema;

use super::{ENDED_ANNOTATION, OnEnd, Standing, standing::reported};
use crate::model::{Digest, Fault, ImageRef, Name, NodeName, NodeSet};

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
#[x_kube(validation = Rule::new(
    "self.nodes == oldSelf.nodes && self.start == oldSelf.start && self.end == oldSelf.end && self.image == oldSelf.image"
).message("only onEnd and saveAs of a Session can be edited"))]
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
    /// Whether the disks are saved as a NodeImage at the end. Discard also gives up a save that is stuck.
    #[serde(default)]
    pub on_end: OnEnd,
    /// The name of that NodeImage. The default is the name of the Session. A clash adds the start time.
    pub save_as: Option<Name>,
}

impl Session {
    /// Tells this grant from any other, also after a restore from a backup, which changes UIDs.
    pub fn id(&self) -> Digest {
        let namespace = self.namespace().unwrap_or_default();
        Digest::of(format!("{namespace}/{}/{}", self.name_any(), self.spec.start).as_bytes())
    }

    /// The name to save the disks under, unless they are discarded.
    pub fn save_as(&self) -> Option<Name> {
        self.spec
            .save_as
            .clone()
            .or_else(|| self.name_any().parse().ok())
            .filter(|_| self.spec.on_end == OnEnd::Save)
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
    Saving,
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
    /// The NodeImage that holds the saved disks.
    pub saved_as: Option<Name>,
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
