//! `multios-agent run`.

use std::path::PathBuf;

use crate::{
    agent::{self, Machine},
    model::BootTicket,
};

#[derive(clap::Args)]
pub struct Command {
    /// Use these instead of /proc/cmdline
    #[arg(long, value_name = "TEXT", requires = "disk", allow_hyphen_values = true)]
    kernel_arguments: Option<String>,
    /// Use this file as the only disk, instead of the machine's
    #[arg(long, value_name = "FILE")]
    disk: Option<PathBuf>,
}

pub async fn run(Command { kernel_arguments, disk }: Command) -> anyhow::Result<()> {
    let line = kernel_arguments.map_or_else(|| std::fs::read_to_string("/proc/cmdline"), Ok)?;
    let ticket = BootTicket::from_kernel_arguments(&line)?;
    let machine = match disk {
        Some(file) => Machine::with_disk_file(&file)?,
        None => tokio::task::spawn_blocking(Machine::this_one).await?,
    };
    agent::run(ticket, machine).await
}
