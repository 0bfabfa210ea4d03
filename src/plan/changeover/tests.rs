use super::*;
use crate::{
    api::{Health, ReadinessProbe, Step::*},
    model::{DiskInfo, Size, WriteReport},
    plan::{
        Errand,
        fixtures::{GIB, Room, at, disk},
        may_let_go,
    },
};

const CHANGEOVER: [Step; 6] = [ShuttingDown, BootingAgent, Writing, Restarting, BootingDisk, Up];

fn booked() -> Room {
    let mut room = Room::settled(1);
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    room
}

fn running() -> Room {
    let mut room = booked();
    room.settle();
    room
}

fn reason(room: &Room) -> Option<Reason> {
    room.record("node1").fault.as_ref().map(|fault| fault.reason)
}

#[test]
fn a_booking_gets_its_image_and_the_default_returns_at_its_end() {
    let mut room = booked();
    assert_eq!(room.trace("node1"), CHANGEOVER);
    assert_eq!((room.image_of("node1"), room.verdict_on("a").running), (Some("mine"), Some(true)));
    room.advance(3599);
    assert_eq!(room.trace("node1"), []);
    room.advance(1);
    assert_eq!(room.trace("node1"), CHANGEOVER);
    assert_eq!((room.image_of("node1"), room.verdict_on("a").running), (Some("default"), Some(false)));
}

#[test]
fn the_agent_is_offered_only_after_a_confirmed_power_off() {
    let mut room = booked();
    room.step("node1");
    assert_eq!(room.errand("node1"), Some(Errand::PowerOff { cut_at: Some(at(60)) }));
    room.advance(1000);
    assert_eq!(room.decide("node1", Outcome::Pending), ShuttingDown);
    assert_eq!(room.decide("node1", Outcome::Done), BootingAgent);
}

#[test]
fn an_idle_node_is_prepared_one_changeover_before_the_start() {
    let mut room = Room::settled(1);
    room.reserve("a", &format!("nodes: {{count: 1}}, duration: 1h, start: '{}'", at(1000))).unwrap();
    assert_eq!(room.world.next_moment(), Some(at(400)));
    room.advance(399);
    assert_eq!(room.trace("node1"), []);
    room.advance(1);
    assert_eq!(room.trace("node1"), CHANGEOVER);
}

#[test]
fn touching_bookings_skip_the_default_but_not_the_write() {
    let mut room = running();
    room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap();
    room.advance(3599);
    assert_eq!(room.trace("node1"), []);
    room.advance(1);
    assert_eq!(room.trace("node1"), CHANGEOVER);
    assert_eq!(room.record("node1").holder.as_ref().unwrap().session.as_str(), "b");
}

#[test]
fn a_deletion_in_mid_write_voids_the_epoch() {
    let mut room = booked();
    room.run_until("node1", Writing);
    let epoch = room.record("node1").epoch;
    room.delete_session("a");
    assert!(!may_let_go(&room.world, room.session("a")));
    assert_eq!(room.decide("node1", Outcome::Pending), PoweringOff);
    assert!(room.record("node1").epoch > epoch && may_let_go(&room.world, room.session("a")));

    room.report("node1", Report::Written(WriteReport::default()));
    assert_eq!(room.decide("node1", Outcome::Done), BootingAgent);
    assert_eq!(room.decide("node1", Outcome::Done), BootingAgent, "the old agent's report must not count");
}

#[test]
fn a_missing_session_frees_its_node_only_at_the_recorded_end() {
    let mut room = running();
    room.lose_session("a");
    assert_eq!(room.trace("node1"), []);
    assert_eq!(room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap().start, at(3600));
    room.advance(3600);
    assert_eq!(room.trace("node1"), CHANGEOVER);
}

#[test]
fn of_two_sessions_on_one_node_only_one_gets_it() {
    let mut room = running();
    room.copy_session("a", "0-intruder");
    assert_eq!(room.trace("node1"), []);
    assert_eq!(room.verdict_on("0-intruder").reason, Reason::NodesBusy);
}

#[test]
fn no_node_is_reset_for_an_image_that_is_not_verified() {
    let mut room = booked();
    room.edit_image("os-lab", "mine").status = None;
    assert_eq!(room.trace("node1"), []);
    assert_eq!(room.verdict_on("a").reason, Reason::ImageNotReady);

    let mut room = Room::adopted(1);
    room.edit_image("public", "default").status = None;
    room.settle();
    assert_eq!((room.record("node1").step, room.errand("node1")), (Adopted, None));
}

