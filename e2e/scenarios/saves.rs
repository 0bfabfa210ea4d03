use std::{fs, process::Command};

use serde_json::json;

use super::project::{Project, assert_disk, assert_restored, assert_same, disk, epoch, work};
use crate::harness::{Lab, Run, condition};

#[test]
fn saved_disks_come_back_by_rank_on_other_nodes_and_outlive_their_base() {
    let lab = Lab::process(3);
    let project = Project::new(&lab, "os-lab");
    let base = disk("base");
    project.upload("base", &base).succeeds();
    project.run_saving("work", "image: base, nodes: {names: [node1, node2]}, saveAs: base");
    let first = work(&lab, "node1", &base, 5000, "the work of rank 0");
    let second = work(&lab, "node2", &base, 9 << 20, "the work of rank 1, past the image's end");

    // The name is taken, and when the deletion returns, the save has another.
    project.kubectl("delete reservation/work").succeeds();
    let saved = project
        .kubectl("get nodeimages -l multios.dev/save-of -o jsonpath={.items[0].metadata.name}")
        .succeeds();
    assert!(saved.starts_with("base-20"), "{saved}");
    let status = project.wait_for(&format!("nodeimage/{saved}"), "Saved")["status"].clone();
    assert_eq!(status["ranks"], json!({"count": 2}));
    assert!(status["ownSize"].as_u64().unwrap() < 64 << 10, "{status}");
    let shown = project.multios(&format!("image show {saved}")).succeeds();
    assert!(shown.contains("parent:      base\n") && shown.contains("every shutdown was clean"), "{shown}");
    assert_restored(&lab, "node1");
    assert_restored(&lab, "node2");

    project.kubectl("delete nodeimage/base").succeeds();
    project.run_saving("again", &format!("image: {saved}, nodes: {{names: [node3, node1, node2]}}"));
    assert_disk(&lab, "node3", &first);
    assert_disk(&lab, "node1", &second);
    assert_disk(&lab, "node2", &base);

    // A snapshot of a snapshot, taken while the booking goes on.
    let third = work(&lab, "node2", &base, 1 << 20, "the work of rank 2");
    project.apply("NodeImage", "midway", "source: {snapshot: {session: again}}").succeeds();
    assert_eq!(project.wait_for("nodeimage/midway", "Saved")["status"]["ranks"], json!({"count": 3}));
    project.wait_for("reservation/again", "Running");
    assert_disk(&lab, "node2", &third);
    assert_same(&project.download("midway"), &first);
    assert_same(&project.download("midway --rank 2"), &third);
    assert!(project.multios("image download midway --rank 3 -o -").fails().contains("the last is 2"));

    let qcow2 = lab.scratch().join("rank1.qcow2");
    project.multios("image download midway --rank 1").arg("--output").arg(&qcow2).succeeds();
    Command::new("qemu-img")
        .args(["compare", "-U", "-f", "qcow2", "-F", "raw"])
        .arg(qcow2)
        .arg(lab.disk("node1"))
        .succeeds();

    let other = Project::new(&lab, "net-lab");
    assert!(other.multios("image download os-lab/midway -o -").fails().contains("that this project may use"));
    other
        .apply(
            "NodeImage",
            "stolen",
            &format!("source: {{stored: {{digest: {}}}}}", status["stored"]["digest"]),
        )
        .succeeds();
    other.expect_stall("nodeimage/stolen", "ImageNotFound", "net-lab/stolen");
    project.multios("image share midway net-lab").succeeds();
    assert_same(&other.download("os-lab/midway --rank 1"), &second);

    // Its marks keep a snapshot from being taken again when its status is lost.
    let before = epoch(&lab, "node1");
    project
        .kubectl(r#"patch nodeimage/midway --subresource=status --type=merge -p {"status":null}"#)
        .succeeds();
    project.wait_for("nodeimage/midway", "Saved");
    assert_eq!(epoch(&lab, "node1"), before);

    project.kubectl("delete nodeimage/midway").succeeds();
    assert!(!project.multios("image list").succeeds().contains("midway"));
    project.multios("image recover midway").succeeds();
    assert_same(&project.download("midway --rank 2"), &third);
    assert!(project.multios("image recover never").fails().contains("no image os-lab/never"));
}

#[test]
fn a_save_finishes_although_its_namespace_is_gone_and_the_roles_crash() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    let base = disk("base");
    project.upload("base", &base).succeeds();
    project.run_saving("work", "image: base, nodes: {count: 1}");
    let worked = work(&lab, "node1", &base, 5000, "results");
    lab.kubectl("delete namespace os-lab --wait=false").succeeds();
    lab.wait_for("nodeassignment/node1", |record| record["spec"]["owed"].is_object());
    lab.crash("images");
    lab.crash("operator");
    lab.kubectl("wait --for=delete --timeout=5m namespace/os-lab").succeeds();
    assert_restored(&lab, "node1");

    let project = Project::new(&lab, "os-lab");
    assert!(project.upload("work", &base).fails().contains("multios image recover work"));
    project.kubectl("delete nodeimage/work").succeeds();
    project.multios("image recover work").succeeds();
    assert_same(&project.download("work"), &worked);
}

