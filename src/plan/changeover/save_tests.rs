use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    api::{Health, OnEnd, Step::*},
    model::Digest,
    plan::{
        fixtures::{Room, disk},
        may_be_removed, may_let_go,
    },
};

const SAVE_AND_WRITE: [Step; 7] = [ShuttingDown, BootingAgent, Saving, Writing, Restarting, BootingDisk, Up];
const KEEP: &str = "nodes: {count: 1}, duration: 1h, onEnd: Save";

fn running() -> Room {
    let mut room = Room::settled(1);
    room.reserve("a", KEEP).unwrap();
    room.settle();
    room
}

fn with_a_full_store() -> Room {
    let mut room = running();
    room.delete_session("a");
    room.run_until("node1", Saving);
    room.agent("node1").store_fault = Some(Fault::new(Reason::StoreFailed, "no space left"));
    room.decide("node1", Outcome::Pending);
    room
}

fn owed_name(room: &Room) -> Option<String> {
    room.record("node1").owed.as_ref().map(|owed| owed.name.to_string())
}

#[test]
fn one_boot_serves_the_save_and_the_next_write() {
    let mut room = running();
    room.advance(3600);
    assert_eq!(room.verdict_on("a").reason, Reason::Saving);
    assert_eq!(room.trace("node1"), SAVE_AND_WRITE);
    let owed = room.record("node1").owed.clone().unwrap();
    assert_eq!((owed.digest, owed.clean), (Some(Digest::of(b"node1")), Some(true)));
    assert_eq!((owed_name(&room).as_deref(), room.verdict_on("a").reason), (Some("os-lab/a"), Reason::Ended));
}

#[test]
fn a_system_whose_power_was_cut_is_marked_unclean() {
    let mut room = running();
    room.advance(3600);
    room.step("node1");
    room.advance(60);
    room.settle();
    assert_eq!(room.record("node1").owed.as_ref().unwrap().clean, Some(false));
}

#[test]
fn a_full_store_holds_the_node_for_as_long_as_it_takes() {
    let mut room = with_a_full_store();
    room.advance(30 * 24 * 3600);
    assert_eq!(room.decide("node1", Outcome::Pending), Saving);
    let verdict = room.verdict_on("a");
    assert_eq!((verdict.health, verdict.reason), (Health::Stalled, Reason::StoreFailed));
    assert!(!may_let_go(&room.world, room.session("a")) && !may_be_removed(room.record("node1")));
    assert_eq!(room.reserve("b", KEEP).unwrap_err().reason, Reason::SaveStuck);

    room.agent("node1").store_fault = None;
    assert_eq!(room.trace("node1"), [Writing, Restarting, BootingDisk, Up]);
    assert!(may_let_go(&room.world, room.session("a")));
}

#[test]
fn an_image_server_that_is_away_costs_the_node_no_attempt() {
    let mut room = running();
    room.advance(3600);
    room.run_until("node1", BootingAgent);
    room.world.store_fault = Some(Fault::new(Reason::StoreUnreachable, "away"));
    for _ in 0..5 {
        room.advance(3600);
        assert_eq!(room.decide("node1", Outcome::Done), BootingAgent);
    }
    assert_eq!(room.verdict_on("a").reason, Reason::StoreUnreachable);
    room.world.store_fault = None;
    assert_eq!(room.decide("node1", Outcome::Done), BootingAgent);
    assert_eq!(room.record("node1").fault, None);
}

#[test]
fn the_owner_or_an_admin_can_give_a_stuck_save_up() {
    let mut room = with_a_full_store();
    room.edit_session("a").on_end = OnEnd::Discard;
    assert!(!may_let_go(&room.world, room.session("a")));
    assert_eq!((room.decide("node1", Outcome::Pending), owed_name(&room)), (Writing, None));

    let mut room = with_a_full_store();
    room.try_adopt("node1", false).unwrap();
    assert!(room.record("node1").holds_work_to_save());
    room.try_adopt("node1", true).unwrap();
    assert!(!room.trace("node1").contains(&Saving));
}

#[test]
fn a_save_outlives_its_namespace_and_the_bookings_after_it() {
    let mut room = with_a_full_store();
    room.world.leaving_projects.insert("os-lab".into());
    assert!(may_let_go(&room.world, room.session("a")));
    room.lose_session("a");
    room.agent("node1").store_fault = None;
    room.decide("node1", Outcome::Pending);
    room.reserve("b", KEEP).unwrap();
    room.step("node1");
    room.delete_session("b");
    assert!(room.trace("node1").contains(&Saving));
    assert_eq!(owed_name(&room).as_deref(), Some("os-lab/a"));
}

#[test]
fn a_half_written_disk_is_not_saved() {
    let mut room = Room::settled(1);
    room.reserve("a", KEEP).unwrap();
    room.run_until("node1", Writing);
    room.delete_session("a");
    assert!(!room.trace("node1").contains(&Saving));
}

