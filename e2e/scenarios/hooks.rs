use std::fs;

use serde_json::{Value, json};

use super::project::{Project, assert_disk, disk, epoch};
use crate::harness::{Lab, Run, eventually};

fn patch_cluster(lab: &Lab, spec: Value) {
    lab.kubectl("patch computecluster/main --type=merge -p")
        .arg(json!({"spec": spec}).to_string())
        .succeeds();
}

#[test]
fn hooks_surround_a_booking_and_a_new_default_image_reaches_one_node_at_a_time() {
    let lab = Lab::process(2);
    let project = Project::new(&lab, "os-lab");
    let (log, busy) = (lab.scratch().join("hooks.log"), lab.scratch().join("busy"));
    let script = r#"[ "$MULTIOS_EVENT" != beforeLeave ] || [ ! -e "$2" ] || { echo a job still runs >&2; exit 1; }
        echo "$MULTIOS_EVENT $MULTIOS_NODES" >>"$1""#;
    let hook = json!({"command": ["sh", "-c", script, "hook", log, busy]});
    patch_cluster(
        &lab,
        json!({"hooks": {"onGrant": hook, "onCancel": hook, "beforeLeave": hook, "afterReturn": hook}}),
    );
    let events = |count: usize| {
        let lines = eventually("the hooks", || {
            let text = fs::read_to_string(&log).unwrap_or_default();
            if text.lines().count() >= count { Ok(text) } else { Err(text) }
        });
        fs::remove_file(&log).unwrap();
        lines.lines().map(str::to_owned).collect::<Vec<_>>()
    };

    fs::write(&busy, "").unwrap();
    let before = epoch(&lab, "node1");
    project.reserve("work", "image: public/demo, nodes: {names: [node1]}, duration: 1h");
    project.expect_stall("reservation/work", "HookFailed", "a hook of its cluster fails");
    lab.wait_for("computenode/node1", |node| node["status"].to_string().contains("a job still runs"));
    assert_eq!(epoch(&lab, "node1"), before, "the node was reset under a running job");
    fs::remove_file(&busy).unwrap();
    project.wait_for("reservation/work", "Running");
    project.kubectl("delete reservation/work").succeeds();
    assert_eq!(events(4), ["onGrant node1", "beforeLeave node1", "onCancel node1", "afterReturn node1"]);

    let next = disk("next");
    project.upload("next", &next).succeeds();
    patch_cluster(&lab, json!({"defaultImage": "os-lab/next"}));
    assert_eq!(
        events(4),
        ["beforeLeave node1", "afterReturn node1", "beforeLeave node2", "afterReturn node2"]
    );
    assert_disk(&lab, "node1", &next);
    assert_disk(&lab, "node2", &next);
}
