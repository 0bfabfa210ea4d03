//! `multios image upload` and `download`.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    num::NonZeroU16,
    path::{Path, PathBuf},
    process,
};

use anyhow::{Context, ensure};

use super::{
    connection::Connection,
    store::{progress_bar, write_raw},
};
use crate::{
    api::ReadinessProbe,
    client::{self, NewImage},
    model::{ImageRef, Name, Rank},
    relay::blocking,
};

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

pub async fn upload(
    Upload { file, name, shared_with, probe_port, connection }: Upload,
) -> anyhow::Result<()> {
    let mut disk = File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!disk.metadata()?.is_dir(), "{} is a folder", file.display());
    // A pipe has no size.
    let size = disk.seek(SeekFrom::End(0)).and_then(|size| disk.rewind().map(|()| size)).ok();
    let readiness_probe = probe_port.map(|port| ReadinessProbe { tcp_port: port.get() });
    let image = NewImage { name: name.clone(), readiness_probe, shared_with };
    let stored =
        client::upload(&connection.client().await?, image, progress_bar("uploading", size).wrap_read(disk))
            .await?;
    println!("nodeimage/{name} is ready: a disk of {}", stored.size);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Raw,
    Qcow2,
}

#[derive(clap::Args)]
pub struct Download {
    /// NAME, or NAMESPACE/NAME for a shared image
    name: ImageRef,
    /// The file to make or replace, or - for raw bytes on standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Which disk of a snapshot [default: 0]
    #[arg(long)]
    rank: Option<u32>,
    /// qcow2 needs qemu-img [default: qcow2 if FILE ends in .qcow2, or else raw]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn download(Download { name, output, rank, format, connection }: Download) -> anyhow::Result<()> {
    let is_named_qcow2 = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("qcow2"));
    let (size, disk) = client::download(&connection.client().await?, &name, rank.map(Rank)).await?;
    let disk = progress_bar("downloading", Some(size.0)).wrap_read(disk);
    blocking(move || match format.map_or(is_named_qcow2, |format| format == Format::Qcow2) {
        true => write_qcow2(&output, disk),
        false => write_raw(&output, disk),
    })
    .await
}

/// A failure leaves the old file as it was.
fn write_qcow2(output: &Path, disk: impl Read) -> anyhow::Result<()> {
    let is_special = output == Path::new("-") || output.metadata().is_ok_and(|existing| !existing.is_file());
    ensure!(!is_special, "qcow2 must go to a file, which {} is not", output.display());
    let qemu_img = || process::Command::new("qemu-img");
    qemu_img().arg("--version").output().context("qcow2 needs the program qemu-img, from qemu-utils")?;
    let output = std::path::absolute(output)?;
    let scratch = tempfile::tempdir_in(output.parent().unwrap_or(&output))?;
    write_raw(&scratch.path().join("raw"), disk)?;
    let convert = ["convert", "-t", "writeback", "-f", "raw", "-O", "qcow2", "raw", "qcow2"];
    let status = qemu_img().args(convert).current_dir(&scratch).status()?;
    ensure!(status.success(), "qemu-img failed ({status})");
    Ok(std::fs::rename(scratch.path().join("qcow2"), output)?)
}
