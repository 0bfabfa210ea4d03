//! A small GRUB that starts the disk's own UEFI loader, which older iPXE cannot do.

use std::{io::Write, path::Path, process::Command};

use anyhow::Context;
use tempfile::NamedTempFile;

use super::output_of;

const MODULES: &str = "boot chain fat minicmd normal part_gpt part_msdos regexp test";

/// With no loader, or with several, the choice is left to the firmware.
const SCRIPT: &str = r#"
set loader=/EFI/BOOT/BOOTX64.EFI
for partition in (hd*,*); do
    if [ -f "$partition$loader" ]; then
        set root="$partition"
        set tally="${tally}I"
    fi
done
if [ "$tally" = I ]; then
    if chainloader "$loader"; then boot; fi
fi
exit
"#;

pub fn build(output: &Path) -> anyhow::Result<()> {
    let mut script = NamedTempFile::new()?;
    script.write_all(SCRIPT.as_bytes())?;
    let mut command = Command::new("grub-mkstandalone");
    command.args(["--format=x86_64-efi", "--locales=", "--fonts=", "--themes="]);
    command.args(["--install-modules", MODULES, "--modules", MODULES, "--output"]).arg(output);
    command.arg(format!("boot/grub/grub.cfg={}", script.path().display()));
    output_of(&mut command).map(drop).context("install the packages grub-common and grub-efi-amd64-bin")
}
