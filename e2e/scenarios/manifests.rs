use super::project::Project;
use crate::harness::{Lab, Run};

#[test]
fn the_api_server_refuses_what_could_never_work_and_marks_the_rest_as_unseen() {
    let lab = Lab::control_plane();
    let project = Project::new(&lab, "os-lab");
    let refused = [
        ("Reservation", "onEnd: Keep, image: a, nodes: {count: 1}, duration: 1h", "spec.onEnd"),
        ("Reservation", "image: a, nodes: {count: 0}, duration: 1h", "spec.nodes.count"),
        ("Reservation", "image: a, nodes: {}, duration: 1h", "either count or names"),
        ("Reservation", "image: a, nodes: {count: 1}", "either duration or end"),
        ("Reservation", "image: a, nodes: {count: 1}, duration: '90'", "spec.duration"),
        ("Reservation", "image: a, nodes: {count: 1}, end: tomorrow", "spec.end"),
        ("NodeImage", "source: {url: 'https://example.org/disk.raw'}", "needs a checksum"),
        ("NodeImage", "source: {url: 'file:///etc/shadow', checksum: 'md5:00'}", "spec.source.url"),
        ("ComputeCluster", "defaultImage: debian", "NAMESPACE/NAME"),
    ];
    for (kind, spec, words) in refused {
        let said = project.apply(kind, "bad", spec).fails();
        assert!(said.contains(words), "{spec}: {said}");
    }
    project.reserve("good", "image: a, nodes: {names: ['node[1-4]']}, duration: 1h30m");
    assert_eq!(project.get("reservation/good")["status"]["observedGeneration"], -1);
}
