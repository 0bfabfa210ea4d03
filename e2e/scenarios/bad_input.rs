use std::fs::File;

use super::{
    project::{Project, assert_disk, assert_restored, disk, epoch},
    web_server,
};
use crate::harness::{Lab, Run};

#[test]
fn a_bad_image_or_request_names_its_cause_and_resets_no_node() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    let before = epoch(&lab, "node1");
    let image = disk("image");
    let url = web_server::serve(image.clone());

    let imports = [
        ("wrong", "whole", &b"other"[..], "ChecksumMismatch", "the checksum is wrong"),
        ("cut", "cut", &image, "DownloadTruncated", "broke off"),
        ("short", "short", &image, "ChecksumMismatch", "the 1024 bytes"),
        ("gone", "gone", &image, "DownloadFailed", "404"),
    ];
    for (name, path, expected, reason, words) in imports {
        project.import(name, &format!("{url}/{path}"), expected);
        project.reserve(name, &format!("image: {name}, nodes: {{count: 1}}, duration: 1h"));
        project.expect_stall(&format!("nodeimage/{name}"), reason, words);
        project.expect_stall(&format!("reservation/{name}"), "ImageFailed", words);
    }
    let qcow2 = [&b"QFI\xfb\0\0\0\x03"[..], &disk("tail").repeat(8)].concat();
    assert!(project.upload("qcow", &qcow2).fails().contains("qcow2"));

    let huge = lab.scratch().join("huge.raw");
    std::fs::write(&huge, &image).unwrap();
    File::options().write(true).open(&huge).unwrap().set_len((8 << 30) + 512).unwrap();
    project.multios("image upload --name huge").arg(huge).succeeds();
    let requests = [
        ("absent", "image: absent, nodes: {count: 1}, duration: 1h", "ImageNotFound", "os-lab/absent"),
        ("many", "image: public/demo, nodes: {count: 99}, duration: 1h", "NotEnoughNodes", "asked for 99"),
        ("huge", "image: huge, nodes: {count: 1}, duration: 1h", "DiskTooSmall", "needs 8589935104 bytes"),
        (
            "typo",
            "image: public/demo, nodes: {count: 1}, duration: 1h, timeZone: Europe/Atlantis",
            "InvalidSpec",
            "Europe/Atlantis",
        ),
    ];
    for (name, spec, reason, words) in requests {
        project.reserve(name, spec);
        project.expect_stall(&format!("reservation/{name}"), reason, words);
    }
    assert_eq!(epoch(&lab, "node1"), before);

    // Mending the cause is enough, also beside a Reservation that does not parse.
    project.import("wrong", &format!("{url}/whole"), &image);
    project.wait_for("reservation/wrong", "Running");
    assert_disk(&lab, "node1", &image);
    assert!(project.upload("wrong", &disk("other")).fails().contains("waits for no upload"));
    assert!(project.apply("NodeImage", "wrong", "source: {upload: {}}").fails().contains("cannot change"));
}

#[test]
fn a_bad_bmc_names_its_cause_and_delays_only_its_own_node() {
    let lab = Lab::process(2);
    let project = Project::new(&lab, "os-lab");
    let set_password = |password: &str| {
        let patch = format!(r#"{{"stringData":{{"password":"{password}"}}}}"#);
        lab.kubectl("patch secret node1-bmc -n multios-system -p").arg(patch).succeeds();
    };
    set_password("wrong");
    lab.apply(
        "---\n{apiVersion: multios.dev/v1alpha1, kind: ComputeNode, metadata: {name: dead}, spec: {cluster: main,
          address: 198.18.0.99, bootMACAddress: '52-54-00-00-0A-0A',
          bmc: {address: '127.0.0.1:9', credentialsName: node2-bmc}}}",
    )
    .succeeds();
    project.expect_stall("computenode/dead", "NotAdopted", "multios node adopt dead");
    lab.multios("node adopt dead --erase").succeeds();
    project.expect_stall("computenode/dead", "BmcUnreachable", "127.0.0.1");

    project.reserve("both", "image: public/demo, nodes: {count: 2}, duration: 1h");
    project.expect_stall("reservation/both", "BmcLoginRefused", "node1: its BMC refuses");
    lab.wait_for_state("node2", "Booked");
    set_password(r"lab\n");
    project.wait_for("reservation/both", "Running");

    lab.kubectl("delete computenode/dead --timeout=5m").succeeds();
    project.kubectl("delete reservation/both").succeeds();
    assert_restored(&lab, "node1");
}
