//! Finds a distribution's kernel.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// Such as `/boot/vmlinuz-VERSION`.
    pub image: PathBuf,
    /// Such as `/lib/modules/VERSION`.
    pub modules: PathBuf,
}

impl Kernel {
    /// `root` is `/`, or an unpacked kernel package.
    pub fn newest_under(root: &Path) -> anyhow::Result<Self> {
        let folders = ["lib/modules", "usr/lib/modules"].map(|folder| fs::read_dir(root.join(folder)));
        let kernels = folders.into_iter().flatten().flatten().flatten().filter_map(|entry| {
            let (version, modules) = (entry.file_name().into_string().ok()?, entry.path());
            let images = [root.join(format!("boot/vmlinuz-{version}")), modules.join("vmlinuz")];
            let image = images.into_iter().find(|image| image.exists())?;
            Some((numbers_in(&version), Self { image, modules }))
        });
        kernels.max_by_key(|(numbers, _)| numbers.clone()).map(|(_, kernel)| kernel).with_context(|| {
            let root = root.display();
            format!("{root} has no kernel with modules; install linux-image-amd64 (Debian) or linux-image-generic (Ubuntu)")
        })
    }

    /// Refuses an image that does not go with the modules, since it would boot and then find no network.
    pub(super) fn read_image(&self) -> anyhow::Result<Vec<u8>> {
        let (image, name) = (super::read(&self.image)?, self.image.display());
        let release =
            release_of_image(&image).with_context(|| format!("{name} is not an x86 Linux kernel"))?;
        let modules = release_of_modules(&self.modules)?;
        ensure!(release == modules, "{name} is Linux {release}, but the modules are for {modules}");
        Ok(image)
    }
}

pub(super) fn release_of_modules(modules: &Path) -> anyhow::Result<String> {
    let folder = modules.canonicalize().with_context(|| format!("cannot read {}", modules.display()))?;
    Ok(folder.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// From the setup header of the x86 boot protocol.
fn release_of_image(image: &[u8]) -> Option<&str> {
    const SETUP: usize = 0x200;
    let [_, _, b'H', b'd', b'r', b'S', .., low, high] = *image.get(SETUP..SETUP + 16)? else { return None };
    let version = image.get(SETUP + usize::from(u16::from_le_bytes([low, high]))..)?;
    str::from_utf8(version.split(|byte| b" \0".contains(byte)).next()?).ok()
}

fn numbers_in(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
