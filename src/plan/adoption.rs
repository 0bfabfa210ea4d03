//! The record that an admin's `multios node adopt` makes.

use jiff::Timestamp;

use crate::{
    api::{ComputeNodeSpec, DiskState, NodeAssignmentSpec as Record, Occasion, Save, Step},
    model::{Digest, Epoch, Fault, ImageRef, NodeName, Rank, Reason},
};

/// With `erase`, whatever is on the disk is given up, saves that are owed included. Without it nothing is lost.
pub fn adopt(
    name: &NodeName,
    machine: &ComputeNodeSpec,
    old: Option<Record>,
    erase: bool,
    now: Timestamp,
) -> Result<Record, Fault> {
    let mut fresh = Record::adopted(machine, old.as_ref().map_or(Epoch(0), |old| old.epoch.next()), now);
    fresh.address = old.as_ref().and_then(|old| old.address);
    // While a save is due, the node goes on looking for the disk that holds it.
    let is_another_machine = |old: &Record| {
        old.fault.as_ref().is_some_and(|fault| fault.reason == Reason::HardwareChanged)
            && !old.holds_work_to_save()
    };
    match old {
        Some(Record { holder: Some(holder), disk: DiskState::Written, step, .. })
            if erase && now < holder.end && step != Step::Quarantined =>
        {
            let message = format!(
                "{name} is held by {}/{} until {}: end that booking first",
                holder.project, holder.session, holder.end
            );
            Err(Fault::new(Reason::NodesBusy, message))
        }
        _ if erase => Ok(fresh),
        Some(old) if !is_another_machine(&old) => Ok(resumed(old, fresh)),
        _ => {
            let image =
                format!("adopted-{name}").parse().map_err(|error| Fault::new(Reason::InvalidSpec, error))?;
            let owed = Save {
                id: Digest::of(format!("{name}/{now}").as_bytes()),
                occasion: Occasion::Adoption,
                session: None,
                name: ImageRef { namespace: None, name: image },
                since: now,
                rank: Rank(0),
                ranks: 1,
                base: None,
                readiness_probe: None,
                boot_mode: None,
                series: None,
                clean: None,
                digest: None,
            };
            // A machine that was switched off in quarantine must be started again.
            let step = if fresh.epoch == Epoch(0) { Step::Up } else { Step::Adopted };
            Ok(Record { step, owed: Some(owed), ..fresh })
        }
    }
}

/// The old record at the machine's present addresses, and out of quarantine.
fn resumed(mut old: Record, fresh: Record) -> Record {
    old.hardware.boot_mac_address = fresh.hardware.boot_mac_address;
    old.hardware.bmc_address = fresh.hardware.bmc_address;
    match old.step {
        Step::Quarantined => {
            Record { epoch: fresh.epoch, step: Step::PoweringOff, failures: 0, fault: None, ..old }
        }
        _ => old,
    }
}
