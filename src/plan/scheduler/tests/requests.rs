use kube::ResourceExt;

use super::*;

#[test]
fn a_request_waits_for_the_first_moment_at_which_it_fits() {
    let mut room = Room::settled(3);
    let first = room.reserve("a", "nodes: {count: 2}, duration: 1h").unwrap();
    assert_eq!((nodes(&first), first.start, first.end), (vec!["node1", "node2"], at(0), at(3600)));
    let second = room.reserve("b", "nodes: {count: 3}, duration: 1h").unwrap();
    assert_eq!((second.start, second.expected_ready_at), (at(3600), Some(at(4200))));
    let short = room.reserve("c", "nodes: {count: 1}, duration: 50m").unwrap();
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
fn a_backfill_leaves_time_to_prepare_the_next_grant() {
    let mut room = Room::settled(1);
    room.reserve("later", &fixed("count: 1", 1, 1)).unwrap();
    assert_eq!(room.reserve("too-long", "nodes: {count: 1}, duration: 51m").unwrap().start, at(2 * HOUR));
    assert_eq!(room.reserve("short", "nodes: {count: 1}, duration: 50m").unwrap().start, at(0));
    assert_eq!(room.session("later").spec.expected_ready_at, Some(at(HOUR)));
}

#[test]
fn a_higher_priority_is_served_first_up_to_its_quota_and_moves_no_grant() {
    let mut room = Room::settled(1);
    room.import("net-lab", "mine", GIB);
    room.limit("net-lab", "maxPriority: 1");
    room.reserve("granted", "nodes: {count: 1}, duration: 1h").unwrap();
    for (name, priority) in [("a", 0), ("b", 5), ("net-lab/c", 100)] {
        room.apply(name, &format!("nodes: {{count: 1}}, duration: 1h, priority: {priority}"));
    }
    room.live(0);
    let starts = ["granted", "b", "net-lab/c", "a"].map(|name| room.session(name).spec.start);
    assert_eq!(starts, [0, 1, 2, 3].map(|hour| at(hour * HOUR)));
}

#[test]
fn a_booking_that_waits_starts_at_once_when_its_nodes_come_free() {
    let mut room = Room::settled(1);
    room.reserve("a", "nodes: {count: 1}, duration: 5h").unwrap();
    room.reserve("b", "nodes: {count: 1}, duration: 10h").unwrap();
    room.live(HOUR);
    room.apply("a", "nodes: {count: 1}, duration: 5h, release: true");
    room.live(0);
    assert_eq!(room.session("b").spec.window(), Window { start: at(HOUR), end: at(11 * HOUR) });
    assert_eq!(room.holder_of("node1"), Some("b"));
}

#[test]
fn min_count_takes_what_is_free() {
    let mut room = Room::settled(4);
    room.reserve("a", "nodes: {names: [node2]}, duration: 1h").unwrap();
    let some = room.reserve("b", "nodes: {count: 8, minCount: 2}, duration: 1h").unwrap();
    assert_eq!((nodes(&some), some.start), (vec!["node1", "node3", "node4"], at(0)));
}

#[test]
fn a_selector_and_the_boot_mode_narrow_the_choice() {
    let mut room = Room::settled(3);
    for node in ["node2", "node3"] {
        edit(&mut room.world.nodes, &Key::global(node)).labels_mut().insert("gpu".into(), "yes".into());
    }
    let with_gpu = "selector: {matchLabels: {gpu: 'yes'}}";
    assert_eq!(nodes(&room.reserve("all", &fixed(with_gpu, 1, 1)).unwrap()), ["node2", "node3"]);
    room.edit_machine("node3", |spec| spec.boot_mode = BootMode::Legacy);
    room.import(PROJECT, "old", GIB);
    room.edit_image(PROJECT, "old").spec.boot_mode = Some(BootMode::Legacy);
    let old = |count| format!("image: old, {}", fixed(&format!("count: {count}, {with_gpu}"), 5, 1));
    assert_refused(
        room.reserve("two", &old(2)),
        Reason::BootModeMismatch,
        "node2: os-lab/old needs the other",
    );
    assert_eq!(nodes(&room.reserve("one", &old(1)).unwrap()), ["node3"]);
}

#[test]
fn a_booking_keeps_to_few_partitions_and_whole_ones_round_up() {
    let mut room = Room::settled(9).partitioned(3);
    room.reserve("a", &fixed("names: [node1]", 1, 1)).unwrap();
    assert_eq!(nodes(&room.reserve("b", &fixed("count: 3", 1, 1)).unwrap()), ["node4", "node5", "node6"]);
    assert_eq!(nodes(&room.reserve("c", &fixed("count: 1", 1, 1)).unwrap()), ["node2"]);
    let whole = room.reserve("d", &fixed("count: 1, wholePartitions: true", 1, 1));
    assert_eq!(nodes(&whole.unwrap()), ["node7", "node8", "node9"]);
    let named = room.reserve("e", &fixed("names: [node5], wholePartitions: true", 5, 1));
    assert_eq!(nodes(&named.unwrap()), ["node5", "node4", "node6"]);
}

#[test]
fn placement_prefers_nodes_that_are_up_on_time_and_then_those_with_the_image() {
    let mut room = Room::settled(3);
    room.import(PROJECT, "other", GIB);
    room.reserve("a", &format!("image: other, {}", fixed("names: [node1]", 1, 1))).unwrap();
    room.reserve("b", &fixed("names: [node2]", 1, 1)).unwrap();
    let on_time = room.reserve("c", &fixed("count: 1", 2, 1)).unwrap();
    assert_eq!((nodes(&on_time), on_time.expected_ready_at), (vec!["node3"], Some(at(2 * HOUR))));
    let warm = room.reserve("d", &fixed("count: 1", 2, 1)).unwrap();
    assert_eq!((nodes(&warm), warm.expected_ready_at), (vec!["node2"], Some(at(2 * HOUR + 600))));
}

#[test]
fn groups_are_granted_together_or_not_at_all() {
    let mut room = Room::settled(3);
    room.import(PROJECT, "server", GIB);
    room.reserve("a", "nodes: {names: [node3]}, duration: 1h").unwrap();
    let groups = "groups: [{name: clients, image: mine, nodes: {count: 2}}, {name: db, image: server, nodes: {names: [node1]}}]";
    room.reserve("b", &format!("{groups}, duration: 1h, saveAs: work")).unwrap();
    let [clients, db] = ["b-clients", "b-db"].map(|name| room.session(name).spec.clone());
    assert_eq!((nodes(&clients), nodes(&db)), (vec!["node2", "node3"], vec!["node1"]));
    assert_eq!((clients.start, db.start, db.save_as.unwrap().as_str()), (at(HOUR), at(HOUR), "work-db"));
    room.live(HOUR);
    assert_eq!((room.image_of("node1"), room.image_of("node2")), (Some("server"), Some("mine")));
}

#[test]
fn a_booking_spans_clusters_only_if_it_must() {
    let mut room = Room::settled(5);
    let annex = ComputeCluster::new("annex", room.edit_cluster().clone());
    crate::plan::fixtures::put(&mut room.world.clusters, annex);
    for node in ["node1", "node2"] {
        room.edit_machine(node, |spec| spec.cluster = "annex".parse().unwrap());
    }
    assert_eq!(nodes(&room.reserve("a", &fixed("count: 3", 1, 1)).unwrap()), ["node3", "node4", "node5"]);
    assert_eq!(nodes(&room.reserve("b", &fixed("count: 4", 3, 1)).unwrap()).len(), 4);
    assert_refused(
        room.reserve("c", &fixed("count: 3, cluster: annex", 5, 1)),
        Reason::NotEnoughNodes,
        "2 match",
    );
}

#[test]
fn a_best_effort_booking_is_saved_and_gone_in_time_and_takes_back_what_is_withdrawn() {
    let mut room = Room::settled(1);
    room.reserve("soft", "nodes: {count: 1}, duration: 10h, bestEffort: true, onEnd: Save").unwrap();
    room.live(HOUR);
    let firm = room.reserve("firm", &fixed("count: 1", 3, 1)).unwrap();
    assert_eq!(
        (firm.expected_ready_at, room.session("soft").spec.end),
        (Some(at(3 * HOUR)), at(3 * HOUR - 600))
    );
    room.apply("firm", &fixed("count: 1", 5, 1));
    room.live(0);
    assert_eq!(room.session("soft").spec.end, at(5 * HOUR - 600));
    room.live(4 * HOUR - 600);
    assert_eq!(room.holder_of("node1"), Some("firm"));
    assert_eq!(room.record("node1").owed.as_ref().unwrap().name.to_string(), "os-lab/soft");
}

#[test]
fn a_firm_booking_spares_a_best_effort_one_if_it_can() {
    let mut room = Room::settled(2);
    room.reserve("soft", "nodes: {count: 1}, duration: 10h, bestEffort: true").unwrap();
    room.live(HOUR);
    assert_eq!(nodes(&room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap()), ["node2"]);
    assert_eq!(room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap().start, at(HOUR));
    assert_eq!(room.session("soft").spec.end, at(HOUR));
}

#[test]
fn another_schedulers_reservation_is_left_to_it() {
    let mut room = Room::settled(1);
    assert_refused(
        room.reserve("a", "nodes: {count: 1}, duration: 1h, schedulerName: fifo"),
        Reason::AwaitingScheduler,
        "fifo",
    );
}
