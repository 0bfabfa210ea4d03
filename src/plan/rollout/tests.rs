use kube::ResourceExt;

use crate::{
    api::{HALTED_ANNOTATION, Key, ReadinessProbe, Step, Verdict},
    model::Reason,
    plan::{
        Outcome,
        fixtures::{GIB, Room, edit},
        halt_due, summarize_cluster,
    },
};

const NODES: [&str; 4] = ["node1", "node2", "node3", "node4"];

fn set_default(room: &mut Room, image: &str) {
    room.import("public", image, GIB);
    room.edit_image("public", image).spec.readiness_probe = Some(ReadinessProbe { tcp_port: 22 });
    room.edit_cluster().default_image = format!("public/{image}").parse().unwrap();
}

/// Decides once for each node, and returns those that are out of service then.
fn out_of_service(room: &mut Room) -> Vec<&'static str> {
    NODES.into_iter().filter(|node| room.decide(node, Outcome::Pending) != Step::Up).collect()
}

fn verdict(room: &Room) -> Verdict {
    room.with_claims(|_, claims| {
        summarize_cluster(&room.world, claims, &room.world.clusters[&Key::global("main")]).1
    })
}

#[test]
fn a_new_default_goes_to_a_few_idle_nodes_at_a_time_through_the_hooks() {
    let mut room = Room::settled(4);
    room.reserve("a", "nodes: {names: [node1]}, duration: 1h").unwrap();
    room.settle();
    room.edit_cluster().policy.max_unavailable = 2;
    room.edit_cluster().hooks = crate::plan::fixtures::yaml("{beforeLeave: {command: [drain]}}");
    set_default(&mut room, "next");
    assert_eq!(out_of_service(&mut room), ["node2", "node3"]);
    assert_eq!((room.record("node2").step, verdict(&room).reason), (Step::Draining, Reason::RollingOut));
    room.trace("node3");
    assert_eq!(out_of_service(&mut room), ["node2", "node4"]);
    room.settle();
    assert_eq!(NODES.map(|node| room.image_of(node).unwrap()), ["mine", "next", "next", "next"]);
    assert_eq!(verdict(&room).reason, Reason::Available);
}

#[test]
fn it_stops_at_the_first_failed_probe_and_a_revert_rolls_it_back() {
    let mut room = Room::settled(4);
    room.reserve("a", "nodes: {names: [node4]}, duration: 10m").unwrap();
    room.settle();
    set_default(&mut room, "broken");
    room.run_until("node1", Step::BootingDisk);
    room.advance(900);
    room.decide("node1", Outcome::Probing);
    assert!(verdict(&room).message.starts_with("public/broken failed its probe on node1"));
    room.trace("node4");
    assert_eq!((out_of_service(&mut room), room.image_of("node4")), (vec!["node1"], Some("default")));

    // The mark keeps it halted when the node that failed is booked.
    let image =
        room.with_claims(|_, claims| halt_due(claims, &room.world.clusters[&Key::global("main")])).unwrap();
    let mut booked = Room::settled(0);
    booked.world = room.world.clone();
    edit(&mut booked.world.clusters, &Key::global("main"))
        .annotations_mut()
        .insert(HALTED_ANNOTATION.into(), image.to_string());
    booked.reserve("b", "nodes: {names: [node1]}, duration: 1h").unwrap();
    booked.settle();
    assert_eq!((booked.image_of("node2"), verdict(&booked).reason), (Some("default"), Reason::RolloutHalted));

    set_default(&mut room, "default");
    room.settle();
    assert_eq!(NODES.map(|node| room.image_of(node).unwrap()), ["default"; 4]);
}

#[test]
fn it_leaves_the_last_default_partition_alone() {
    let mut room = Room::settled(4).partitioned(2);
    room.edit_cluster().policy.min_default_partitions = 1;
    room.reserve("a", "nodes: {names: [node3]}, duration: 1h").unwrap();
    room.settle();
    set_default(&mut room, "next");
    room.settle();
    assert_eq!(NODES.map(|node| room.image_of(node).unwrap()), ["default", "default", "mine", "next"]);
}

#[test]
fn it_also_stops_when_the_only_idle_node_fails() {
    let mut room = Room::settled(2);
    let main = Key::global("main");
    let status =
        room.with_claims(|_, claims| summarize_cluster(&room.world, claims, &room.world.clusters[&main]).0);
    edit(&mut room.world.clusters, &main).status = Some(status);
    room.reserve("a", "nodes: {names: [node2]}, duration: 10m").unwrap();
    room.settle();
    set_default(&mut room, "broken");
    room.run_until("node1", Step::BootingDisk);
    room.advance(900);
    room.decide("node1", Outcome::Probing);
    room.trace("node2");
    assert_eq!((verdict(&room).reason, room.image_of("node2")), (Reason::RolloutHalted, Some("default")));
}
