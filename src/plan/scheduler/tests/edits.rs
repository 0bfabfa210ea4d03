use super::*;

fn running(count: u8, of: u8) -> Room {
    let mut room = Room::settled(of);
    room.reserve("a", &format!("nodes: {{count: {count}}}, duration: 2h, onEnd: Save")).unwrap();
    room.live(0);
    room.live(HOUR);
    room
}

#[test]
fn an_extension_disturbs_no_node_and_one_that_is_refused_keeps_the_grant() {
    let mut room = running(1, 1);
    let epoch = room.record("node1").epoch;
    room.reserve("next", &fixed("count: 1", 4, 1)).unwrap();
    room.reserve("a", "nodes: {count: 1}, duration: 3h").unwrap();
    let words = format!("node1 taken by next; the latest end that fits is {}", at(4 * HOUR));
    assert_refused(room.reserve("a", "nodes: {count: 1}, duration: 5h"), Reason::EditRefused, &words);
    room.live(HOUR + 60);
    assert_eq!(
        (room.record("node1").epoch, room.record("node1").holder.as_ref().unwrap().end),
        (epoch, at(3 * HOUR))
    );
}

#[test]
fn shortening_into_the_past_ends_it_now() {
    let mut room = running(1, 1);
    room.apply("a", "nodes: {count: 1}, duration: 10m, onEnd: Save");
    room.live(0);
    assert_eq!((room.session("a").spec.end, room.holder_of("node1")), (at(HOUR), None));
    assert!(room.record("node1").owed.is_some());
    room.apply("a", "nodes: {count: 1}, duration: 10h");
    room.live(60);
    assert_eq!(room.holder_of("node1"), None, "an ended booking stays ended");
}

#[test]
fn growing_and_shrinking_never_move_a_rank_and_a_node_that_leaves_is_saved() {
    let mut room = running(2, 4);
    let epoch = room.record("node1").epoch;
    let mut resize = |count| {
        room.apply("a", &format!("nodes: {{count: {count}}}, duration: 2h, onEnd: Save"));
        room.live(60);
        room.session("a")
            .spec
            .present()
            .map(|seat| format!("{}:{}", seat.rank, seat.node))
            .collect::<Vec<_>>()
    };
    assert_eq!(resize(3), ["0:node1", "1:node2", "2:node3"]);
    assert_eq!(resize(9), ["0:node1", "1:node2", "2:node3"]);
    assert_eq!(resize(1), ["0:node1"]);
    assert_eq!(resize(2), ["0:node1", "3:node4"]);
    let left = room.record("node3").owed.clone().unwrap();
    assert_eq!((left.rank, left.ranks, left.is_due(), room.holder_of("node3")), (Rank(2), 3, false, None));
    assert_eq!((room.record("node1").epoch, room.verdict_on("a").running), (epoch, Some(true)));
}

#[test]
fn an_edit_is_all_or_nothing() {
    let mut room = running(1, 1);
    assert_refused(
        room.reserve("a", "nodes: {count: 2}, duration: 3h"),
        Reason::EditRefused,
        "asked for 2 nodes",
    );
    let moved = format!("nodes: {{count: 1}}, duration: 3h, start: '{}'", at(2 * HOUR));
    assert_refused(room.reserve("a", &moved), Reason::EditRefused, "its start cannot move");
    let backwards = format!("nodes: {{count: 1}}, start: '{}', end: '{}'", at(2 * HOUR), at(HOUR));
    assert_refused(room.reserve("a", &backwards), Reason::InvalidSpec, "must be after");
    assert_eq!(room.session("a").spec.end, at(2 * HOUR));
}

#[test]
fn another_image_saves_first_on_the_same_nodes() {
    let mut room = running(1, 2);
    room.import(PROJECT, "other", GIB);
    room.apply("a", "image: other, nodes: {count: 1}, duration: 2h, onEnd: Save");
    room.status("a");
    let steps = room.trace("node1");
    assert_eq!(steps[..4], [Step::ShuttingDown, Step::BootingAgent, Step::Saving, Step::Writing]);
    assert_eq!((room.holder_of("node1"), room.image_of("node1")), (Some("a-r2"), Some("other")));
    assert_eq!((room.session("a").spec.end, room.session("a-r2").spec.end), (at(HOUR), at(2 * HOUR)));

    room.advance(60);
    room.apply("a", "nodes: {count: 1}, duration: 2h, onEnd: Discard");
    room.status("a");
    assert!(!room.trace("node1").contains(&Step::Saving));
    assert_eq!((room.image_of("node1"), room.session("a-r3").spec.end), (Some("mine"), at(2 * HOUR)));
}

#[test]
fn a_booking_that_has_not_begun_moves_as_a_whole() {
    let mut room = Room::settled(2);
    room.reserve("other", &fixed("names: [node1]", 5, 1)).unwrap();
    room.reserve("a", &fixed("count: 1", 2, 1)).unwrap();
    let moved = room.reserve("a", &fixed("count: 1", 5, 2)).unwrap();
    assert_eq!((nodes(&moved), moved.start), (vec!["node2"], at(5 * HOUR)));
    assert_refused(
        room.reserve("a", &fixed("count: 2", 5, 2)),
        Reason::EditRefused,
        "the earliest start that fits",
    );
    assert_eq!(room.session("a").spec, moved);
    room.apply("a", &format!("{}, release: true", fixed("count: 1", 5, 2)));
    assert_eq!((room.status("a").1.reason, room.world.sessions.len()), (Reason::Released, 1));
}

