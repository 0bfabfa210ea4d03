//! Builds the management environment from the distribution's kernel, busybox, iPXE and GRUB.

mod disk_starter;
mod drivers;
mod elf;
mod initramfs;
mod kernel;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

use super::files::{BIOS_LOADER, DISK_STARTER, INITRAMFS, KERNEL, OVER_HTTP, OVER_TFTP, UEFI_LOADER};
pub use initramfs::Initramfs;
pub use kernel::Kernel;

/// Where the package `ipxe` may keep each loader, best first. The first of each kind drives the
/// network card through the firmware, so it works with any card that can boot at all.
const LOADER_SOURCES: [(&str, &[&str]); 2] = [
    (BIOS_LOADER, &["/usr/lib/ipxe/undionly.kpxe"]),
    (UEFI_LOADER, &["/usr/lib/ipxe/snponly.efi", "/usr/lib/ipxe/ipxe.efi", "/boot/ipxe.efi"]),
];

pub struct Sources {
    pub kernel: Kernel,
    /// The program `multios-agent`.
    pub agent: PathBuf,
}

/// Replaces the files in `output` only once all are made, so a running boot server may use the folder.
pub fn build(sources: &Sources, output: &Path) -> anyhow::Result<()> {
    let kernel = sources.kernel.read_image()?;
    let mut initramfs = Initramfs::default();
    initramfs.add_program("/init", &sources.agent)?;
    initramfs.add_busybox()?;
    initramfs.add_drivers(&sources.kernel.modules)?;

    let staging = fs::create_dir_all(output)
        .and_then(|()| tempfile::tempdir_in(output))
        .with_context(|| format!("cannot write to {}", output.display()))?;
    for (name, places) in LOADER_SOURCES {
        let source = places.iter().map(Path::new).find(|place| place.exists());
        let source = source.with_context(|| format!("{} is missing; install the package ipxe", places[0]))?;
        fs::copy(source, staging.path().join(name))?;
    }
    disk_starter::build(&staging.path().join(DISK_STARTER))?;
    fs::write(staging.path().join(KERNEL), kernel)?;
    initramfs.write(&staging.path().join(INITRAMFS))?;
    Ok(all_files().try_for_each(|name| fs::rename(staging.path().join(name), output.join(name)))?)
}

/// Fails unless the folder holds a whole environment.
pub fn check(folder: &Path) -> anyhow::Result<()> {
    for file in all_files().map(|name| folder.join(name)) {
        let (file_name, folder) = (file.display(), folder.display());
        ensure!(file.is_file(), "{file_name} is missing; run `multios environment build --output {folder}`");
    }
    Ok(())
}

fn all_files() -> impl Iterator<Item = &'static str> {
    OVER_TFTP.into_iter().chain(OVER_HTTP)
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn output_of(command: &mut Command) -> anyhow::Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
