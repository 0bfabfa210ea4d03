use kube::ResourceExt;

use super::*;
use crate::plan::{expired_sessions, surplus_saves};

const DAY: u64 = 24 * HOUR;

/// Each day from 10:00 to 12:00 UTC, which is 2 hours after the start.
fn daily(more: &str) -> String {
    format!("nodes: {{count: 1}}, duration: 2h, onEnd: Save, repeat: {{schedule: '0 10 * * *', {more}}}")
}

fn days(room: &mut Room) -> Vec<String> {
    room.live(0);
    room.world.live_sessions().map(|session| session.spec.start.strftime("%d").to_string()).collect()
}

#[test]
fn until_except_and_suspend_choose_the_occurrences() {
    let mut room = Room::settled(1);
    room.apply("r", &daily(""));
    assert_eq!(days(&mut room).len(), 28);
    room.apply("r", &daily("until: 2027-01-19, except: [2027-01-16, '2027-01-18 10:00']"));
    assert_eq!(days(&mut room), ["15", "17", "19"]);
    room.live(3 * HOUR);
    room.apply("r", &daily("until: 2027-01-17, suspend: true"));
    assert_eq!(days(&mut room), ["15"], "the one that runs goes on");
    room.live(HOUR);
    assert_eq!(room.status("r").1.reason, Reason::Suspended);
    room.apply("r", &daily("until: 2027-01-17"));
    assert_eq!(days(&mut room), ["16", "17"]);
}

#[test]
fn one_occurrence_that_is_refused_costs_no_other() {
    let mut room = Room::settled(1);
    room.reserve("other", &fixed("count: 1", 26, 1)).unwrap();
    room.apply("r", &daily("until: 2027-01-17"));
    let (status, verdict) = room.status("r");
    assert_eq!((status.upcoming, status.refused.len(), verdict.reason), (1, 1, Reason::NodesBusy));
    assert!(
        verdict.message.starts_with("the occurrence at 2027-01-16T10:00:00Z: node1 taken by other"),
        "{verdict:?}"
    );
}

#[test]
fn one_occurrence_is_extended_skipped_or_released_by_an_annotation() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("until: 2027-01-17"));
    room.live(0);
    room.live(3 * HOUR);
    room.annotate("r", "occurrence.multios.dev/20270115-1000", "end=2027-01-15 14:00");
    room.annotate("r", "occurrence.multios.dev/20270116-1000", " Skip");
    assert_eq!(days(&mut room), ["15", "17"]);
    assert_eq!(room.session("r-20270115-1000").spec.end, at(6 * HOUR));
    room.annotate("r", "occurrence.multios.dev/20270115-1000", "skip");
    assert_eq!(days(&mut room), ["17"]);
    room.annotate("r", "occurrence.multios.dev/20270117-1000", "later");
    assert!(room.status("r").1.message.ends_with("say skip, end=TIME or image=NAME"));
    assert_eq!(days(&mut room), ["17"]);
}

#[test]
fn a_repeat_that_cannot_work_is_refused_at_once() {
    let mut room = Room::settled(1);
    let cases = [
        ("0 * * * *", "2h", "runs into the next"),
        ("* * * * *", "1m", "at most 1000"),
        ("0 0 30 2 *", "1h", "never comes"),
    ];
    for (schedule, duration, words) in cases {
        let fields = format!("nodes: {{count: 1}}, duration: {duration}, repeat: {{schedule: '{schedule}'}}");
        assert_refused(room.reserve("r", &fields), Reason::InvalidSpec, words);
    }
}

#[test]
fn whole_days_follow_each_other_when_the_clocks_go_forward() {
    let mut room = Room::settled(1);
    room.advance(71 * DAY);
    room.apply("r", "nodes: {count: 1}, duration: 1d, timeZone: Europe/Berlin, repeat: {schedule: '0 0 * * *', until: 2027-03-29}");
    room.live(0);
    assert_eq!(room.session("r-20270327-2300").spec.window().length(), Period::from_secs(23 * HOUR));
    assert_eq!(room.status("r").0.refused, []);
}

