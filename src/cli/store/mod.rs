//! `multios image`: the commands that work on a store's folder, without Kubernetes.

mod catalog;
mod collect;
mod pack;
mod raw;
mod send;
mod unpack;

use std::path::{Path, PathBuf};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(super) use self::{
    catalog::{list, recover, show, verify},
    raw::write_raw,
};
use crate::{
    image::Store,
    model::{Digest, ImageRef, Rank, Secret},
    relay::blocking,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a raw disk into a store.
    Pack(pack::Command),
    /// Write a stored image to a raw file.
    Unpack(unpack::Command),
    /// Send a stored image to nodes that run `multios-agent receive`.
    Send(send::Command),
    /// Make a snapshot of the disks of nodes that run `multios-agent save`.
    Collect(collect::Command),
    /// Delete an image from a store. It can be recovered for 7 days.
    Delete {
        #[command(flatten)]
        image: Stored,
        /// Give up the 7 days.
        #[arg(long)]
        for_good: bool,
    },
    /// Free the space of a store that no image needs.
    Prune {
        /// The store's folder.
        #[arg(long, value_name = "DIR")]
        store: PathBuf,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Pack(command) => blocking(|| pack::run(command)).await,
        Command::Unpack(command) => blocking(|| unpack::run(command)).await,
        Command::Send(command) => send::run(command).await,
        Command::Collect(command) => collect::run(command).await,
        Command::Delete { image, for_good } => catalog::delete(&image.store, &image.name, for_good),
        Command::Prune { store } => catalog::prune(&store),
    }
}

/// An image in a store that exists.
#[derive(clap::Args)]
pub struct Stored {
    /// The image's name.
    name: ImageRef,
    /// The store's folder.
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
}

impl Stored {
    fn open(&self) -> anyhow::Result<(Store, Digest)> {
        let store = open_existing(&self.store)?;
        let image = resolve(&store, &self.name)?;
        Ok((store, image))
    }
}

fn open_existing(dir: &Path) -> anyhow::Result<Store> {
    anyhow::ensure!(Store::exists(dir), "there is no image store at {}", dir.display());
    Ok(Store::open(dir)?)
}

fn resolve(store: &Store, name: &ImageRef) -> anyhow::Result<Digest> {
    Ok(store.lookup(name)?.with_context(|| format!("the store has no image named {name}"))?.image)
}

/// Reads a shared secret. White space and a byte order mark do not count, since editors change them.
pub(super) fn read_key(path: &Path) -> anyhow::Result<Secret> {
    let file = std::fs::read(path).with_context(|| format!("cannot read the key file {}", path.display()))?;
    let mut material = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file).to_vec();
    material.retain(|byte| !byte.is_ascii_whitespace());
    anyhow::ensure!(!material.is_empty(), "the key file {} is empty", path.display());
    Ok(Secret::from_material(&material))
}

/// The key with which one of the nodes that share a secret saves its disk.
pub(super) fn rank_key(shared: &Secret, rank: Rank) -> Secret {
    shared.derive(&format!("rank {rank}"))
}

/// A bar of bytes on standard error, shown only on a terminal.
pub(super) fn progress_bar(verb: &'static str, total: Option<u64>) -> ProgressBar {
    let template = "{prefix} {wide_bar} {bytes}/{total_bytes} {binary_bytes_per_sec} {eta} {msg}";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_prefix(verb).with_finish(ProgressFinish::AndClear)
}
