use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    api::Health,
    plan::{
        fixtures::{GIB, Room, at},
        summarize_grant,
    },
};

fn nodes(session: &SessionSpec) -> Vec<&str> {
    session.nodes.iter().map(NodeName::as_str).collect()
}

#[test]
fn a_request_waits_for_the_first_moment_at_which_it_fits() {
    let mut room = Room::settled(3);
    let first = room.reserve("a", "nodes: {count: 2}, duration: 1h").unwrap();
    assert_eq!((nodes(&first), first.start, first.end), (vec!["node1", "node2"], at(0), at(3600)));
    let second = room.reserve("b", "nodes: {count: 3}, duration: 1h").unwrap();
    assert_eq!((second.start, second.expected_ready_at), (at(3600), Some(at(4200))));
    let short = room.reserve("c", "nodes: {count: 1}, duration: 1h").unwrap();
    assert_eq!((nodes(&short), short.start), (vec!["node3"], at(0)));
}

#[test]
fn ranks_follow_the_list_of_names() {
    let session =
        Room::settled(10).reserve("a", "nodes: {names: [node10, 'node[2-3]', node2]}, duration: 1h");
    assert_eq!(nodes(&session.unwrap()), ["node10", "node2", "node3"]);
}

#[test]
fn windows_may_touch_but_not_overlap() {
    let mut room = Room::settled(1);
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    let starting = |second| format!("nodes: {{count: 1}}, duration: 1h, start: '{}'", at(second));
    let refusal = room.reserve("b", &starting(3599)).unwrap_err();
    assert_eq!(refusal.message, format!("node1 taken by a; the earliest start that fits is {}", at(3600)));
    assert_eq!(room.reserve("b", &starting(3600)).unwrap().start, at(3600));
}

#[test]
fn each_refusal_names_its_cause() {
    let mut room = Room::settled(2);
    room.import("os-lab", "huge", 9 * GIB);
    room.import("net-lab", "private", GIB);
    let backwards = format!("nodes: {{count: 1}}, start: '{}', end: '{}'", at(20), at(10));
    let cases = [
        ("nodes: {count: 3}, duration: 1h", Reason::NotEnoughNodes, "asked for 3 nodes, and 2 can be used"),
        ("nodes: {count: 2000000000}, duration: 1h", Reason::NotEnoughNodes, "there are 2"),
        ("nodes: {names: [node9]}, duration: 1h", Reason::NotEnoughNodes, "node9: there is no such"),
        ("image: absent, nodes: {count: 1}, duration: 1h", Reason::ImageNotFound, "os-lab/absent"),
        ("image: net-lab/private, nodes: {count: 1}, duration: 1h", Reason::ImageNotFound, "not shared"),
        ("image: huge, nodes: {count: 1}, duration: 1h", Reason::DiskTooSmall, "needs 9663676416 bytes"),
        ("nodes: {count: 1}, duration: 0s", Reason::InvalidSpec, "must be after"),
        ("nodes: {count: 1}, duration: 9999d", Reason::InvalidSpec, "at most 2 years"),
        (&backwards, Reason::InvalidSpec, "must be after"),
    ];
    for (fields, reason, words) in cases {
        let verdict = room.reserve("a", fields).unwrap_err();
        assert_eq!((verdict.health, verdict.reason), (Health::Stalled, reason), "{fields}");
        assert!(verdict.message.contains(words), "{fields}: {}", verdict.message);
    }
}

#[test]
fn a_shared_image_can_be_booked() {
    let mut room = Room::settled(1);
    room.import("net-lab", "theirs", GIB);
    room.edit_image("net-lab", "theirs").spec.shared_with = vec!["os-lab".into()];
    room.reserve("a", "image: net-lab/theirs, nodes: {count: 1}, duration: 1h").unwrap();
    room.settle();
    assert_eq!(room.image_of("node1"), Some("theirs"));
}

#[test]
fn a_window_that_has_passed_expires_and_is_healthy() {
    let mut room = Room::settled(1);
    room.advance(7200);
    let verdict =
        room.reserve("a", &format!("nodes: {{count: 1}}, duration: 1h, start: '{}'", at(0))).unwrap_err();
    assert_eq!((verdict.health, verdict.reason), (Health::Ready, Reason::Expired));
}

#[test]
fn an_edit_after_the_grant_is_refused_and_the_grant_stands() {
    let mut room = Room::settled(2);
    let granted = room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    let reason = |room: &Room| {
        let wish = &room.world.reservations[&Key::new("os-lab", "a")].spec;
        summarize_grant(wish, room.session("a"), room.world.now).1.reason
    };
    assert_eq!(reason(&room), Reason::Granted);
    assert_eq!(room.reserve("a", "nodes: {count: 2}, duration: 1h"), Ok(granted));
    assert_eq!(reason(&room), Reason::EditRefused);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_node_is_booked_twice_and_each_running_session_has_its_nodes(
        requests in prop::collection::vec((1..=4u32, 1..=5u64, prop::option::of(0..12u64), 0..3u64), 1..14),
    ) {
        const UNIT: u64 = 300;
        let mut room = Room::settled(4);
        for (n, (count, length, start, wait)) in requests.into_iter().enumerate() {
            let start = start.map(|start| format!(", start: '{}'", at(start * UNIT))).unwrap_or_default();
            let granted = room.reserve(&format!("r{n}"), &format!("nodes: {{count: {count}}}, duration: {}s{start}", length * UNIT));
            prop_assert!(granted.is_ok() || !start.is_empty());
            room.advance(wait * UNIT);
            room.settle();
            for (key, session) in room.world.sessions.iter() {
                if (session.spec.start..session.spec.end).contains(&room.world.now) {
                    prop_assert_eq!(room.verdict_on(&key.name).running, Some(true));
                }
            }
        }
        let sessions: Vec<_> = room.world.sessions.values().map(|session| &session.spec).collect();
        for (n, a) in sessions.iter().enumerate() {
            for b in &sessions[..n] {
                let share_a_node = a.nodes.iter().any(|node| b.nodes.contains(node));
                prop_assert!(!share_a_node || a.end <= b.start || b.end <= a.start);
            }
        }
    }
}
