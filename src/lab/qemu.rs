//! A `vm` node's hardware.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Child, Command},
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{blueprint::Node, folder::Folder, machine::BootDevice, programs};
use crate::model::BootMode;

pub const PROGRAM: &str = "qemu-system-x86_64";
pub const UEFI_CODE: &str = "/usr/share/OVMF/OVMF_CODE_4M.fd";
const UEFI_VARIABLES: &str = "/usr/share/OVMF/OVMF_VARS_4M.fd";
const NETWORK_BOOT_INDEX: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Accelerator {
    Kvm,
    Emulation,
}

impl Accelerator {
    /// Some hosts have /dev/kvm and hang its guests, so a kernel must get to the end of its boot.
    /// Having no root file system, it then panics and resets, which ends QEMU.
    pub fn probe(kernel: &Path) -> anyhow::Result<Self> {
        let mut guest = programs::command("timeout")?;
        guest.args(["--signal=KILL", "3", PROGRAM]).args(Self::Kvm.base_flags().split(' '));
        guest.args(["-no-reboot", "-serial", "stdio", "-append", "console=ttyS0 quiet panic=-1", "-kernel"]);
        let output = guest.arg(kernel).output()?;
        let got_through = String::from_utf8_lossy(&output.stdout).contains("Unable to mount root fs");
        Ok(if output.status.success() && got_through { Self::Kvm } else { Self::Emulation })
    }

    fn base_flags(self) -> String {
        let accelerator = match self {
            Self::Kvm => "kvm -cpu host",
            Self::Emulation => "tcg",
        };
        format!("-accel {accelerator} -machine q35 -m 1024 -nodefaults -display none")
    }
}

pub fn command(
    folder: &Folder,
    node: Node,
    accelerator: Accelerator,
    first: BootDevice,
) -> anyhow::Result<Command> {
    let (uuid, mac, disk_index) = (node.uuid(), node.mac(), disk_boot_index(first));
    let mut flags = format!(
        "{} -name {node} -uuid {uuid} -smbios type=1,serial={node} -qmp stdio -device virtio-rng-pci
         -chardev file,id=serial,append=on,path=../serial/{node}.log -serial chardev:serial
         -drive if=none,id=drive,format=raw,cache=unsafe,discard=unmap,file=../disks/{node}.raw
         -device virtio-blk-pci,id=disk,drive=drive,serial={node}-disk,bootindex={disk_index}
         -netdev tap,id=net,ifname={node},script=no,downscript=no
         -device virtio-net-pci,netdev=net,mac={mac},bootindex={NETWORK_BOOT_INDEX}",
        accelerator.base_flags(),
    );
    if node.boot_mode() == BootMode::Uefi {
        let variables = folder.run().join(format!("{node}.nvram"));
        if !variables.exists() {
            fs::copy(UEFI_VARIABLES, variables)?;
        }
        // Without an option ROM, the firmware's own network boot runs, as on a server.
        flags += &format!(
            ",romfile= -drive if=pflash,format=raw,readonly=on,file={UEFI_CODE}
             -drive if=pflash,format=raw,file={node}.nvram
             -fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n"
        );
    }
    let mut command = programs::command(PROGRAM)?;
    command.args(flags.split_whitespace());
    Ok(command)
}

/// QEMU hands its boot order to the firmware at each reset. The first has passed by the time it
/// reads this, so a reboot by the guest is free of the override.
pub fn set_later_boots(qemu: &mut Child, first: BootDevice) -> anyhow::Result<()> {
    tell(qemu, "qmp_capabilities", json!({}))?;
    let index = disk_boot_index(first);
    tell(
        qemu,
        "qom-set",
        json!({"path": "/machine/peripheral/disk", "property": "bootindex", "value": index}),
    )
}

pub fn press_power_button(qemu: &mut Child) -> anyhow::Result<()> {
    tell(qemu, "system_powerdown", json!({}))
}

fn disk_boot_index(first: BootDevice) -> u8 {
    match first {
        BootDevice::Disk => NETWORK_BOOT_INDEX - 1,
        BootDevice::Network => NETWORK_BOOT_INDEX + 1,
    }
}

/// The answers go to the node's log.
fn tell(qemu: &mut Child, command: &str, arguments: Value) -> anyhow::Result<()> {
    let monitor = qemu.stdin.as_mut().context("QEMU has no monitor")?;
    Ok(writeln!(monitor, "{}", json!({"execute": command, "arguments": arguments}))?)
}
