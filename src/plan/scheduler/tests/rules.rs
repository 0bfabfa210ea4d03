use super::*;
use crate::plan::{Outcome, announcements, node_call, summarize_cluster, usage};

#[test]
fn a_whole_partition_stays_on_the_default_image_changeovers_included() {
    let mut room = Room::settled(4).partitioned(2);
    room.edit_cluster().policy.min_default_partitions = 1;
    assert_refused(
        room.reserve("all", "nodes: {count: 3}, duration: 1h"),
        Reason::DefaultPartitionsNeeded,
        "at no time",
    );
    room.reserve("a", &fixed("names: [node1]", 1, 1)).unwrap();
    // The first partition is back 10 minutes after its end, and the second leaves 10 minutes early.
    let earliest = format!("the earliest start that fits is {}", at(2 * HOUR + 1200));
    assert_refused(
        room.reserve("b", &fixed("names: [node3]", 2, 1)),
        Reason::DefaultPartitionsNeeded,
        &earliest,
    );
    assert_eq!(nodes(&room.reserve("c", &fixed("count: 1", 1, 1)).unwrap()), ["node2"]);
    room.reserve("d", &fixed("names: [node3]", 3, 1)).unwrap();
}

#[test]
fn notice_holds_back_both_the_start_and_the_preparation() {
    let mut room = Room::settled(1);
    room.edit_cluster().policy.min_notice = Period::from_secs(2 * HOUR);
    assert_refused(
        room.reserve("a", &fixed("count: 1", 1, 1)),
        Reason::NoticeTooShort,
        &at(2 * HOUR).to_string(),
    );
    let soon = room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    assert_eq!((soon.start, soon.prepare_at), (at(2 * HOUR), Some(at(2 * HOUR))));
}

#[test]
fn maintenance_blocks_requests_moves_what_it_can_and_names_the_rest() {
    let mut room = Room::settled(3);
    room.reserve("named", &fixed("names: [node1]", 2, 2)).unwrap();
    room.reserve("any", &fixed("count: 1", 2, 2)).unwrap();
    room.edit_cluster().maintenance = vec![yaml(
        "{name: cooling, start: '2027-01-15 12:00', end: '2027-01-15 14:00', timeZone: Europe/Berlin, nodes: 'node[1-2]'}",
    )];
    assert_refused(
        room.reserve("new", &fixed("names: [node2]", 4, 1)),
        Reason::Maintenance,
        "node2 taken by maintenance cooling",
    );
    assert_eq!(nodes(&room.session("any").spec), ["node3"]);
    assert_eq!(room.verdict_on("named").reason, Reason::Maintenance);
    let cluster = &room.world.clusters[&Key::global("main")];
    let status = room.with_claims(|_, claims| summarize_cluster(&room.world, claims, cluster).0);
    assert_eq!(status.maintenance_hits["cooling"], ["os-lab/named"]);
}

#[test]
fn each_limit_of_a_quota_refuses_in_its_own_words() {
    let mut room = Room::settled(4);
    room.limit(PROJECT, "nodeHours: 10, period: Week, nodesAtOnce: 2, longestBooking: 4h");
    assert_refused(room.reserve("a", "nodes: {count: 1}, duration: 5h"), Reason::QuotaExceeded, "allows 4h");
    assert_refused(
        room.reserve("a", "nodes: {count: 3}, duration: 1h"),
        Reason::QuotaExceeded,
        "2 nodes at once",
    );
    room.reserve("a", "nodes: {count: 2}, duration: 4h").unwrap();
    assert_refused(
        room.reserve("b", &fixed("count: 1", 1, 1)),
        Reason::QuotaExceeded,
        &at(4 * HOUR).to_string(),
    );
    assert_eq!(room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap().start, at(4 * HOUR));
    let words = "1 of the project's 10 node-hours that are left in the period that ends at 2027-01-18T00:00:00Z; the earliest start that fits is 2027-01-17T23:00:00Z";
    assert_refused(room.reserve("c", "nodes: {count: 1}, duration: 2h"), Reason::QuotaExceeded, words);
}

#[test]
fn usage_leaves_out_the_wait_and_outlives_its_reservation() {
    let mut room = Room::settled(2);
    room.limit(PROJECT, "nodeHours: 4");
    room.reserve("a", "nodes: {count: 2}, duration: 2h").unwrap();
    room.status("a");
    room.live(600);
    room.live(HOUR);
    room.delete_session("a");
    room.live(0);
    room.lose_session("a");
    let month = crate::plan::period_at(QuotaPeriod::Month, at(0));
    assert_eq!(usage(&room.world, month)[PROJECT].used_node_seconds, 2 * HOUR);
    assert_refused(
        room.reserve("b", "nodes: {count: 1}, duration: 3h"),
        Reason::QuotaExceeded,
        "2 of the project's 4",
    );
}

