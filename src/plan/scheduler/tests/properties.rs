use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::plan::{Floor, breaches, delays, schedule, survey};

const NODES: u8 = 8;
const UNIT: u64 = 600;

#[derive(Clone, Debug)]
enum Event {
    /// A new Reservation, or an edit.
    Apply(String, String),
    Delete(String),
    Wait(u64),
    /// The clock jumps while the operator is down, forwards or a little back.
    Jump(i64),
    /// A node goes offline or comes back.
    Toggle(u8),
    /// The operator crashes after it has carried out only the changes of a plan that this picks.
    Crash(u32),
}

fn reservation() -> impl Strategy<Value = String> {
    (0..2u8, 0..5u8).prop_map(|(project, n)| format!("{}/r{n}", ["os-lab", "net-lab"][project as usize]))
}

fn node_request() -> impl Strategy<Value = String> {
    prop_oneof![
        3 => (1..=5u8).prop_map(|count| format!("{{count: {count}}}")),
        1 => (1..=3u8).prop_map(|least| format!("{{count: 6, minCount: {least}}}")),
        1 => (1..=NODES, 1..=NODES).prop_map(|(a, b)| format!("{{names: [node{a}, node{b}]}}")),
        1 => (1..=3u8).prop_map(|count| format!("{{count: {count}, wholePartitions: true}}")),
    ]
}

fn fields() -> impl Strategy<Value = String> {
    let what = prop_oneof![
        4 => node_request().prop_map(|nodes| format!("image: mine, nodes: {nodes}")),
        1 => node_request().prop_map(|nodes| format!("image: other, nodes: {nodes}")),
        1 => (node_request(), node_request())
            .prop_map(|(a, b)| format!("groups: [{{name: a, image: mine, nodes: {a}}}, {{name: b, image: other, nodes: {b}}}]")),
    ];
    let when = prop_oneof![
        3 => Just(String::new()),
        3 => (0..40u64).prop_map(|start| format!(", start: '{}'", at(start * UNIT))),
        1 => Just(", repeat: {schedule: '0 */4 * * *', until: 2027-01-15}".to_owned()),
    ];
    let how = prop::sample::select(
        &["", "", "", "", ", priority: 3", ", bestEffort: true", ", bestEffort: true", ", release: true"][..],
    );
    (what, when, how, 1..=15u64)
        .prop_map(|(what, when, how, length)| format!("{what}, duration: {}s{when}{how}", length * UNIT))
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        10 => (reservation(), fields()).prop_map(|(name, fields)| Event::Apply(name, fields)),
        1 => reservation().prop_map(Event::Delete),
        4 => (1..6 * UNIT).prop_map(Event::Wait),
        1 => (-20..40_000i64).prop_map(Event::Jump),
        1 => (1..=NODES).prop_map(Event::Toggle),
        2 => any::<u32>().prop_map(Event::Crash),
    ]
}

fn crash(room: &mut Room, picks: u32) {
    let plan = schedule(&room.world, &Floor::of(&room.world, &survey(&room.world)));
    for (n, change) in plan.changes.into_iter().enumerate() {
        if picks >> (n % 32) & 1 == 1 {
            room.world.apply(change);
        }
    }
}

fn delete(room: &mut Room, name: &str) {
    let own = |key: &Key| key.to_string() == name;
    Arc::make_mut(&mut room.world.reservations).retain(|key, _| !own(key));
    let now = room.world.now;
    for session in Arc::make_mut(&mut room.world.sessions).values_mut() {
        if session.reservation().is_some_and(|key| own(&key)) {
            Arc::make_mut(session).metadata.deletion_timestamp.get_or_insert(now.into());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(60),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_plan_breaks_a_rule_or_delays_a_grant(rule in 0..3u32, has_quota: bool, events in prop::collection::vec(event(), 1..30)) {
        let mut room = Room::settled(NODES).partitioned(2);
        room.edit_cluster().policy.min_default_partitions = rule;
        for (project, image) in [(PROJECT, "other"), ("net-lab", "mine"), ("net-lab", "other")] {
            room.import(project, image, GIB);
        }
        if has_quota {
            room.limit("net-lab", "nodeHours: 12, period: Day, nodesAtOnce: 4, longestBooking: 2h");
        }
        let mut crashes = 0;
        for event in events {
            let before = room.world.clone();
            let mut edited = None;
            match event {
                Event::Apply(name, fields) => {
                    room.apply(&name, &fields);
                    edited = Some(name);
                }
                Event::Delete(name) => {
                    delete(&mut room, &name);
                    edited = Some(name);
                }
                Event::Wait(seconds) => room.advance(seconds),
                Event::Jump(seconds) => room.world.now += jiff::SignedDuration::from_secs(seconds),
                // One node of each partition stays, so that every partition counts.
                Event::Toggle(n) => room.edit_machine(&format!("node{}", n.next_multiple_of(2)), |spec| {
                    spec.offline = spec.offline.take().xor(Some("broken".into()));
                }),
                Event::Crash(picks) => crashes = picks,
            }
            crash(&mut room, crashes);
            room.live(0);
            prop_assert_eq!(breaches(&room.world), Vec::<String>::new());

            // An edit that was refused may be granted at any later time.
            let answers = before.clone().settle_calendar().unwrap();
            let is_untouched = |session: &&Session| {
                session.reservation().is_some_and(|key| Some(key.to_string()) != edited && answers.get(&key).is_some_and(|answer| answer.refusals.is_empty()))
            };
            prop_assert_eq!(delays(before.live_sessions().filter(is_untouched), &room.world), Vec::<String>::new());

            for session in room.world.live_sessions() {
                let is_due = |seat: &Seat| seat.window.contains(room.world.now) && room.machine(seat.node.as_str()).offline.is_none();
                for seat in session.spec.seats().filter(is_due) {
                    prop_assert!(room.record(seat.node.as_str()).is_held_by(session.id()), "{:?} lacks {}", session.metadata.name, seat.node);
                }
            }
        }
    }
}

#[test]
fn the_checker_finds_each_kind_of_breach() {
    let mut room = Room::settled(2).partitioned(1);
    room.reserve("a", &fixed("count: 2", 1, 2)).unwrap();
    assert_eq!(breaches(&room.world), Vec::<String>::new());
    let before = room.world.clone();
    room.copy_session("a", "b");
    room.limit(PROJECT, "nodeHours: 7, nodesAtOnce: 3, longestBooking: 1h");
    room.edit_cluster().policy.min_default_partitions = 1;
    let found = breaches(&room.world).join("\n");
    for words in ["node1 is booked by", "node-hours", "nodes at once", "too long", "default partitions"] {
        assert!(found.contains(words), "{found}");
    }
    room.edit_session("a").start = at(HOUR + 1);
    assert_eq!(delays(before.live_sessions(), &room.world), ["os-lab/a is delayed or cut"]);
}
