use super::project::Project;
use crate::harness::{Lab, Run};

#[test]
fn the_api_server_refuses_what_could_never_work_and_marks_the_rest_as_unseen() {
    let lab = Lab::control_plane();
    let project = Project::new(&lab, "os-lab");
    let refused = [
        ("Reservation", "onEnd: Keep, image: a, nodes: {count: 1}, duration: 1h", "spec.onEnd"),
        ("Reservation", "image: a, nodes: {count: 0}, duration: 1h", "spec.nodes.count"),
        ("Reservation", "image: a, nodes: {}, duration: 1h", "count, names or selector"),
        ("Reservation", "image: a, nodes: {count: 1}", "either duration or end"),
        ("Reservation", "image: a, nodes: {count: 1}, duration: '90'", "spec.duration"),
        ("Reservation", "image: a, nodes: {count: 1}, end: tomorrow", "spec.end"),
        ("Reservation", "image: a, nodes: {count: 1, minCount: 2}, duration: 1h", "minCount"),
        ("Reservation", "nodes: {count: 1}, duration: 1h", "image and nodes, or else groups"),
        ("Reservation", "image: a, nodes: {count: 1}, duration: 1h, priorty: 1", "priorty"),
        ("Reservation", "image: a, nodes: {count: 1}, duration: 1h, start: 01/03/2027", "spec.start"),
        ("ProjectQuota", "nodeHours: -1", "spec.nodeHours"),
        ("ProjectQuota", "storedBytes: plenty", "spec.storedBytes"),
        ("NodeImage", "source: {url: 'https://example.org/disk.raw'}", "needs a checksum"),
        ("NodeImage", "source: {url: 'file:///etc/shadow', checksum: 'md5:00'}", "spec.source.url"),
        ("ComputeCluster", "defaultImage: debian", "NAMESPACE/NAME"),
    ];
    for (kind, spec, words) in refused {
        let said = project.apply(kind, "bad", spec).fails();
        assert!(said.contains(words), "{spec}: {said}");
        let said = project.plan(kind, spec).fails();
        assert!(said.contains(words), "`multios plan` on {spec}: {said}");
    }
    for times in [
        "duration: 90m, start: 2027-03-01 20:00",
        "duration: 2d, start: '2027-03-01T20:00:00+01:00'",
        "start: '2027-03-01 20:00:00', end: 2027-03-02 8:00",
    ] {
        let spec = format!("image: a, nodes: {{count: 1}}, timeZone: Europe/Berlin, {times}");
        project.apply("Reservation", "typed", &spec).succeeds();
    }
    project.reserve("good", "image: a, nodes: {names: ['node[1-4]']}, duration: 1h30m");
    assert_eq!(project.get("reservation/good")["status"]["observedGeneration"], -1);
}
