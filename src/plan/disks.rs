//! Which disks of a node are written, and whether an image suits them.

use super::Node;
use crate::{
    api::{ComputeNodeSpec, Deployment, Hardware, OtherDisks},
    model::{DiskInfo, Fault, Inventory, Reason},
};

/// The adopted hardware with what the agent found, if that is still the same machine.
pub fn recognize(known: &Hardware, machine: &ComputeNodeSpec, found: &Inventory) -> Result<Hardware, Fault> {
    let disk = root_disk(machine, &found.disks)?;
    let changed = |what| {
        let message = format!("its {what} is not the one that was adopted");
        Err(Fault::new(Reason::HardwareChanged, message))
    };
    if known.system_uuid.is_some() && known.system_uuid != found.system_uuid {
        return changed("system UUID");
    }
    if known
        .disk
        .as_ref()
        .is_some_and(|known| (&known.serial_number, known.size) != (&disk.serial_number, disk.size))
    {
        return changed("disk");
    }
    let others = found.disks.iter().filter(|other| other.name != disk.name).cloned();
    let scratch_disks = match machine.other_disks {
        Some(OtherDisks::Erase) => others.collect(),
        None if found.disks.len() > 1 => return Err(ambiguous("otherDisks", &found.disks)),
        Some(OtherDisks::Keep) | None => Vec::new(),
    };
    Ok(Hardware {
        system_uuid: found.system_uuid.clone(),
        disk: Some(disk.clone()),
        scratch_disks,
        ..known.clone()
    })
}

fn root_disk<'a>(machine: &ComputeNodeSpec, disks: &'a [DiskInfo]) -> Result<&'a DiskInfo, Fault> {
    let wanted = machine.root_device_hints.as_ref().map(|hints| hints.serial_number.trim());
    let mut matches = disks.iter().filter(|disk| wanted.is_none() || disk.serial_number.as_deref() == wanted);
    match (matches.next(), matches.next()) {
        (Some(disk), None) => Ok(disk),
        (Some(_), Some(_)) => Err(ambiguous("rootDeviceHints", disks)),
        (None, _) if disks.is_empty() => Err(Fault::new(Reason::DiskNotFound, "the agent found no disk")),
        (None, _) => Err(Fault::new(
            Reason::DiskNotFound,
            format!("no disk matches rootDeviceHints: {}", listing(disks)),
        )),
    }
}

fn ambiguous(field: &str, disks: &[DiskInfo]) -> Fault {
    let message = format!("with several disks, set {field}: {}", listing(disks));
    Fault::new(Reason::DiskAmbiguous, message)
}

fn listing(disks: &[DiskInfo]) -> String {
    let describe = |disk: &DiskInfo| {
        format!(
            "{} ({}, serial number {})",
            disk.name,
            disk.size,
            disk.serial_number.as_deref().unwrap_or("unknown")
        )
    };
    disks.iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub fn check_suits(image: &Deployment, node: &Node) -> Result<(), Fault> {
    if image.boot_mode.is_some_and(|needed| needed != node.machine.spec.boot_mode) {
        return Err(Fault::new(Reason::BootModeMismatch, format!("{} needs the other bootMode", image.name)));
    }
    check_fit(image, &node.record.spec.hardware)
}

/// A disk that no agent has seen yet passes. It is checked again before the leave to write.
pub fn check_fit(image: &Deployment, hardware: &Hardware) -> Result<(), Fault> {
    let Some(disk) = &hardware.disk else { return Ok(()) };
    let Deployment { name, stored, .. } = image;
    if stored.size > disk.size {
        let message = format!("{name} needs {} bytes, and the disk has {}", stored.size.0, disk.size.0);
        return Err(Fault::new(Reason::DiskTooSmall, message));
    }
    match stored.sector_size {
        Some(made_for) if made_for != disk.sector_size => {
            let message =
                format!("{name} is made for sectors of {made_for}, and the disk has {}", disk.sector_size);
            Err(Fault::new(Reason::SectorSizeMismatch, message))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::RootDeviceHints,
        plan::fixtures::{Room, disk},
    };

    fn two_disks(hint: Option<&str>, other_disks: Option<OtherDisks>) -> Result<Hardware, Reason> {
        let room = Room::adopted(1);
        let machine = ComputeNodeSpec {
            root_device_hints: hint.map(|serial| RootDeviceHints { serial_number: serial.to_owned() }),
            other_disks,
            ..room.machine("node1").clone()
        };
        let found = Inventory { system_uuid: None, disks: vec![disk("sda", "A"), disk("sdb", "B")] };
        recognize(&room.record("node1").hardware, &machine, &found).map_err(|fault| fault.reason)
    }

    #[test]
    fn several_disks_need_both_a_hint_and_a_rule_for_the_others() {
        assert_eq!(two_disks(None, Some(OtherDisks::Keep)), Err(Reason::DiskAmbiguous));
        assert_eq!(two_disks(Some("B"), None), Err(Reason::DiskAmbiguous));
        assert_eq!(two_disks(Some("C"), Some(OtherDisks::Keep)), Err(Reason::DiskNotFound));
    }

    #[test]
    fn other_disks_are_erased_only_when_asked() {
        let erased = two_disks(Some("B"), Some(OtherDisks::Erase)).unwrap();
        assert_eq!((erased.disk, erased.scratch_disks), (Some(disk("sdb", "B")), vec![disk("sda", "A")]));
        assert_eq!(two_disks(Some("B"), Some(OtherDisks::Keep)).unwrap().scratch_disks, []);
    }
}