#[test]
fn a_spare_replaces_a_node_before_and_during_preparation_but_not_once_it_runs() {
    let mut room = Room::settled(5);
    room.reserve("a", &fixed("count: 2", 1, 2)).unwrap();
    room.edit_machine("node1", |spec| spec.offline = Some("a bad fan".into()));
    room.live(0);
    assert_eq!(nodes(&room.session("a").spec), ["node3", "node2"]);

    room.advance(HOUR - 600);
    room.decide("node2", crate::plan::Outcome::Pending);
    room.decide("node2", crate::plan::Outcome::Failing(Fault::new(Reason::BmcUnreachable, "")));
    room.status("a");
    room.live(600);
    assert_eq!((nodes(&room.session("a").spec), room.holder_of("node2")), (vec!["node3", "node4"], None));
    assert_eq!(room.verdict_on("a").running, Some(true));

    room.edit_machine("node3", |spec| spec.offline = Some("a bad disk".into()));
    room.live(60);
    assert_eq!(
        (nodes(&room.session("a").spec), room.holder_of("node3")),
        (vec!["node3", "node4"], Some("a"))
    );
    let faults = room.with_claims(|survey, claims| {
        crate::plan::summarize_session(&room.world, survey, claims, room.session("a")).0.faults
    });
    assert_eq!(faults[0].fault.message, "it is offline: a bad disk");
}

#[test]
fn a_named_node_has_no_spare() {
    let mut room = Room::settled(2);
    room.reserve("a", &fixed("names: [node1]", 1, 1)).unwrap();
    room.edit_machine("node1", |spec| spec.offline = Some("a bad fan".into()));
    room.live(HOUR);
    assert_eq!((room.verdict_on("a").reason, room.holder_of("node1")), (Reason::Offline, None));
}

#[test]
fn an_earlier_start_does_not_end_a_running_booking() {
    let mut room = Room::settled(1);
    room.reserve("a", &fixed("count: 1", 4, 2)).unwrap();
    room.live(5 * HOUR);
    assert_refused(room.reserve("a", &fixed("count: 1", 1, 2)), Reason::EditRefused, "its start cannot move");
    assert_eq!(room.session("a").spec.end, at(6 * HOUR));
}

#[test]
fn another_image_does_not_take_a_joining_node_early() {
    let mut room = running(1, 2);
    room.import(PROJECT, "other", GIB);
    room.edit_cluster().policy.min_notice = Period::from_secs(1800);
    room.reserve("a", "nodes: {count: 2}, duration: 2h").unwrap();
    room.advance(60);
    let next = room.reserve("a", "image: other, nodes: {count: 2}, duration: 2h").unwrap();
    assert_eq!((next.start, next.seat(Rank(1)).unwrap().window.start), (at(HOUR + 60), at(HOUR + 1800)));
}

#[test]
fn a_best_effort_booking_survives_another_image() {
    let mut room = Room::settled(1);
    room.import(PROJECT, "other", GIB);
    room.reserve("a", "nodes: {count: 1}, duration: 2h, bestEffort: true").unwrap();
    room.live(HOUR);
    room.apply("a", "image: other, nodes: {count: 1}, duration: 2h, bestEffort: true");
    for _ in 0..3 {
        let world = room.world.clone();
        let plan =
            crate::plan::schedule(&world, &crate::plan::Floor::of(&world, &crate::plan::survey(&world)));
        plan.changes.into_iter().for_each(|change| room.world.apply(change));
        room.advance(2);
    }
    assert_eq!(room.session("a-r2").spec.end, at(2 * HOUR));
}

#[test]
fn ranges_that_spell_too_many_names_are_refused_unexpanded() {
    let request = serde_json::json!({"names": vec!["a[1-6000]"; 1000]});
    let error = serde_json::from_value::<NodeRequest>(request).unwrap_err();
    assert_eq!(error.to_string(), "a booking names at most 10000 nodes");
}

#[test]
fn a_group_follows_when_a_crash_has_pulled_only_the_other_forward() {
    let mut room = Room::settled(2);
    room.reserve("first", "nodes: {count: 2}, duration: 1h").unwrap();
    let groups = "[{name: a, image: mine, nodes: {count: 1}}, {name: b, image: mine, nodes: {count: 1}}]";
    room.reserve("r", &format!("groups: {groups}, duration: 1h")).unwrap();
    room.lose_session("first");
    let world = room.world.clone();
    let plan = crate::plan::schedule(&world, &crate::plan::Floor::of(&world, &crate::plan::survey(&world)));
    room.world.apply(plan.changes[0].clone());
    room.live(0);
    assert_eq!(
        ["r-a", "r-b"].map(|name| room.session(name).spec.window()),
        [Window { start: at(0), end: at(HOUR) }; 2]
    );
}
