//! `multios image unpack`

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::{Stored, progress_bar};
use crate::{
    image::{SPAN, is_zero},
    model::Rank,
};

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
    let mut reader = progress_bar("unpacking", Some(reader.size().0)).wrap_read(reader);
    if output == Path::new("-") {
        return Ok(io::copy(&mut reader, &mut io::stdout().lock()).map(drop)?);
    }
    let is_special = output.metadata().is_ok_and(|existing| !existing.is_file());
    anyhow::ensure!(
        !is_special,
        "{} is not a file; write disks with `multios-agent receive`",
        output.display()
    );
    replace(&output, reader).with_context(|| format!("cannot unpack to {}", output.display()))
}

/// A failure leaves the old file as it was.
fn replace(path: &Path, contents: impl Read) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    copy_sparsely(contents, file.as_file())?;
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

fn copy_sparsely(mut contents: impl Read, file: &File) -> io::Result<()> {
    let (mut span, mut offset) = (Vec::with_capacity(SPAN), 0);
    while contents.by_ref().take(SPAN as u64).read_to_end(&mut span)? > 0 {
        if !is_zero(&span) {
            file.write_all_at(&span, offset)?;
        }
        offset += span.len() as u64;
        span.clear();
    }
    file.set_len(offset)
}
