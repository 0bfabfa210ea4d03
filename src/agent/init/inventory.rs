//! What is in the machine, as sysfs shows it.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::sysfs::{self, attribute, entries, is};
use crate::model::{DiskInfo, Inventory, Size};

const POLL_PERIOD: Duration = Duration::from_millis(100);
/// The list of disks must stay the same for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(1);
/// How long to wait for a first disk, or for a controller that is still starting.
const PATIENCE: Duration = Duration::from_secs(60);
/// sysfs counts in these, whatever the disk's own sectors are.
const SIZE_UNIT: u64 = 512;
const SCSI_DISK: &str = "0";

/// Blocks until the disks have settled: a late one could make another look like the only disk.
/// Each disk's device is `/dev/NAME`.
pub fn inventory() -> Inventory {
    let sys = Path::new("/sys");
    let start = Instant::now();
    let (mut found, mut last_activity) = (read(sys), start);
    while start.elapsed() < PATIENCE && last_activity.elapsed() < QUIET_PERIOD {
        thread::sleep(POLL_PERIOD);
        let latest = read(sys);
        if latest != found || latest.disks.is_empty() || is_probing(sys) {
            (found, last_activity) = (latest, Instant::now());
        }
    }
    found
}

fn read(sys: &Path) -> Inventory {
    let disks = entries(sys.join("block")).into_iter().filter(|device| is_fixed_disk(device));
    Inventory {
        system_uuid: attribute(sys, "class/dmi/id/product_uuid"),
        disks: disks.filter_map(|device| describe(&device)).collect(),
    }
}

fn is_probing(sys: &Path) -> bool {
    let is_starting =
        |nvme: &Path| ["new", "resetting", "connecting"].iter().any(|state| is(nvme, "state", state));
    let lacks_its_disk = |scsi: &Path| is(scsi, "type", SCSI_DISK) && !scsi.join("block").exists();
    entries(sys.join("class/nvme")).iter().any(|nvme| is_starting(nvme))
        || entries(sys.join("bus/scsi/devices")).iter().any(|scsi| lacks_its_disk(scsi) && !is_hidden(scsi))
}

/// A RAID controller may list the members of its volumes, which never get a block device.
fn is_hidden(scsi: &Path) -> bool {
    !scsi.join("driver").exists()
}

fn is_fixed_disk(block: &Path) -> bool {
    // Loop, RAM, RAID and mapper devices have no hardware behind them.
    let Ok(hardware) = block.join("device").canonicalize() else { return false };
    let is_on = |bus: &str| {
        let is_port = |part: &str| part.strip_prefix(bus).is_some_and(|number| number.parse::<u32>().is_ok());
        hardware.iter().filter_map(|part| part.to_str()).any(is_port)
    };
    // Some kernels call a disk removable when its SATA port allows hot-plugging.
    let is_removable = is(block, "removable", "1") && !is_on("ata");
    let is_other_scsi = block.join("device/scsi_level").exists() && !is(&hardware, "type", SCSI_DISK);
    // A BMC's virtual media are USB devices. Each path to a multipath NVMe disk is a hidden device.
    !(is_removable || is_other_scsi || is_on("usb") || is(block, "hidden", "1"))
}

fn describe(block: &Path) -> Option<DiskInfo> {
    let number = |name| attribute(block, name)?.parse::<u64>().ok().filter(|number| *number > 0);
    Some(DiskInfo {
        name: sysfs::name(block),
        serial_number: serial_number(block),
        size: Size(number("size")?.checked_mul(SIZE_UNIT)?),
        sector_size: Size(number("queue/logical_block_size")?),
    })
}

