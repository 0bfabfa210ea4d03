//! The lab itself: starting, ending, and keeping to its own.

use std::fs;

use crate::harness::{Lab, Run};

#[test]
fn a_folder_in_use_is_refused_and_its_lab_runs_on() {
    let lab = Lab::control_plane();
    let refusal = lab.command("up").fails();
    assert!(refusal.contains("in use by a running lab"), "{refusal}");
    lab.crash("kube-apiserver");
    lab.wait_for_condition("crd/reservations.multios.dev", "Established");
}

#[test]
fn a_file_in_the_way_is_neither_overwritten_nor_removed() {
    let lab = Lab::unstarted("lab");
    fs::create_dir_all(lab.dir.join("disks")).unwrap();
    fs::write(lab.disk("node2"), "mine").unwrap();
    let refusal = lab.command("up").fails();
    assert!(refusal.contains("node2.raw is in the lab's way"), "{refusal}");
    assert!(lab.command("down").succeeds().contains("no lab"));
    assert_eq!(fs::read_to_string(lab.disk("node2")).unwrap(), "mine");
}
