//! `multios image unpack`

use std::path::PathBuf;

use super::{Stored, progress_bar, write_raw};
use crate::model::Rank;

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    image: Stored,
    /// The file to make or replace, or - for standard output.
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Which disk of a snapshot. Without it, the reference image.
    #[arg(long)]
    rank: Option<u32>,
}

pub fn run(Command { image, output, rank }: Command) -> anyhow::Result<()> {
    let (store, digest) = image.open()?;
    let reader = store.read(digest, rank.map(Rank))?;
    write_raw(&output, progress_bar("unpacking", Some(reader.size().0)).wrap_read(reader))
}
