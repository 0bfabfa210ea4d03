//! MultiOS shares one bare-metal cluster between many operating systems.
//!
//! `docs/architecture.md` says what each module does and what it may import.

pub mod agent;
pub mod api;
pub mod boot_server;
pub mod cli;
pub mod client;
pub mod command;
pub mod image;
pub mod image_server;
pub mod lab;
pub mod model;
pub mod netboot;
pub mod operator;
pub mod plan;
pub mod power;
pub mod relay;
