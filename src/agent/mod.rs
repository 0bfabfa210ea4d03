//! The program that runs on a node between two holders.

pub mod disk;
pub mod init;
mod job;
mod pinned_tls;

pub use job::{Machine, run};
