//! Every decision of the operator, as pure functions of a [`World`].

mod calendar;
mod changeover;
mod claims;
mod disks;
mod errand;
#[cfg(test)]
mod fixtures;
mod node_summary;
mod scheduler;
mod session_summary;
mod survey;
mod trees;
mod world;

pub use changeover::next_record;
pub use claims::{Claims, is_claimed_by, released};
pub use errand::{Errand, Outcome, errand};
pub use node_summary::{may_be_removed, summarize_cluster, summarize_node};
pub use scheduler::{Answer, schedule};
pub use session_summary::{summarize_grant, summarize_session};
pub use survey::{Node, Survey, survey};
pub use trees::trees;
pub use world::World;
