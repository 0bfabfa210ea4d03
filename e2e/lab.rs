//! The lab itself: starting, ending, and keeping to its own.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use rustix::process::Signal;

use crate::harness::{Lab, Run, Slots, eventually};

const ONE_NODE: [&str; 4] = ["--kind", "process", "--nodes", "1"];

/// The command lines of the processes that work in `dir`, as all of a lab's do.
fn processes_in(dir: &Path) -> Vec<String> {
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let inside =
        all.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(dir)));
    inside.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[track_caller]
fn assert_gone(lab: &Lab) {
    assert_eq!(processes_in(&lab.dir), [""; 0]);
    assert!(!lab.dir.exists(), "{:?}", files_in(&lab.dir));
}

#[test]
fn two_labs_run_side_by_side() {
    let _slots = Slots::all();
    let awkward = format!("it's a \"long\" path, with 100% spaces/{}", "x".repeat(150));
    let [first, second] = ["lab", &awkward].map(Lab::unstarted);
    thread::scope(|scope| {
        for lab in [&first, &second] {
            scope.spawn(|| lab.command("up").args(ONE_NODE).succeeds());
        }
    });
    assert!(!Command::new("cat").arg("/proc/net/dev").succeeds().contains("boot0"));
    assert_eq!(first.exec("spare", "ip route get 192.0.2.1").fails().matches("unreachable").count(), 1);
    for address in ["198.18.0.1", "127.0.1.1"] {
        let login = format!("ipmitool -I lanplus -C 3 -R 1 -N 1 -H {address} -U admin -P lab power status");
        assert!(first.exec("spare", &login).fails().contains("Unable to establish"));
    }

    first.kubectl("create namespace only-here").succeeds();
    assert!(second.kubectl("get namespace only-here").fails().contains("NotFound"));
    first.ipmitool("node1", "power off").succeeds();
    assert!(first.ipmitool("node1", "power status").succeeds().contains("is off"));
    assert!(second.ipmitool("node1", "power status").succeeds().contains("is on"));
    assert!(!first.log("supervisor").contains("WARN"));

    first.exec("spare", r#"cd "$(dirname "$KUBECONFIG")"; sleep 600 >/dev/null 2>&1 &"#).succeeds();
    assert!(processes_in(&first.dir).iter().any(|process| process.contains("sleep")));
    first.command("down").succeeds();
    assert_gone(&first);
    second.wait_for_state("node1", "Default");
    eventually("the node's address", || second.exec("spare", "busybox ping -c 1 198.18.0.101").outcome());
}

#[test]
fn down_after_a_crash_removes_the_lab_and_nothing_else() {
    let lab = Lab::process(1);
    assert!(processes_in(&lab.dir).iter().any(|process| process.contains("ipmi_sim")));
    lab.signal("supervisor", Signal::KILL);
    eventually("the lab's processes to end", || processes_in(&lab.dir).pop().map_or(Ok(()), Err));
    assert!(lab.command("up").fails().contains("in use by a lab that has stopped"));
    assert!(lab.exec("spare", "true").fails().contains("no lab is running"));

    let mut stranger = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    for part in ["supervisor", "etcd", "operator", "node1"] {
        fs::write(lab.dir.join(format!("run/{part}.pid")), stranger.id().to_string()).unwrap();
    }
    let own_file = lab.dir.join("disks/backup.raw");
    fs::write(&own_file, "mine").unwrap();
    lab.command("down").succeeds();
    assert_eq!(files_in(&lab.dir), [own_file]);
    assert!(stranger.wait().unwrap().success(), "a process with a reused pid was signalled");
}

#[test]
fn down_cleans_up_after_an_up_that_was_killed_or_still_runs() {
    let _slots = Slots::one();
    for kill_first in [true, false] {
        let lab = Lab::unstarted("lab");
        let mut up = lab.command("up").args(ONE_NODE).stderr(Stdio::null()).spawn().unwrap();
        eventually("etcd", || fs::read(lab.dir.join("run/etcd.pid")).map_err(|error| error.to_string()));
        if kill_first {
            up.kill().unwrap();
        }
        lab.command("down").succeeds();
        assert!(!up.wait().unwrap().success());
        eventually("the lab's processes to end", || processes_in(&lab.dir).pop().map_or(Ok(()), Err));
        assert_gone(&lab);
    }
}

#[test]
fn an_up_that_fails_names_the_cause_and_leaves_nothing() {
    let lab = Lab::unstarted("new/lab");
    let broken = lab.scratch().join("etcd");
    Command::new("sh")
        .args(["-c", r#"printf '#!/bin/sh\necho out of space; exit 3' >"$0""#])
        .arg(&broken)
        .succeeds();
    fs::set_permissions(&broken, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", lab.scratch().display());
    let error = lab.command("up").args(ONE_NODE).env("PATH", path).fails();
    assert!(error.contains("etcd ended") && error.contains("out of space"), "{error}");
    assert_gone(&lab);
    assert!(!lab.scratch().join("new").exists());
}

#[test]
fn a_missing_program_is_named_with_its_package() {
    let lab = Lab::unstarted("lab");
    let error = lab.command("up").env("PATH", lab.scratch()).fails();
    assert!(error.contains("ipmi_sim, from the package openipmi") && error.contains("make setup"), "{error}");
    assert_gone(&lab);
}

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
