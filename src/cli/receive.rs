//! `multios-agent receive`

use std::{net::SocketAddr, path::PathBuf};

use super::store::{progress_bar, read_key};
use crate::{
    agent::disk,
    model::{Rank, Size, WriteReport},
    relay::Member,
};

#[derive(clap::Args)]
pub struct Command {
    /// Where `multios image send` listens.
    #[arg(long, value_name = "ADDR:PORT")]
    from: SocketAddr,
    /// A file with the secret that the sender has too.
    #[arg(long, value_name = "FILE")]
    key_file: PathBuf,
    /// Which disk of a snapshot to ask for. Without it, ranks go by order of arrival.
    #[arg(long)]
    rank: Option<u32>,
    /// The block device or file to overwrite. It ends as the image, then zeros.
    disk: PathBuf,
}

pub async fn run(Command { from, key_file, rank, disk }: Command) -> anyhow::Result<()> {
    let member = Member { hub: from, key: read_key(&key_file)?, image: None, rank: rank.map(Rank) };
    let bar = progress_bar("writing", None);
    let show = move |done: Size, total: Size| {
        bar.set_length(total.0);
        bar.set_position(done.0);
    };
    let WriteReport { received, read, written, zeroed } = disk::write_as(member, &disk, show).await?;
    println!("{}: received {received}, read {read}, written {written}, zeroed {zeroed}", disk.display());
    Ok(())
}
