use super::project::{Project, assert_disk, assert_restored, disk, epoch};
use crate::harness::{Lab, Run};

#[test]
fn a_changeover_survives_a_crash_of_each_role_and_a_running_node_is_not_disturbed() {
    let lab = Lab::process(2);
    let project = Project::new(&lab, "os-lab");
    let image = disk("image");
    project.upload("mine", &image).succeeds();
    project.reserve("work", "image: mine, nodes: {count: 2}, duration: 1h");
    lab.wait_for("nodeassignment/node1", |record| record["spec"]["holder"].is_object());
    for role in ["images", "boot", "operator"] {
        lab.crash(role);
    }
    project.wait_for("reservation/work", "Running");
    assert_disk(&lab, "node1", &image);
    assert_disk(&lab, "node2", &image);

    // A backup without status: the roles must rebuild it from the specs and the store.
    let before = (epoch(&lab, "node1"), lab.pid("node1"));
    lab.crash("images");
    lab.crash("operator");
    for object in ["nodeassignment/node1", "nodeimage/mine", "session/work", "reservation/work"] {
        project
            .kubectl(&format!(r#"patch {object} --subresource=status --type=merge -p {{"status":null}}"#))
            .succeeds();
    }
    project.wait_for("nodeimage/mine", "Imported");
    project.wait_for("reservation/work", "Running");
    assert_eq!((epoch(&lab, "node1"), lab.pid("node1")), before);

    project.kubectl("delete reservation/work").succeeds();
    assert_restored(&lab, "node1");
}
