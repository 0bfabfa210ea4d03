//! The resources of `multios.dev/v1alpha1`, and how the roles watch and write them.

#![expect(clippy::duplicated_attributes, reason = "printer columns share their type")]

mod access_request;
mod compute_cluster;
mod compute_node;
mod crds;
mod disk_stream;
mod heartbeat;
mod hooks;
mod identity;
mod mirror;
mod node_assignment;
mod node_image;
mod occurrence;
mod passes;
mod project_quota;
mod propagation_tree;
mod reservation;
mod save;
mod session;
mod standing;
mod usage_record;
mod writer;

pub use access_request::{AccessRequest, AccessRequestSpec, AccessRequestStatus, Verb};
pub use compute_cluster::{
    AddressPool, BootNetwork, ComputeCluster, ComputeClusterSpec, ComputeClusterStatus, Maintenance, Policy,
};
pub use compute_node::{
    Bmc, ComputeNode, ComputeNodeSpec, ComputeNodeStatus, NodeState, OtherDisks, RootDeviceHints,
};
pub use crds::definitions;
pub use disk_stream::{DISK_SIZE_HEADER, compress_disk};
pub use heartbeat::Heartbeat;
pub use hooks::{Announcement, Hook, Hooks, OnFailure};
pub use identity::Identity;
pub use mirror::{Changes, Key, Kind, Mirror, Objects};
pub use node_assignment::{
    BootTarget, Deployment, DiskState, Hardware, Holder, NodeAssignment, NodeAssignmentSpec,
    NodeAssignmentStatus, Pace, Step,
};
pub use node_image::{
    ImageSource, NodeImage, NodeImageSpec, NodeImageStatus, ReadinessProbe, SavedRanks, SnapshotMark,
    SnapshotSource, StoredImage, StoredSource, Upload,
};
pub use occurrence::{Occurrence, Override};
pub use passes::Pass;
pub use project_quota::{ProjectQuota, ProjectQuotaSpec, ProjectQuotaStatus, QuotaPeriod};
pub use propagation_tree::{Exclusion, PropagationTree, PropagationTreeSpec, PropagationTreeStatus};
pub use reservation::{
    Group, NodeRequest, OnEnd, RefusedOccurrence, Repeat, Reservation, ReservationSpec, ReservationStatus,
};
pub use save::{Occasion, Save};
pub use session::{Grant, NodeFault, PartialRank, Phase, Seat, Session, SessionSpec, SessionStatus};
pub use standing::{Health, Reported, Standing, Verdict};
pub use usage_record::{Charge, UsageRecord, UsageRecordSpec};
pub use writer::{WriteError, Writer};

/// Holds an object until its controller has let go of what it stands for.
pub const FINALIZER: &str = "multios.dev/release";
/// On a Session: the Reservation that it grants.
pub const RESERVATION_LABEL: &str = "multios.dev/reservation";
/// On a Reservation: the start of its latest occurrence that has started. Each is granted once.
pub const STARTED_ANNOTATION: &str = "multios.dev/started";
/// On a Session: when its first node was started from the image.
pub const BOOTED_ANNOTATION: &str = "multios.dev/booted";
/// On a Session: what the clusters' hooks have been told of it.
pub const ANNOUNCED_ANNOTATION: &str = "multios.dev/announced";
/// On a ComputeCluster: the digest of a default image that failed its probe. Remove it to try again.
pub const HALTED_ANNOTATION: &str = "multios.dev/rollout-halted";
/// On a Session: when it was seen to end. It stays ended, whatever the clock does.
pub const ENDED_ANNOTATION: &str = "multios.dev/ended";
/// On a NodeImage that is a snapshot: which Session it was started on, and when. It is taken once.
pub const SNAPSHOT_STARTED_ANNOTATION: &str = "multios.dev/snapshot-started";
/// On a NodeImage that is a snapshot: when it was stored.
pub const SNAPSHOT_FINISHED_ANNOTATION: &str = "multios.dev/snapshot-finished";
/// On a NodeImage that was saved at the end of a Session: the start of that Session's id.
pub const SAVE_OF_LABEL: &str = "multios.dev/save-of";
/// On a NodeImage that a repeating booking saved: what its other saves have too.
pub const SERIES_LABEL: &str = "multios.dev/series";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
