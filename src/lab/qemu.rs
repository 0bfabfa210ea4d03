//! A `vm` node's hardware.

use std::{fs, io::Write, path::Path, process::Child};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    blueprint::Node,
    folder::Folder,
    machine::BootDevice,
    nvram::{self, DISK_SLOT, NETWORK_SLOT},
    programs,
    service::Part,
};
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
        format!("-accel {accelerator} -machine q35,graphics=off -m 1024 -nodefaults -display none")
    }
}

/// Starts the guest. It boots from `next`, once, and otherwise tries `usual` first.
pub fn start(
    folder: &Folder,
    node: Node,
    accelerator: Accelerator,
    usual: BootDevice,
    next: Option<BootDevice>,
) -> anyhow::Result<Child> {
    let (uuid, mac) = (node.uuid(), node.mac());
    let first = next.unwrap_or(usual);
    let firmware = match node.boot_mode() {
        BootMode::Legacy => format!(
            "-global virtio-net-pci.bootindex={NETWORK_BOOT_INDEX} -global virtio-blk-pci.bootindex={}",
            disk_boot_index(first)
        ),
        BootMode::Uefi => {
            let mut variables = fs::read(UEFI_VARIABLES).context(UEFI_VARIABLES)?;
            nvram::fill(&mut variables, mac, usual, next)?;
            fs::write(folder.run().join(format!("{node}.nvram")), variables)?;
            // Without an option ROM, the firmware's own network boot runs, as on a server.
            format!(
                "-global virtio-net-pci.romfile= -drive if=pflash,format=raw,readonly=on,file={UEFI_CODE}
                 -drive if=pflash,format=raw,file={node}.nvram"
            )
        }
    };
    let flags = format!(
        "{} {firmware} -name {node} -uuid {uuid} -qmp stdio -device virtio-rng-pci,addr=1
         -chardev file,id=serial,append=on,path=../serial/{node}.log -serial chardev:serial
         -drive if=none,id=drive,format=raw,cache=unsafe,discard=unmap,file=../disks/{node}.raw
         -device virtio-blk-pci,id=disk,addr={DISK_SLOT},drive=drive,serial={node}-disk
         -netdev tap,id=net,ifname={node},script=no,downscript=no
         -device virtio-net-pci,addr={NETWORK_SLOT},netdev=net,mac={mac}",
        accelerator.base_flags(),
    );
    let mut command = Part::Machine(node).prepare(folder, programs::command(PROGRAM)?)?;
    let mut qemu = command.args(flags.split_whitespace()).spawn()?;
    tell(&mut qemu, "qmp_capabilities", json!({}));
    if node.boot_mode() == BootMode::Legacy && first != usual {
        // The BIOS gets its order at each reset, and the first has passed when QEMU reads this.
        let index = disk_boot_index(usual);
        tell(
            &mut qemu,
            "qom-set",
            json!({"path": "/machine/peripheral/disk", "property": "bootindex", "value": index}),
        );
    }
    Ok(qemu)
}

pub fn press_power_button(qemu: &mut Child) {
    tell(qemu, "system_powerdown", json!({}));
}

fn disk_boot_index(first: BootDevice) -> u8 {
    match first {
        BootDevice::Disk => NETWORK_BOOT_INDEX - 1,
        BootDevice::Network => NETWORK_BOOT_INDEX + 1,
    }
}

/// The answers go to the node's log. A QEMU that has ended hears nothing, and reads as off.
fn tell(qemu: &mut Child, command: &str, arguments: Value) {
    if let Some(monitor) = &mut qemu.stdin {
        writeln!(monitor, "{}", json!({"execute": command, "arguments": arguments})).ok();
    }
}