#[test]
fn an_image_that_was_swapped_after_the_grant_is_not_written() {
    let mut room = booked();
    room.import("os-lab", "mine", 2 * GIB);
    assert_eq!(room.trace("node1"), []);
    assert_eq!(room.verdict_on("a").reason, Reason::ImageChanged);
}

#[test]
fn without_a_default_image_the_end_still_cuts_the_power() {
    let mut room = running();
    room.edit_cluster().default_image = "public/absent".parse().unwrap();
    room.advance(3600);
    assert_eq!(room.trace("node1"), [ShuttingDown]);
    assert!(matches!(room.errand("node1"), Some(Errand::PowerOff { .. })));
}

#[test]
fn a_disk_that_turns_out_too_small_is_not_written() {
    let mut room = Room::adopted(1);
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    room.run_until("node1", BootingAgent);
    room.check_in("node1", vec![DiskInfo { size: Size(GIB - 1), ..disk("vda", "node1") }]);
    let steps = [(); 4].map(|()| room.decide("node1", Outcome::Done));
    assert_eq!(steps, [BootingAgent, PoweringOff, PoweringOff, PoweringOff]);
    assert_eq!(room.record("node1").disk, DiskState::Unknown);
    assert_eq!(room.verdict_on("a").reason, Reason::DiskTooSmall);
}

#[test]
fn a_swapped_disk_is_not_written() {
    let mut room = booked();
    room.run_until("node1", BootingAgent);
    room.check_in("node1", vec![disk("vda", "somebody's")]);
    assert_eq!(room.decide("node1", Outcome::Done), Quarantined);
    assert_eq!(reason(&room), Some(Reason::HardwareChanged));
}

#[test]
fn a_node_that_never_checks_in_is_quarantined_and_switched_off() {
    let mut room = booked();
    room.run_until("node1", BootingAgent);
    let mut steps = Vec::new();
    for _ in 0..6 {
        room.advance(if room.record("node1").step == BootingAgent { 900 } else { 0 });
        steps.push(room.decide("node1", Outcome::Done));
    }
    assert_eq!(steps, [PoweringOff, BootingAgent, PoweringOff, BootingAgent, Quarantined, Quarantined]);
    assert_eq!(room.errand("node1"), Some(Errand::PowerOff { cut_at: None }));
    let verdict = room.verdict_on("a");
    assert_eq!((verdict.health, verdict.reason), (Health::Stalled, Reason::AgentTimedOut));

    room.advance(3600);
    assert_eq!(room.trace("node1"), [Quarantined]);
    assert_eq!(
        room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap_err().reason,
        Reason::AgentTimedOut
    );
}

#[test]
fn a_bmc_fault_shows_without_its_address_and_heals_by_itself() {
    let mut room = booked();
    room.step("node1");
    room.decide("node1", Outcome::Failing(Fault::new(Reason::BmcUnreachable, "192.0.2.1 is silent")));
    let verdict = room.verdict_on("a");
    assert_eq!((verdict.health, verdict.reason), (Health::Stalled, Reason::BmcUnreachable));
    assert!(!verdict.message.contains("192.0.2.1"));
    room.settle();
    assert_eq!((room.record("node1").step, reason(&room)), (Up, None));
}

#[test]
fn a_failed_probe_is_reported_and_neither_rewrites_nor_quarantines() {
    let mut room = Room::settled(1);
    room.edit_image("os-lab", "mine").spec.readiness_probe = Some(ReadinessProbe { tcp_port: 22 });
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    room.run_until("node1", BootingDisk);
    room.advance(900);
    assert_eq!(room.decide("node1", Outcome::Probing), BootingDisk);
    assert_eq!(room.verdict_on("a").reason, Reason::ProbeFailed);
    assert!(matches!(room.errand("node1"), Some(Errand::Probe(_))));
    assert_eq!(room.trace("node1"), [Up]);
}

#[test]
fn a_pause_stops_resets_but_lets_a_deleted_session_go() {
    let mut room = running();
    room.edit_cluster().paused = true;
    room.delete_session("a");
    assert_eq!(room.trace("node1"), [Up]);
    assert!(may_let_go(&room.world, room.session("a")));
    room.lose_session("a");
    room.edit_cluster().paused = false;
    assert_eq!(room.trace("node1"), CHANGEOVER);
}
