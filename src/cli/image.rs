//! `multios image`: the commands that talk to a cluster, beside those that work on a local store.

use std::{fs::File, io::Seek, num::NonZeroU16, path::PathBuf};

use anyhow::Context;
use indicatif::ProgressBar;

use super::{connection::Connection, store};
use crate::{
    api::ReadinessProbe,
    client::{self, NewImage},
    model::Name,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Upload a raw disk image as a NodeImage
    Upload(Upload),
    #[command(flatten)]
    Store(store::Command),
}

#[derive(clap::Args)]
pub struct Upload {
    /// A raw disk image, or a block device
    file: PathBuf,
    /// The NodeImage. It is made, unless one waits for its upload already
    #[arg(long)]
    name: Name,
    /// Other projects that may use the image; '*' is everyone
    #[arg(long, value_name = "PROJECT", value_delimiter = ',')]
    shared_with: Vec<String>,
    /// Count a node as up once it accepts connections on this TCP port
    #[arg(long, value_name = "PORT")]
    probe_port: Option<NonZeroU16>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Upload(command) => upload(command).await,
        Command::Store(command) => store::run(command).await,
    }
}

async fn upload(Upload { file, name, shared_with, probe_port, connection }: Upload) -> anyhow::Result<()> {
    let mut disk = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let bar = ProgressBar::new(disk.seek(std::io::SeekFrom::End(0))?);
    disk.rewind()?;
    let readiness_probe = probe_port.map(|port| ReadinessProbe { tcp_port: port.get() });
    let image = NewImage { name: name.clone(), readiness_probe, shared_with };
    let stored = client::upload(&connection.client().await?, image, bar.wrap_read(disk)).await;
    bar.finish_and_clear();
    println!("nodeimage/{name} is ready: a disk of {}", stored?.size);
    Ok(())
}
