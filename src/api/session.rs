//! A grant. The Sessions are the calendar.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use kube::ResourceExt;
use schemars::JsonSchema;

use super::{
    BOOTED_ANNOTATION, ENDED_ANNOTATION, Key, Occurrence, OnEnd, RESERVATION_LABEL, Standing, is_default,
    standing::reported,
};
use crate::model::{Digest, Fault, ImageRef, Name, NodeName, NodeSet, Period, Rank, Window};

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
#[serde(rename_all = "camelCase")]
pub struct SessionSpec {
    /// The nodes, in rank order.
    #[schemars(length(min = 1, max = 10000))]
    pub nodes: Vec<NodeName>,
    /// The first moment of the window.
    pub start: Timestamp,
    /// The first moment after the window.
    pub end: Timestamp,
    /// The ranks that joined late or left early.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10000))]
    pub partial: Vec<PartialRank>,
    /// When nodes that are free are taken and prepared. The default is one changeover before the start.
    pub prepare_at: Option<Timestamp>,
    /// How long a changeover of these nodes is expected to take.
    pub changeover: Option<Period>,
    /// When the nodes should be up: the start, or up to one changeover later.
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
    /// What the built-in scheduler granted this for. Other schedulers leave it out.
    pub grant: Option<Grant>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartialRank {
    /// The node's place in the list.
    pub rank: Rank,
    /// When it joined.
    pub from: Option<Timestamp>,
    /// When it left.
    pub until: Option<Timestamp>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// The start that the Reservation's schedule gave.
    pub occurrence: Option<Timestamp>,
    /// The start that was asked for. A grant that comes late starts after it.
    pub start: Option<Timestamp>,
    /// The Reservation's group.
    pub group: Option<Name>,
    /// Counts the changes of image since the occurrence began. Each makes a new Session.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "i32", range(min = 0))]
    pub revision: u32,
    /// A hash of the request for nodes, which tells an edit.
    pub request: Digest,
    /// The image that was asked for.
    pub image: ImageRef,
    /// What the saves of one repeating group have in common.
    pub series: Option<Name>,
    /// Whether it gives way to other bookings.
    #[serde(default, skip_serializing_if = "is_default")]
    pub best_effort: bool,
    /// Whether the image is still to be replaced by the last save.
    #[serde(default, skip_serializing_if = "is_default")]
    pub awaits_save: bool,
}

impl Grant {
    pub fn occurrence(&self) -> Occurrence {
        self.occurrence.map_or(Occurrence::Once, Occurrence::At)
    }
}

/// One node's part in a Session.
#[derive(Clone, Copy, Debug)]
pub struct Seat<'a> {
    pub rank: Rank,
    pub node: &'a NodeName,
    pub window: Window,
}

impl SessionSpec {
    pub fn window(&self) -> Window {
        Window { start: self.start, end: self.end }
    }

    pub fn seat(&self, rank: Rank) -> Option<Seat<'_>> {
        let part = self.partial.iter().find(|part| part.rank == rank);
        let start = part.and_then(|part| part.from).unwrap_or(self.start);
        let end = part.and_then(|part| part.until).unwrap_or(self.end);
        Some(Seat {
            rank,
            node: self.nodes.get(rank.0 as usize)?,
            window: self.window().within(Window { start, end }),
        })
    }

    pub fn seats(&self) -> impl Iterator<Item = Seat<'_>> + Clone {
        (0..).map_while(|rank| self.seat(Rank(rank)))
    }

    /// The ranks that have not left.
    pub fn present(&self) -> impl Iterator<Item = Seat<'_>> + Clone {
        self.seats()
            .filter(|seat| !self.partial.iter().any(|part| part.rank == seat.rank && part.until.is_some()))
    }

    pub fn partial_mut(&mut self, rank: Rank) -> &mut PartialRank {
        let place = self.partial.iter().position(|part| part.rank == rank).unwrap_or_else(|| {
            self.partial.push(PartialRank { rank, from: None, until: None });
            self.partial.len() - 1
        });
        &mut self.partial[place]
    }

    pub fn is_best_effort(&self) -> bool {
        self.grant.as_ref().is_some_and(|grant| grant.best_effort)
    }

    pub fn series(&self) -> Option<&Name> {
        self.grant.as_ref()?.series.as_ref()
    }
}

impl Session {
    pub fn reservation(&self) -> Option<Key> {
        Some(Key::new(self.metadata.namespace.as_ref()?, self.labels().get(RESERVATION_LABEL)?))
    }

    /// When its first node was seen to start from the image.
    pub fn booted(&self) -> Option<Timestamp> {
        self.annotations().get(BOOTED_ANNOTATION)?.parse().ok()
    }

    /// Its end, or its deletion if that came first.
    pub fn actual_end(&self) -> Timestamp {
        self.metadata
            .deletion_timestamp
            .as_ref()
            .map_or(self.spec.end, |deleted| deleted.0.min(self.spec.end))
    }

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
