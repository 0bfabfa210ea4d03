//! How long a changeover takes on one node, learned from those that it has been through.

use jiff::Timestamp;

use super::Node;
use crate::{
    api::{NodeAssignmentSpec as Record, Pace, Step},
    model::Period,
};

/// What a disk is taken to be read at, until a save has been timed.
const ASSUMED_BYTES_PER_SECOND: u64 = 100_000_000;

/// The shutdown's grace, and a quarter more than the other steps have taken.
pub fn changeover_time(node: &Node) -> Period {
    let (policy, record) = (node.cluster.spec.policy, &node.record.spec);
    let reading = record.hardware.disk.as_ref().map_or(0, |disk| disk.size.0 / ASSUMED_BYTES_PER_SECOND);
    let Pace { agent_boot: Some(agent_boot), write: Some(write), disk_boot: Some(disk_boot), save } =
        record.pace
    else {
        return policy.changeover_time;
    };
    let steps = [agent_boot, save.unwrap_or(Period::from_secs(reading)), write, disk_boot];
    let seconds = steps.into_iter().fold(0u64, |sum, step| sum.saturating_add(step.seconds()));
    Period::from_secs(seconds.saturating_add(seconds / 4).saturating_add(policy.shutdown_grace.seconds()))
}

/// `next`, with the time of the step that `old` has just finished. A step that a fault held up does not count.
pub fn timed(old: &Record, mut next: Record, now: Timestamp) -> Record {
    if next.step == old.step {
        next.since.take_if(|_| next.fault.is_some());
        return next;
    }
    let learned = match old.step {
        Step::BootingAgent => Some(&mut next.pace.agent_boot),
        Step::Saving => Some(&mut next.pace.save),
        Step::Writing => Some(&mut next.pace.write),
        Step::BootingDisk => Some(&mut next.pace.disk_boot),
        _ => None,
    };
    if let (Some(learned), Some(since), true) = (learned, old.since, next.epoch == old.epoch) {
        // Being late costs more than being early, so the estimate rises at once and falls slowly.
        let took = Period::between(since, now).seconds() + 1;
        let before = learned.map_or(took, Period::seconds);
        *learned = Some(Period::from_secs(took.max(before - before.saturating_sub(took) / 4)));
    }
    Record { since: Some(now), ..next }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{
        fixtures::{Room, name},
        survey,
    };

    fn estimate(room: &Room) -> u64 {
        changeover_time(survey(&room.world)[&name("node1")].as_ref().unwrap()).seconds()
    }

    /// A changeover whose write takes `seconds`, and whose other steps take under one each.
    fn change_over(room: &mut Room, seconds: u64) {
        room.edit_record("node1").image = None;
        room.run_until("node1", Step::Writing);
        room.advance(seconds - 1);
        room.trace("node1");
    }

    #[test]
    fn the_estimate_follows_the_disk_and_the_steps_and_falls_slowly() {
        let mut room = Room::adopted(1).learning();
        assert_eq!(estimate(&room), 600);
        // Reading 8 GiB is taken to need 85 s, and the grace is 60 s.
        change_over(&mut room, 313);
        assert_eq!(estimate(&room), 60 + (1 + 85 + 313 + 1) * 5 / 4);
        change_over(&mut room, 713);
        assert_eq!(estimate(&room), 60 + 800 * 5 / 4);
        change_over(&mut room, 313);
        assert_eq!(estimate(&room), 60 + 700 * 5 / 4);
    }
}
