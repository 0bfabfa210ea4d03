use std::{fs::OpenOptions, os::unix::fs::FileExt};

use super::{
    project::{Project, assert_disk, assert_restored, disk, epoch},
    web_server,
};
use crate::harness::{Lab, Run, condition};

#[test]
fn two_projects_take_turns_and_neither_sees_the_others_bytes() {
    let lab = Lab::process(3);
    let (os, net) = (Project::new(&lab, "os-lab"), Project::new(&lab, "net-lab"));
    let (kernel, stack) = (disk("kernel"), disk("stack"));
    let idle_epoch = epoch(&lab, "node3");

    // Objects may come in any order.
    os.reserve("first", "image: kernel, nodes: {count: 2}, duration: 1h");
    os.import("kernel", &format!("{}/whole", web_server::serve(kernel.clone())), &kernel);
    os.kubectl("wait --for=condition=Running --timeout=5m reservation/first").succeeds();
    assert_eq!(os.get("session/first")["spec"]["nodes"], serde_json::json!(["node1", "node2"]));
    assert_disk(&lab, "node1", &kernel);
    assert_disk(&lab, "node2", &kernel);
    let holders_disk = OpenOptions::new().write(true).open(lab.disk("node1")).unwrap();
    holders_disk.write_all_at(b"private results", 5 << 30).unwrap();

    net.upload("stack", &stack).succeeds();
    assert!(net.kubectl("get accessrequests -o name").succeeds().is_empty());
    net.reserve("queued", "image: stack, nodes: {names: [node1]}, duration: 1h");
    let queued = net.wait_for("reservation/queued", "Scheduled");
    assert_eq!(queued["status"]["start"], os.get("reservation/first")["status"]["end"]);
    net.reserve("peek", "image: os-lab/kernel, nodes: {count: 1}, duration: 1h");
    net.expect_stall("reservation/peek", "ImageNotFound", "not shared");

    os.kubectl("delete nodeimage/kernel --wait=false").succeeds();
    os.wait_for("nodeimage/kernel", "ImageInUse");
    os.kubectl("delete reservation/first").succeeds();
    os.kubectl("wait --for=delete --timeout=5m nodeimage/kernel").succeeds();
    net.wait_for("reservation/queued", "Running");
    assert_disk(&lab, "node1", &stack);
    assert_restored(&lab, "node2");
    assert_eq!(epoch(&lab, "node3"), idle_epoch, "a node that nobody booked was reset");
}

#[test]
fn the_end_of_the_window_restores_the_default_and_a_new_apply_changes_nothing() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    let spec = "image: public/demo, nodes: {count: 1}, duration: 15s";
    let before = epoch(&lab, "node1");
    project.reserve("short", spec);
    let ended = project.wait_for("reservation/short", "Ended");
    assert_eq!(condition(&ended, "Ready")["status"], "True");
    assert_eq!(condition(&ended, "Running")["status"], "False");
    lab.wait_for("nodeassignment/node1", |record| {
        record["spec"]["holder"].is_null() && record["spec"]["step"] == "Up"
    });
    assert_restored(&lab, "node1");
    let restored = epoch(&lab, "node1");
    assert!(restored >= before + 2);

    project.kubectl("delete session/short").succeeds();
    project.reserve("short", spec);
    lab.wait_for("reservation/short -n os-lab", |reservation| reservation["status"]["nodes"].is_null());
    assert!(project.kubectl("get sessions -o name").succeeds().is_empty());
    assert_eq!(epoch(&lab, "node1"), restored);
}

#[test]
fn a_node_that_is_removed_is_first_cleared_of_its_holder() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    project.reserve("held", "image: public/demo, nodes: {count: 1}, duration: 1h");
    project.wait_for("reservation/held", "Running");
    assert!(lab.multios("node adopt node1 --erase").fails().contains("held by os-lab/held"));

    lab.kubectl("delete computenode/node1 --wait=false").succeeds();
    lab.kubectl("delete namespace os-lab --timeout=5m").succeeds();
    lab.kubectl("wait --for=delete --timeout=5m computenode/node1 nodeassignment/node1").succeeds();
    assert_disk(&lab, "node1", &std::fs::read(lab.image("default")).unwrap());
}
