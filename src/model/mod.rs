//! The values that every part of MultiOS shares. Nothing here does I/O.

mod address;
mod digest;
mod fault;
mod job;
mod json_lines;
mod moment;
mod name;
mod node_set;
mod period;
mod quantity;
mod schedule;
mod secret;
mod text;
mod ticket;
mod transfer;

pub use address::{BmcAddress, BmcProtocol, BootMode, MacAddress};
pub use digest::{Checksum, Digest};
pub use fault::{Fault, Reason};
pub use job::{AgentMessage, CHECK_IN_NAME, CheckIn, DiskInfo, Inventory, Order, Report, keep_alive};
pub use json_lines::JsonLines;
pub use moment::{Moment, MomentError, Zone};
pub use name::{ImageRef, Name, NodeName};
pub use node_set::NodeSet;
pub use period::{Period, Window};
pub use quantity::{Epoch, Quantity, Rank, Size};
pub use schedule::Schedule;
pub use secret::Secret;
pub use text::ParseError;
pub use ticket::BootTicket;
pub use transfer::{MemberProgress, MemberState, TreeProgress, WriteReport};
