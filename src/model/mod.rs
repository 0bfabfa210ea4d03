//! The values that every part of MultiOS shares. Nothing here does I/O.

mod address;
mod digest;
mod fault;
mod job;
mod json_lines;
mod name;
mod node_set;
mod quantity;
mod secret;
mod text;
mod ticket;
mod transfer;

pub use address::{BmcAddress, BmcProtocol, BootMode, MacAddress};
pub use digest::{Checksum, Digest};
pub use fault::{Fault, Reason};
pub use job::{AgentMessage, CHECK_IN_NAME, CheckIn, DiskInfo, Inventory, Order, Report, keep_alive};
pub use json_lines::JsonLines;
pub use name::{ImageRef, Name, NodeName};
pub use node_set::NodeSet;
pub use quantity::{Epoch, Period, Rank, Size};
pub use secret::Secret;
pub use text::ParseError;
pub use ticket::BootTicket;
pub use transfer::{MemberProgress, MemberState, TreeProgress, WriteReport};