#[test]
fn an_adopted_node_runs_on_and_is_saved_before_its_first_overwrite() {
    let mut room = Room::adopted(1);
    room.forget_record("node1");
    room.try_adopt("node1", false).unwrap();
    room.settle();
    assert_eq!((room.record("node1").step, room.record("node1").epoch.0), (Up, 0));
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    assert_eq!(room.trace("node1"), SAVE_AND_WRITE);
    assert_eq!(owed_name(&room).as_deref(), Some("adopted-node1"));
}

#[test]
fn a_swapped_disk_is_not_saved_as_the_holders() {
    let mut room = running();
    room.advance(3600);
    for _ in 0..2 {
        room.run_until("node1", BootingAgent);
        room.check_in("node1", vec![disk("vda", "somebody's")]);
        assert_eq!(room.decide("node1", Outcome::Done), Quarantined);
        room.try_adopt("node1", false).unwrap();
    }
    assert!(room.trace("node1").contains(&Saving));
    assert_eq!(owed_name(&room).as_deref(), Some("os-lab/a"));
}

#[test]
fn a_snapshot_is_taken_once_and_writes_nothing() {
    let mut room = running();
    room.ask_for_snapshot("os-lab", "a");
    assert_eq!(room.trace("node1"), [ShuttingDown, BootingAgent, Saving, Restarting, BootingDisk, Up]);
    assert_eq!(room.verdict_on("a").running, Some(true));
}

#[test]
fn another_project_cannot_ask_for_a_snapshot() {
    let mut room = running();
    room.ask_for_snapshot("net-lab", "a");
    assert_eq!(room.trace("node1"), []);
}

#[test]
fn an_end_during_a_snapshot_serves_both_with_one_save() {
    let mut room = running();
    room.ask_for_snapshot("os-lab", "a");
    room.run_until("node1", Saving);
    room.advance(3600);
    assert_eq!(
        room.trace("node1"),
        [PoweringOff, BootingAgent, Saving, Writing, Restarting, BootingDisk, Up]
    );
    let record = room.record("node1");
    assert!(record.snapshot.iter().chain(&record.owed).filter_map(|save| save.digest).count() == 2);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The test keeps its own account of whose work is on the disk, apart from the record's.
    #[test]
    fn whatever_happens_work_is_saved_before_it_is_overwritten(events in prop::collection::vec(0..16u8, 1..150)) {
        let mut room = Room::settled(1);
        let (mut unsaved, mut bookings) = (None, Vec::new());
        for (n, event) in events.into_iter().enumerate() {
            let before = room.record("node1").clone();
            match event {
                0 if room.reserve(&format!("r{n}"), KEEP).is_ok() => bookings.push(format!("r{n}")),
                1 if !bookings.is_empty() => room.delete_session(&bookings.remove(0)),
                2 if !bookings.is_empty() => room.lose_session(&bookings.remove(0)),
                3 if !bookings.is_empty() => room.ask_for_snapshot("os-lab", &bookings[0]),
                4 => room.advance(1000),
                5 => room.try_adopt("node1", false).unwrap(),
                6 => drop(room.decide("node1", Outcome::Pending)),
                7 if before.boot_target() == crate::api::BootTarget::Agent => {
                    room.check_in("node1", vec![disk("vda", "node1")]);
                    room.report("node1", Report::Failed(Fault::new(Reason::DiskFailed, "")));
                    room.decide("node1", Outcome::Pending);
                }
                _ => drop(room.step("node1")),
            }
            let after = room.record("node1");
            if let Some(owed) = after.owed.as_ref().filter(|owed| !owed.is_due() && before.owed.as_ref() != Some(owed)) {
                prop_assert_eq!(before.step, Saving);
                prop_assert_eq!(unsaved.take(), owed.session, "a disk was saved that was not the holder's");
            }
            match after.step {
                Writing => prop_assert_eq!(unsaved, None),
                BootingDisk => {
                    prop_assert_eq!(after.disk, DiskState::Written);
                    unsaved = after.holder.as_ref().map(|holder| holder.id);
                }
                _ => {}
            }
        }
    }
}

#[test]
fn giving_a_snapshot_up_does_not_give_up_the_save_at_the_end() {
    let mut room = running();
    room.ask_for_snapshot("os-lab", "a");
    room.run_until("node1", Saving);
    room.edit_image("os-lab", "snap").metadata.annotations = None;
    assert_eq!(room.decide("node1", Outcome::Pending), Restarting);
    room.delete_session("a");
    assert!(room.trace("node1").contains(&Saving));
    assert_eq!(owed_name(&room).as_deref(), Some("os-lab/a"));
}

#[test]
fn a_forged_mark_does_not_block_another_projects_snapshot() {
    let mut room = running();
    room.ask_for_snapshot("os-lab", "a");
    room.ask_for_snapshot("zz", "a");
    assert!(room.trace("node1").contains(&Saving));
}

#[test]
fn a_shutdown_in_time_is_clean_however_late_it_is_noticed() {
    let mut room = running();
    room.delete_session("a");
    room.decide("node1", Outcome::Pending);
    room.advance(600);
    room.decide("node1", Outcome::OffInTime);
    assert_eq!(room.record("node1").owed.as_ref().unwrap().clean, Some(true));
}
