//! Every decision of the operator, as pure functions of a [`World`].

mod adoption;
mod calendar;
mod changeover;
mod claims;
mod disks;
mod errand;
#[cfg(test)]
mod fixtures;
mod node_summary;
mod saves;
mod scheduler;
mod session_summary;
mod survey;
mod trees;
mod world;

pub use adoption::adopt;
pub use changeover::next_record;
pub use claims::{Claims, may_let_go, released};
pub use errand::{Errand, Outcome, errand};
pub use node_summary::{may_be_removed, summarize_cluster, summarize_node};
pub use scheduler::{Answer, schedule};
pub use session_summary::{summarize_grant, summarize_session};
pub use survey::{Node, Survey, survey};
pub use trees::trees;
pub use world::World;