#[test]
fn resume_waits_for_the_last_save_and_never_takes_an_older_one() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("resume: true, until: 2027-01-20"));
    room.live(2 * HOUR);
    assert_eq!(room.image_of("node1"), Some("mine"));
    room.live(2 * HOUR);
    room.publish_save("r-20270115-1000");
    room.live(22 * HOUR);
    assert_eq!(room.image_of("node1"), Some("r-20270115-1000"));

    room.live(DAY);
    let verdict = room.status("r").1;
    assert_eq!(
        (verdict.health, verdict.reason, room.holder_of("node1")),
        (Health::Reconciling, Reason::AwaitingSave, None)
    );
    let stale = SavedRanks { count: 1, stale: vec![Rank(0)], unclean: Vec::new() };
    room.publish_save("r-20270116-1000").status.as_mut().unwrap().ranks = Some(stale);
    assert!(room.status("r").1.message.contains("stale ranks: 0"));

    // An occurrence that never ran leaves the last save where it was.
    room.live(DAY);
    room.publish_save("r-20270116-1000");
    room.live(0);
    assert_eq!(
        (room.holder_of("node1"), room.image_of("node1")),
        (Some("r-20270118-1000"), Some("r-20270116-1000"))
    );

    room.live(DAY);
    room.annotate("r", "occurrence.multios.dev/20270119-1000", "image=r-20270115-1000");
    room.live(0);
    assert_eq!(
        (room.holder_of("node1"), room.image_of("node1")),
        (Some("r-20270119-1000"), Some("r-20270115-1000"))
    );
}

#[test]
fn keep_deletes_the_oldest_saves_unless_they_are_shared() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("keep: 2, until: 2027-01-18"));
    room.live(0);
    for day in 15..=18 {
        room.live(DAY);
        room.publish_save(&format!("r-202701{day}-1000"));
    }
    room.edit_image(PROJECT, "r-20270116-1000").spec.shared_with = vec!["*".into()];
    let surplus: Vec<_> = surplus_saves(&room.world).into_iter().map(ResourceExt::name_any).collect();
    assert_eq!(surplus, ["r-20270115-1000"]);
}

#[test]
fn ended_sessions_are_pruned_and_are_not_granted_again() {
    let mut room = Room::settled(1);
    room.reserve("once", "nodes: {count: 1}, duration: 1h").unwrap();
    room.live(0);
    room.live(30 * DAY);
    assert_eq!(expired_sessions(&room.world).count(), 0);
    room.live(HOUR);
    assert_eq!(expired_sessions(&room.world).count(), 1);
    room.delete_session("once");
    room.live(0);
    assert_eq!(
        (room.status("once").1.reason, room.world.sessions.len(), room.world.usage.len()),
        (Reason::Ended, 0, 1)
    );
}

fn starts(room: &mut Room) -> Vec<String> {
    room.live(0);
    let own = room.world.live_sessions().filter(|session| session.spec.series().is_some());
    own.map(|session| session.spec.start.strftime("%d %H").to_string()).collect()
}

#[test]
fn another_schedule_leaves_the_running_occurrence_alone() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("until: 2027-01-16"));
    room.live(2 * HOUR);
    room.live(HOUR + 60);
    room.apply("r", &daily("until: 2027-01-16").replace("0 10", "0 11"));
    assert_eq!(starts(&mut room), ["15 10", "16 11"]);
    assert_eq!(room.session("r-20270115-1000").spec.end, at(4 * HOUR));
    room.advance(HOUR);
    assert_eq!(starts(&mut room), ["16 11"]);
}

#[test]
fn another_schedule_that_does_not_fit_keeps_the_grants() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("until: 2027-01-16"));
    room.reserve("other", &fixed("count: 1", 28, 1)).unwrap();
    room.apply("r", &daily("until: 2027-01-16").replace("0 10", "0 11"));
    assert_eq!(starts(&mut room), ["15 10", "16 10"]);
    assert_eq!(room.status("r").1.reason, Reason::EditRefused);
    room.delete_session("other");
    room.lose_session("other");
    assert_eq!(starts(&mut room), ["15 11", "16 11"]);
}

#[test]
fn resume_finds_the_last_save_after_its_session_is_deleted() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("resume: true, until: 2027-01-17"));
    room.live(2 * HOUR);
    room.live(2 * HOUR);
    room.publish_save("r-20270115-1000");
    room.live(22 * HOUR);
    room.live(2 * HOUR);
    room.publish_save("r-20270116-1000");
    room.delete_session("r-20270116-1000");
    room.live(22 * HOUR);
    assert_eq!(room.image_of("node1"), Some("r-20270116-1000"));
}

#[test]
fn an_occurrence_that_is_called_off_before_its_start_is_no_part_of_the_series() {
    let mut room = Room::settled(1);
    room.apply("r", &daily("keep: 1, until: 2027-01-16"));
    room.live(0);
    room.live(2 * HOUR - 60);
    room.annotate("r", "occurrence.multios.dev/20270115-1000", "skip");
    room.delete_session("r-20270115-1000");
    room.live(0);
    assert_eq!(room.record("node1").owed.as_ref().unwrap().series, None);
}
