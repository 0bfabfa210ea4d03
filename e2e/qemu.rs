//! The main job on real firmware and kernels, proven from the nodes' own serial output.

use crate::harness::{Lab, Run, eventually};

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