#[test]
fn an_adopted_node_is_left_running_and_saved_before_it_is_overwritten() {
    let lab = Lab::process(1);
    let found = work(&lab, "node1", &fs::read(lab.image("default")).unwrap(), 100 << 20, "the admin's own");
    let running = lab.pid("node1");
    lab.kubectl("delete nodeassignment/node1").succeeds();
    lab.wait_for_state("node1", "NotAdopted");
    lab.multios("node adopt node1").succeeds();
    lab.wait_for_state("node1", "Default");
    assert_eq!(lab.pid("node1"), running);

    let project = Project::new(&lab, "os-lab");
    project.reserve("work", "image: public/demo, nodes: {count: 1}, duration: 1h");
    project.wait_for("reservation/work", "Running");
    assert_disk(&lab, "node1", &fs::read(lab.image("demo")).unwrap());
    lab.wait_for_condition("nodeimage/adopted-node1 -n multios-system", "Ready");
    let status = lab.get("nodeimage/adopted-node1 -n multios-system")["status"].clone();
    assert!(status["ownSize"].as_u64().unwrap() < 64 << 10, "it is no patch on the default: {status}");
    let file = lab.scratch().join("adopted.raw");
    lab.multios("image download adopted-node1 -n multios-system -o").arg(&file).succeeds();
    assert_same(&fs::read(file).unwrap(), &found);
}

#[test]
fn a_dead_node_holds_up_no_other_rank_and_is_saved_when_it_is_back() {
    let lab = Lab::process(2);
    let project = Project::new(&lab, "os-lab");
    let base = disk("base");
    project.upload("base", &base).succeeds();
    project.run_saving("work", "image: base, nodes: {count: 2}");
    let first = work(&lab, "node1", &base, 5000, "the work of rank 0");
    let second = work(&lab, "node2", &base, 5000, "the work of rank 1");
    let set_password = |password: &str| {
        let patch = json!({"stringData": {"password": password}}).to_string();
        lab.kubectl("patch secret node2-bmc -n multios-system -p").arg(patch).succeeds();
    };
    set_password("wrong");
    project.kubectl("delete reservation/work --wait=false").succeeds();
    assert_restored(&lab, "node1");
    project.expect_stall("reservation/work", "BmcLoginRefused", "kept until they are saved");
    let partial = project.wait_for("nodeimage/work", "Saved");
    assert!(condition(&partial, "Ready")["message"].as_str().unwrap().contains("stale ranks: 1"));
    assert_same(&project.download("work --rank 1"), &base);
    assert_disk(&lab, "node2", &second);

    set_password("lab");
    assert_restored(&lab, "node2");
    let whole = project.kubectl("get nodeimages -o jsonpath={.items[2].metadata.name}").succeeds();
    project.wait_for(&format!("nodeimage/{whole}"), "Saved");
    assert_same(&project.download(&format!("{whole} --rank 0")), &first);
    assert_same(&project.download(&format!("{whole} --rank 1")), &second);
}