#[test]
fn a_project_that_stores_too_much_or_has_a_save_stuck_gets_no_further_nodes() {
    let mut room = Room::settled(3);
    room.reserve("a", "nodes: {count: 1}, duration: 1h, onEnd: Save").unwrap();
    room.reserve("later", &fixed("names: [node2]", 1, 1)).unwrap();
    room.live(0);
    room.advance(HOUR);
    room.decide("node1", Outcome::Pending);
    room.decide("node1", Outcome::Failing(Fault::new(Reason::BmcUnreachable, "")));
    assert_refused(room.reserve("b", "nodes: {count: 1}, duration: 1h"), Reason::SaveStuck, "stuck on node1");
    assert_eq!((room.trace("node2"), room.verdict_on("later").reason), (vec![], Reason::SaveStuck));

    room.live(0);
    room.limit(PROJECT, "storedBytes: 1Mi");
    room.edit_image(PROJECT, "mine").status.as_mut().unwrap().own_size = Some(Size(2 << 20));
    assert_refused(
        room.reserve("b", "nodes: {count: 1}, duration: 1h"),
        Reason::QuotaExceeded,
        "stores 2.0 MiB",
    );
    room.live(0);
    assert_eq!(room.holder_of("node2"), Some("later"));
}

#[test]
fn a_node_is_drained_before_it_leaves_and_handed_back_after_it_returns() {
    let mut room = Room::settled(1);
    room.edit_cluster().hooks = yaml("{beforeLeave: {command: [drain]}, afterReturn: {command: [resume]}}");
    room.reserve("a", "nodes: {count: 1}, duration: 1h").unwrap();
    assert_eq!(room.decide("node1", Outcome::Done), Step::Draining);
    let call = room
        .with_claims(|survey, _| survey.iter().find_map(|(name, node)| node_call(name, node.as_ref().ok()?)))
        .unwrap();
    assert_eq!((&call.hook.command[0][..], &call.variables[2].1[..]), ("drain", "node1"));
    room.decide("node1", Outcome::Failing(Fault::new(Reason::HookFailed, "a secret")));
    assert_eq!((room.errand("node1"), room.holder_of("node1")), (None, None));
    assert!(room.verdict_on("a").message.starts_with("node1: a hook of its cluster fails"));
    assert!(!room.trace("node1").contains(&Step::Returning));
    room.advance(HOUR);
    assert!(room.trace("node1").ends_with(&[Step::BootingDisk, Step::Returning, Step::Up]));

    room.reserve("b", "nodes: {count: 1}, duration: 1h").unwrap();
    room.step("node1");
    room.delete_session("b");
    assert_eq!(room.trace("node1"), [Step::Returning, Step::Up]);
}

#[test]
fn no_node_leaves_before_its_grant_is_announced() {
    let mut room = Room::settled(2);
    room.edit_cluster().hooks = yaml("{onGrant: {command: [grant]}, onCancel: {command: [cancel]}}");
    room.reserve("a", "nodes: {count: 2}, duration: 1h").unwrap();
    assert_eq!((room.trace("node1"), room.verdict_on("a").health), (vec![], Health::Reconciling));
    let news = announcements(&room.world, room.session("a")).next().unwrap();
    assert!(news.call.unwrap().variables.contains(&("MULTIOS_NODES", "node[1-2]".to_owned())));
    let told = serde_json::json!({"main": news.told}).to_string();
    edit(&mut room.world.sessions, &Key::new(PROJECT, "a")).metadata.annotations =
        Some([(ANNOUNCED_ANNOTATION.into(), told)].into());
    room.live(60);
    assert_eq!(
        (announcements(&room.world, room.session("a")).count(), room.holder_of("node1")),
        (0, Some("a"))
    );
    room.delete_session("a");
    room.live(0);
    let news = announcements(&room.world, room.session("a")).next().unwrap();
    assert_eq!((news.call.unwrap().hook.command, news.told), (vec!["cancel".to_owned()], None));
}

#[test]
fn best_effort_groups_come_to_rest_beside_the_last_default_partition() {
    let mut room = Room::settled(8).partitioned(2);
    room.edit_cluster().policy.min_default_partitions = 1;
    room.advance(488);
    room.apply(
        "r2",
        "nodes: {count: 1}, duration: 10m, repeat: {schedule: '0 */4 * * *', until: 2027-01-15}",
    );
    room.live(0);
    room.live(713);
    room.apply("r1", "nodes: {count: 1}, duration: 150m");
    room.live(0);
    let groups = "[{name: a, image: mine, nodes: {count: 1, wholePartitions: true}}, {name: b, image: mine, nodes: {count: 4}}]";
    room.apply("r0", &format!("groups: {groups}, duration: 140m, start: '{}', bestEffort: true", at(6000)));
    room.live(0);
    assert_eq!(crate::plan::breaches(&room.world), Vec::<String>::new());
}
