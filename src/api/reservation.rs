//! A wish: how many nodes, when, which image.

use std::collections::HashSet;

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use schemars::JsonSchema;

use super::{Phase, STARTED_ANNOTATION, Standing, is_default, standing::reported};
use crate::model::{Fault, ImageRef, Moment, Name, NodeName, NodeSet, Period, Schedule, Zone};

/// What is asked for.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "Reservation", namespaced, shortname = "rsv")]
#[kube(status = "ReservationStatus", doc = "A request for nodes that run an image for a time.")]
#[kube(validation = Rule::new("size(self.metadata.name) <= 63").message("the name must be at most 63 characters"))]
#[kube(printcolumn(name = "Image", type_ = "string", json_path = ".spec.image"))]
#[kube(printcolumn(name = "Nodes", type_ = "string", json_path = ".status.nodes"))]
#[kube(printcolumn(name = "Start", type_ = "string", json_path = ".status.start"))]
#[kube(printcolumn(name = "End", type_ = "string", json_path = ".status.end"))]
#[x_kube(validation = Rule::new("has(self.duration) != has(self.end)").message("give either duration or end"))]
#[x_kube(validation = Rule::new("has(self.groups) ? !has(self.image) && !has(self.nodes) : has(self.image) && has(self.nodes)")
    .message("give image and nodes, or else groups"))]
#[x_kube(validation = Rule::new("!has(self.repeat) || has(self.duration)")
    .message("a booking that repeats has a duration, and repeat.until instead of end"))]
#[x_kube(validation = Rule::new("(has(self.schedulerName) ? self.schedulerName : 'multios') == (has(oldSelf.schedulerName) ? oldSelf.schedulerName : 'multios')")
    .message("schedulerName cannot change"))]
#[x_kube(validation = Rule::new("has(self.repeat) == has(oldSelf.repeat)").message("repeat cannot be added or removed: make a new Reservation"))]
#[serde(rename_all = "camelCase")]
pub struct ReservationSpec {
    /// The NodeImage to run: NAME, or NAMESPACE/NAME for a shared image.
    pub image: Option<ImageRef>,
    /// Which nodes.
    pub nodes: Option<NodeRequest>,
    /// Instead of image and nodes: several sets of nodes with an image each, granted together or not at all.
    #[schemars(length(min = 1, max = 16))]
    pub groups: Option<Vec<Group>>,
    /// When the booking starts, such as 2027-03-01 20:00. The default is as soon as possible.
    /// With repeat: no occurrence starts before this.
    pub start: Option<Moment>,
    /// How long the booking lasts, such as 90m, 1h30m or 2d.
    pub duration: Option<Period>,
    /// When the booking ends, instead of a duration.
    pub end: Option<Moment>,
    /// The zone of times without an offset and of repeat, such as Europe/Dublin.
    pub time_zone: Option<Zone>,
    /// Makes the booking recur.
    pub repeat: Option<Repeat>,
    /// Among requests that wait, a higher one is served first. It never moves a grant.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(range(min = -1000, max = 1000))]
    pub priority: i32,
    /// Use idle nodes only, and end early, with a save, when another booking needs them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub best_effort: bool,
    /// End the booking now, and keep the Reservation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub release: bool,
    /// Whether the disks are saved as a NodeImage at the end. Discard also gives up a save that is stuck.
    #[serde(default)]
    pub on_end: OnEnd,
    /// The name of that NodeImage. The default is the name of the Session. A repeat or a clash adds the start time.
    pub save_as: Option<Name>,
    /// The scheduler that creates its Sessions. The default is multios.
    pub scheduler_name: Option<Name>,
}

impl Reservation {
    pub fn outside_scheduler(&self) -> Option<&Name> {
        self.spec.scheduler_name.as_ref().filter(|name| name.as_str() != "multios")
    }

    /// When the latest occurrence that has started did so. Those up to it are not granted again.
    pub fn started(&self) -> Option<Timestamp> {
        self.annotations().get(STARTED_ANNOTATION)?.parse().ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// It is added to the names of the group's Session and save.
    #[schemars(length(max = 63))]
    pub name: Name,
    /// The NodeImage to run.
    pub image: ImageRef,
    /// Which nodes.
    pub nodes: NodeRequest,
}

#[skip_serializing_none]
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.count) || has(self.names) || has(self.selector)").message("give count, names or selector"))]
#[x_kube(validation = Rule::new("!has(self.count) || !has(self.minCount) || self.minCount <= self.count").message("minCount must not be above count"))]
#[serde(rename_all = "camelCase")]
pub struct NodeRequest {
    /// How many nodes. Without it: all that are named, or all usable ones that the selector matches.
    #[schemars(with = "Option<i32>", range(min = 1))]
    pub count: Option<u32>,
    /// Accept as few as this, if not all are free.
    #[schemars(with = "Option<i32>", range(min = 1))]
    pub min_count: Option<u32>,
    /// These very nodes, as names or ranges such as node[1-4]. Ranks follow the list's order.
    #[schemars(length(min = 1, max = 1000))]
    #[serde(default, deserialize_with = "few_names")]
    #[schemars(with = "Option<Vec<NodeSet>>")]
    pub names: Option<Vec<NodeSet>>,
    /// Only ComputeNodes with these labels.
    pub selector: Option<LabelSelector>,
    /// Only nodes of this ComputeCluster.
    pub cluster: Option<Name>,
    /// Round up to whole partitions, so that no other booking shares a switch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole_partitions: bool,
}

/// Stops at the limit, since a short list of ranges can spell millions of names.
fn few_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<NodeSet>>, D::Error> {
    let mut left = NodeRequest::MOST_NODES;
    let mut expand = |pattern: &String| {
        let set: NodeSet = pattern.parse().map_err(D::Error::custom)?;
        let too_many =
            || D::Error::custom(format!("a booking names at most {} nodes", NodeRequest::MOST_NODES));
        left = left.checked_sub(set.len()).ok_or_else(too_many)?;
        Ok(set)
    };
    Option::<Vec<String>>::deserialize(deserializer)?
        .map(|patterns| patterns.iter().map(&mut expand).collect())
        .transpose()
}

impl NodeRequest {
    pub const MOST_NODES: usize = 10_000;
    /// The named nodes in rank order, each once.
    pub fn ranked_names(&self) -> impl Iterator<Item = &NodeName> {
        let mut seen = HashSet::new();
        self.names.iter().flatten().flat_map(NodeSet::iter).filter(move |&name| seen.insert(name))
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repeat {
    /// When occurrences start, as five cron fields in timeZone (default UTC), such as "0 20 * * MON-FRI".
    pub schedule: Schedule,
    /// No occurrence starts after this time, or after this day.
    pub until: Option<Moment>,
    /// Days, or starts, that have no occurrence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 400))]
    pub except: Vec<Moment>,
    /// Give up the occurrences that have not begun.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// Start each occurrence from the disks that the last one left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resume: bool,
    /// Delete all but this many of the latest saves. The default keeps all.
    #[schemars(with = "Option<i32>", range(min = 1))]
    pub keep: Option<u32>,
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
    /// The phase of the occurrence that is running or next.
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
    /// The Sessions of that occurrence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<String>,
    /// How many later occurrences are granted.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "i32")]
    pub upcoming: usize,
    /// The first few occurrences that are refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedOccurrence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RefusedOccurrence {
    /// When it would start.
    pub start: Timestamp,
    #[serde(flatten)]
    pub fault: Fault,
}

reported!(Reservation, ReservationStatus);
