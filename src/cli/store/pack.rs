//! `multios image pack`

use std::{
    fs::File,
    io::{Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::{progress_bar, resolve};
use crate::{image::Store, model::ImageRef};

#[derive(clap::Args)]
pub struct Command {
    /// A raw disk: a file, a block device, or - for standard input.
    source: PathBuf,
    /// The store's folder. It is made if it is missing.
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// The image's name. An image that had it counts as deleted, and is kept for 7 days.
    #[arg(long)]
    name: ImageRef,
    /// Store only the blocks that this image does not have.
    #[arg(long, value_name = "NAME")]
    base: Option<ImageRef>,
}

pub fn run(Command { source, store, name, base }: Command) -> anyhow::Result<()> {
    let path = if source == Path::new("-") { Path::new("/dev/stdin") } else { &source };
    let mut file = File::open(path).with_context(|| format!("cannot open {}", source.display()))?;
    let length = file.seek(SeekFrom::End(0)).and_then(|length| file.rewind().map(|()| length)).ok();
    let store = Store::open(store)?;
    let base = base.map(|base| resolve(&store, &base)).transpose()?;
    let bar = progress_bar("packing", length);
    let packed = store.pack_file(file, base, move |done| bar.set_position(done))?;
    let info = &packed.info;
    store.set_name(&name, info.digest, &source.display().to_string())?;
    println!("{name}: {}, stored in {}, digest {}", info.size, info.own, info.digest);
    Ok(())
}
