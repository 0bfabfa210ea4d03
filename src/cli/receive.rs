//! `multios-agent receive` and `save`

use std::{net::SocketAddr, path::PathBuf};

use super::store::{progress_bar, rank_key, read_key};
use crate::{
    agent::disk::{self, Reuse},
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
    /// Write every block, without looking for those that the disk already has.
    #[arg(long)]
    blind: bool,
    /// The block device or file to overwrite. It ends as the image, then zeros.
    disk: PathBuf,
}

#[derive(clap::Args)]
pub struct Save {
    /// Where `multios image collect` listens.
    #[arg(long, value_name = "ADDR:PORT")]
    to: SocketAddr,
    /// A file with the secret that the collector has too.
    #[arg(long, value_name = "FILE")]
    key_file: PathBuf,
    /// This disk's place in the snapshot, from 0.
    #[arg(long, default_value_t = 0)]
    rank: u32,
    /// The block device or file to save. It is only read.
    disk: PathBuf,
}

pub async fn run(Command { from, key_file, rank, blind, disk }: Command) -> anyhow::Result<()> {
    let member = Member { hub: from, key: read_key(&key_file)?, image: None, rank: rank.map(Rank) };
    let reuse = if blind { Reuse::Nothing } else { Reuse::Sampled };
    let WriteReport { received, read, written, zeroed } =
        disk::write_as(member, &disk, reuse, show_progress("writing")).await?;
    println!("{}: received {received}, read {read}, written {written}, zeroed {zeroed}", disk.display());
    Ok(())
}

pub async fn save(Save { to, key_file, rank, disk }: Save) -> anyhow::Result<()> {
    let key = rank_key(&read_key(&key_file)?, Rank(rank));
    let digest = disk::scan(&disk, show_progress("reading")).await?.save(to, &key).await?;
    println!("{}: saved as rank {rank}, digest {digest}", disk.display());
    Ok(())
}

fn show_progress(verb: &'static str) -> impl Fn(Size, Size) {
    let bar = progress_bar(verb, None);
    move |done, total| {
        bar.set_length(total.0);
        bar.set_position(done.0);
    }
}