/// Where virtio, NVMe and SCSI or ATA keep it; then where they keep the WWN.
fn serial_number(block: &Path) -> Option<String> {
    const PAGE_HEADER: usize = 4;
    let first_of = |names: [&str; 2]| names.into_iter().find_map(|name| attribute(block, name));
    first_of(["serial", "device/serial"])
        .or_else(|| sysfs::text(fs::read(block.join("device/vpd_pg80")).ok()?.get(PAGE_HEADER..)?))
        .or_else(|| first_of(["wwid", "device/wwid"]))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    type Attributes<'a> = &'a [(&'a str, &'a str)];
    const SCSI: (&str, &str) = ("device/scsi_level", "6");
    const DISK: (&str, &str) = ("device/type", "0");
    const REMOVABLE: (&str, &str) = ("removable", "1");

    fn write(folder: &Path, attributes: Attributes) {
        for (name, value) in attributes {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, value).unwrap();
        }
    }

    #[test]
    fn only_fixed_disks_are_listed_each_with_its_serial_number() {
        let devices: [(&str, &str, Attributes); 11] = [
            ("loop0", "", &[]),
            ("nvme0c0n1", "pci/nvme0", &[("hidden", "1\n")]),
            (
                "nvme0n1",
                "nvme-subsys0",
                &[("device/serial", "S4EV   \n"), ("queue/logical_block_size", "4096\n")],
            ),
            ("sda", "pci/ata1/0", &[SCSI, DISK, REMOVABLE, ("device/vpd_pg80", "\0\u{1}\0\x30  WD-1\0")]),
            ("sdb", "pci/host1/0", &[SCSI, DISK, ("device/wwid", "naa.5000c5\n")]),
            ("sdc", "pci/usb1/1-1/0", &[SCSI, DISK]),
            ("sdd", "pci/host2/0", &[SCSI, DISK, REMOVABLE]),
            ("sde", "pci/host3/0", &[SCSI, DISK, ("size", "0\n")]),
            ("sr0", "pci/ata2/0", &[SCSI, ("device/type", "5\n"), REMOVABLE]),
            ("vda", "pci/virtio0", &[("serial", "disk-1")]),
            ("vdb", "pci/virtio1", &[("serial", "")]),
        ];
        let sys = TempDir::new().unwrap();
        write(sys.path(), &[("class/dmi/id/product_uuid", "1111-2222\n")]);
        for (name, hardware, attributes) in devices {
            let block = sys.path().join("block").join(name);
            write(&block, &[("size", "2048\n"), ("queue/logical_block_size", "512\n")]);
            if !hardware.is_empty() {
                let hardware = sys.path().join("devices").join(hardware);
                fs::create_dir_all(&hardware).unwrap();
                symlink(hardware, block.join("device")).unwrap();
            }
            write(&block, attributes);
        }

        let disks = [
            ("nvme0n1", Some("S4EV"), 4096),
            ("sda", Some("WD-1"), 512),
            ("sdb", Some("naa.5000c5"), 512),
            ("vda", Some("disk-1"), 512),
            ("vdb", None, 512),
        ];
        let disks = disks.map(|(name, serial, sector)| DiskInfo {
            name: name.into(),
            serial_number: serial.map(Into::into),
            size: Size(1 << 20),
            sector_size: Size(sector),
        });
        assert_eq!(
            read(sys.path()),
            Inventory { system_uuid: Some("1111-2222".into()), disks: disks.into() }
        );
    }

    #[test]
    fn a_controller_or_disk_that_is_starting_is_waited_for() {
        let (disk, bound) = (("bus/scsi/devices/0/type", "0\n"), ("bus/scsi/devices/0/driver/x", ""));
        let cases: [(Attributes, bool); 5] = [
            (&[("class/nvme/nvme0/state", "connecting\n")], true),
            (&[("class/nvme/nvme0/state", "live\n")], false),
            (&[disk, bound], true),
            (&[disk, bound, ("bus/scsi/devices/0/block/sda", "")], false),
            (&[disk], false),
        ];
        for (attributes, expected) in cases {
            let sys = TempDir::new().unwrap();
            write(sys.path(), attributes);
            assert_eq!(is_probing(sys.path()), expected, "{attributes:?}");
        }
    }
}
