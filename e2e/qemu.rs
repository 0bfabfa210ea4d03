//! The main job on real firmware and kernels, proven from the nodes' own serial output.

use crate::{
    harness::{Lab, Run, eventually},
    scenarios::project::Project,
};

const STUB: &str = "MultiOS: booting from the disk";
const NODES: [(&str, &str); 2] = [("node1", "BIOS"), ("node2", "UEFI")];

/// Every image that a node has booted is in its serial output, so this is the whole history.
#[track_caller]
fn assert_booted(lab: &Lab, node: (&str, &str), images: &[&str]) {
    let (name, firmware) = node;
    let serial = lab.serial(name);
    let banners: Vec<_> =
        serial.lines().filter_map(|line| Some(line.split_once("MultiOS lab image ")?.1.trim())).collect();
    let expected: Vec<_> =
        images.iter().map(|image| format!("\"{image}\" is up on {name} ({firmware})")).collect();
    assert_eq!(banners, expected);
}

fn wait_for_serial(lab: &Lab, node: &str, text: &str, times: usize) {
    eventually(&format!("{text:?} on {node}"), || match lab.serial(node).matches(text).count() {
        seen if seen >= times => Ok(()),
        seen => Err(format!("seen {seen} times")),
    });
}

#[test]
fn a_booking_boots_its_image_and_the_default_returns_even_to_a_hung_node() {
    let lab = Lab::vm(2);
    for node in NODES {
        assert_booted(&lab, node, &["default"]);
    }

    lab.apply(include_str!("../manifests/examples/image.yaml")).succeeds();
    lab.apply(include_str!("../manifests/examples/reservation.yaml")).succeeds();
    lab.multios("image upload --name my-os").arg(lab.image("demo")).succeeds();
    lab.wait_for_condition("reservation/experiment", "Running");
    for node in NODES {
        assert_booted(&lab, node, &["default", "demo"]);
        lab.ssh(node.0, "echo results >/data/work").succeeds();
    }

    // The holder's own reboot goes through the local-boot stub, and keeps the disk.
    let stubs = lab.serial("node1").matches(STUB).count();
    lab.ssh("node1", "reboot").succeeds();
    wait_for_serial(&lab, "node1", STUB, stubs + 1);
    wait_for_serial(&lab, "node1", "\"demo\" is up", 2);
    assert_eq!(eventually("ssh", || lab.ssh("node1", "cat /data/work").outcome()), "results\n");

    lab.ssh("node1", "hang").succeeds();
    wait_for_serial(&lab, "node1", "Kernel panic", 1);
    // Only the BMC's boot override brings this node to the network again.
    std::fs::write(lab.dir.join("run/node1.disk-first"), "").unwrap();
    lab.kubectl("delete reservation/experiment --wait=false").succeeds();
    for (name, _) in NODES {
        lab.wait_for_state(name, "Default");
        assert_eq!(lab.ssh(name, "ls /data").succeeds(), "lost+found\n");
    }
    assert_booted(&lab, NODES[0], &["default", "demo", "demo", "default"]);
    assert_booted(&lab, NODES[1], &["default", "demo", "default"]);

    lab.ipmitool("node2", "power soft").succeeds();
    eventually("the guest to power itself off", || {
        let status = lab.ipmitool("node2", "power status").outcome()?;
        if status.contains("is off") { Ok(()) } else { Err(status) }
    });
}

/// Reads the whole raw disk, holes aside.
fn disk_holds(lab: &Lab, node: &str, text: &str) -> bool {
    use rustix::fs::{SeekFrom, seek};
    let disk = std::fs::File::open(lab.disk(node)).unwrap();
    let mut end = 0;
    while let Ok(start) = seek(&disk, SeekFrom::Data(end)) {
        end = seek(&disk, SeekFrom::Hole(start)).unwrap();
        if String::from_utf8_lossy(&lab.read_disk(node, start, (end - start) as usize)).contains(text) {
            return true;
        }
    }
    false
}

#[test]
fn work_is_saved_at_the_end_leaves_no_trace_and_comes_back_by_rank_on_other_nodes() {
    let lab = Lab::vm(4);
    let (os, net) = (Project::new(&lab, "os-lab"), Project::new(&lab, "net-lab"));
    let work = |rank: usize| format!("what rank {rank} found out");
    os.run_saving("week1", "image: public/demo, nodes: {names: [node1, node2]}");
    for (rank, node) in ["node1", "node2"].into_iter().enumerate() {
        lab.ssh(node, &format!("echo {} >/data/work; sync", work(rank))).succeeds();
        assert!(disk_holds(&lab, node, &work(rank)));
    }

    // The same image, so that the write has every reason to leave the disk as it is.
    os.kubectl("delete reservation/week1 --wait=false").succeeds();
    net.reserve("next", "image: public/demo, nodes: {names: [node1, node2]}, duration: 1h");
    assert_eq!(os.wait_for("nodeimage/week1", "Saved")["status"]["ranks"], serde_json::json!({"count": 2}));
    os.reserve("week2", "image: week1, nodes: {names: [node4, node3]}, duration: 1h");
    net.wait_for("reservation/next", "Running");
    for node in ["node1", "node2"] {
        assert!(!disk_holds(&lab, node, "found out"), "{node} kept its last holder's bytes");
    }

    os.wait_for("reservation/week2", "Running");
    for (rank, node) in ["node4", "node3"].into_iter().enumerate() {
        assert_eq!(lab.ssh(node, "cat /data/work").succeeds().trim(), work(rank));
    }
}
