use std::{fs, process::Command};

use jiff::{RoundMode, Timestamp, TimestampRound, ToSpan, Unit};
use serde_json::{Value, json};

use super::project::{Project, assert_disk, assert_restored, disk, epoch, work};
use crate::harness::{Lab, Run, eventually};

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn two_projects_take_turns_on_the_same_nodes_and_each_resumes_its_own_disks() {
    let lab = Lab::process(2);
    let projects = ["os-lab", "net-lab"].map(|name| Project::new(&lab, name));
    let mut disks = ["os", "net"].map(|seed| [disk(seed), disk(seed)]);
    for (project, disks) in projects.iter().zip(&disks) {
        project.upload("base", &disks[0]).succeeds();
    }
    let whole_minute = TimestampRound::new().smallest(Unit::Minute).mode(RoundMode::Ceil);
    let first = (Timestamp::now() + 5.seconds()).round(whole_minute).unwrap();
    let start_of = |turn: usize| first + (turn as i64).minutes();
    for (project, minutes) in projects.iter().zip([[0, 2], [1, 3]]) {
        let [a, b] = minutes.map(|turn| start_of(turn).strftime("%-M").to_string());
        let repeat = format!("schedule: '{a},{b} * * * *', until: '{}', resume: true, keep: 1", start_of(4));
        let spec = format!("image: base, nodes: {{count: 2}}, duration: 1m, repeat: {{{repeat}}}");
        project.apply("Reservation", "turns", &spec).succeeds();
    }
    let name_of = |turn| format!("turns-{}", start_of(turn).strftime("%Y%m%d-%H%M"));
    for turn in 0..4 {
        let (project, disks) = (&projects[turn % 2], &mut disks[turn % 2]);
        let session = project.wait_for(&format!("session/{}", name_of(turn)), "Running");
        for (rank, disk) in disks.iter_mut().enumerate() {
            let node = session["spec"]["nodes"][rank].as_str().unwrap();
            assert_disk(&lab, node, disk);
            *disk = work(&lab, node, disk, (4 + turn) << 20, &format!("turn {turn}, rank {rank}"));
        }
    }
    eventually("the last turn to have begun", || projects[1].multios("release turns").outcome());
    for (project, last) in projects.iter().zip([2, 3]) {
        let expected = format!("nodeimage.multios.dev/base\nnodeimage.multios.dev/{}\n", name_of(last));
        eventually("only the last save to be kept", || {
            let images = project.kubectl("get nodeimages -o name").outcome()?;
            if images == expected { Ok(()) } else { Err(images) }
        });
    }
    assert_restored(&lab, "node1");
}

#[test]
fn a_booking_follows_its_edits_within_the_quota_and_its_charge_outlives_it() {
    let lab = Lab::process(3);
    let project = Project::new(&lab, "os-lab");
    let demo = fs::read(lab.image("demo")).unwrap();
    project.apply("ProjectQuota", "limits", "nodesAtOnce: 2, longestBooking: 3h").succeeds();
    project.wait_for("projectquota/limits", "Available");
    let ask = |count| format!("image: public/demo, nodes: {{count: {count}}}, duration: 1h");
    project.reserve("work", &ask(1));
    let start = time(&project.wait_for("reservation/work", "Running")["status"]["start"]);
    let first_epoch = epoch(&lab, "node1");

    project.reserve("work", &ask(3));
    project.expect_stall("reservation/work", "EditRefused", "2 nodes at once");
    project.reserve("work", &ask(2));
    lab.wait_for("session/work -n os-lab", |session| session["status"]["up"] == "node[1-2]");
    assert_disk(&lab, "node2", &demo);

    assert!(project.multios("extend work --by 5h").fails().contains("allows 3h"));
    project.multios("extend work --by 90m").succeeds();
    // What a GitOps tool does at its next sync.
    project
        .apply("Reservation", "work", &format!("onEnd: Discard, {}", ask(1)))
        .args(["--server-side", "--force-conflicts"])
        .succeeds();
    assert_restored(&lab, "node2");
    assert_eq!(time(&project.get("session/work")["spec"]["end"]), start + 150.minutes());
    assert_eq!(epoch(&lab, "node1"), first_epoch, "an edit disturbed a node that stayed");

    project.kubectl("delete reservation/work").succeeds();
    lab.kubectl("delete namespace os-lab --timeout=5m").succeeds();
    let usage = |format| lab.multios(&format!("usage -n os-lab --from 2000-01-01 -o {format}")).succeeds();
    let rows: Value = serde_json::from_str(&usage("json")).unwrap();
    assert_eq!((&rows[0]["project"], &rows[0]["sessions"]), (&json!("os-lab"), &json!(1)));
    assert!(usage("csv").lines().nth(1).unwrap().starts_with("os-lab,1,"));
    assert!(usage("table").lines().nth(1).unwrap().starts_with("os-lab "));
}

#[test]
fn an_outside_scheduler_books_nodes_and_a_second_claim_gets_nothing() {
    let lab = Lab::process(2);
    let (project, rival) = (Project::new(&lab, "os-lab"), Project::new(&lab, "net-lab"));
    project.reserve(
        "outside",
        "schedulerName: first-idle, image: public/demo, nodes: {count: 1}, duration: 1h30m",
    );
    project.wait_for("reservation/outside", "AwaitingScheduler");
    let mut scheduler = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/first-idle-scheduler"));
    let kubectl = lab.kubectl("");
    scheduler
        .env("KUBECTL", kubectl.get_program())
        .envs(kubectl.get_envs().filter_map(|(name, value)| Some((name, value?))));
    scheduler.succeeds();
    assert_eq!(scheduler.succeeds(), "", "it granted twice");
    let status = project.wait_for("reservation/outside", "Running")["status"].clone();
    assert_eq!(time(&status["end"]), time(&status["start"]) + 90.minutes());

    rival.upload("stack", &disk("stack")).succeeds();
    let window = format!("start: {}, end: {}", status["start"], status["end"]);
    rival
        .apply("Session", "grab", &format!("nodes: [node1], image: stack, onEnd: Discard, {window}"))
        .succeeds();
    rival.expect_stall("session/grab", "NodesBusy", "another Session holds it");
    assert_disk(&lab, "node1", &fs::read(lab.image("demo")).unwrap());
    rival.kubectl("delete session/grab").succeeds();
    project.kubectl("delete reservation/outside").succeeds();
    assert_restored(&lab, "node1");
}
