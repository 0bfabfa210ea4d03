//! What the status of a ComputeCluster says.

use std::collections::BTreeMap;

use kube::ResourceExt;

use super::{Claims, World, maintenance, rollout::Rollout};
use crate::{
    api::{ComputeCluster, ComputeClusterStatus, HALTED_ANNOTATION, Key, Step, Verdict},
    model::{Digest, NodeName, Reason},
};

const LISTED_HITS: usize = 100;

pub fn summarize_cluster(
    world: &World,
    claims: &Claims,
    cluster: &ComputeCluster,
) -> (ComputeClusterStatus, Verdict) {
    let name = cluster.name_any();
    let mut by_state = BTreeMap::<_, Vec<NodeName>>::new();
    let members = || world.nodes.values().filter(|node| node.spec.cluster.as_str() == name);
    for node in members() {
        if let Some(state) = node.status.as_ref().and_then(|status| status.state) {
            by_state.entry(state).or_default().extend(node.name_any().parse());
        }
    }
    let rollout = claims.rollouts.get(&name);
    let default = world.default_image(cluster).ok().map(|image| image.stored.digest);
    let mut records = members().filter_map(|node| Some(&world.records.get(&Key::of(&node.metadata))?.spec));
    let is_proven = rollout.is_none()
        && records.any(|record| {
            record.holder.is_none()
                && record.step == Step::Up
                && record.image.as_ref().is_some_and(|image| Some(image.stored.digest) == default)
        });
    let earlier = || cluster.status.as_ref()?.proven_image.clone();
    let status = ComputeClusterStatus {
        proven_image: is_proven.then(|| cluster.spec.default_image.clone()).or_else(earlier),
        standing: Default::default(),
        node_count: members().count(),
        nodes: by_state.into_iter().map(|(state, nodes)| (state, nodes.into_iter().collect())).collect(),
        outdated: rollout.map(|rollout| rollout.outdated.clone()),
        maintenance_hits: maintenance_hits(world, cluster),
    };
    let unreadable = cluster.spec.maintenance.iter().find_map(|work| maintenance::window_of(work).err());
    let hook_fault = name.parse().ok().and_then(|name| world.hook_faults.get(&name));
    let fault = world.clock_fault.clone().or(unreadable).or(hook_fault.cloned());
    let verdict = match (fault, world.default_image(cluster), rollout) {
        (Some(fault), ..) | (_, Err(fault), _) => fault.into(),
        _ if cluster.spec.boot_network.is_none() => {
            Verdict::stalled(Reason::InvalidSpec, "it has no bootNetwork")
        }
        _ if cluster.spec.paused => Verdict::ready(Reason::Paused, "no reset or write starts"),
        (_, Ok(image), Some(Rollout { halted: Some(_), failed, .. })) => {
            let on = if failed.is_empty() { String::new() } else { format!(" on {failed}") };
            let message = format!(
                "{} failed its probe{on}: revert defaultImage, or mend the node and remove the annotation {HALTED_ANNOTATION}",
                image.name
            );
            Verdict::stalled(Reason::RolloutHalted, message)
        }
        (_, Ok(image), Some(rollout)) => Verdict::reconciling(
            Reason::RollingOut,
            format!("{} idle nodes are still to get {}", rollout.outdated.len(), image.name),
        ),
        (_, Ok(image), None) => Verdict::ready(Reason::Available, format!("idle nodes run {}", image.name)),
    };
    (status, verdict)
}

/// The mark that a cluster lacks. It keeps a rollout halted when the node that failed is booked.
pub fn halt_due(claims: &Claims, cluster: &ComputeCluster) -> Option<Digest> {
    let halted = claims.rollouts.get(&cluster.name_any())?.halted;
    halted.filter(|image| cluster.annotations().get(HALTED_ANNOTATION) != Some(&image.to_string()))
}

fn maintenance_hits(world: &World, cluster: &ComputeCluster) -> BTreeMap<String, Vec<String>> {
    let is_member = |node: &NodeName| {
        world.cluster_of(node).is_some_and(|own| own.metadata.name == cluster.metadata.name)
    };
    let hits = maintenance::windows(cluster).filter(|(_, window)| window.end > world.now).map(|work| {
        let hit = world
            .live_sessions()
            .filter(|session| maintenance::hits(work, session, is_member).next().is_some());
        (
            work.0.name.to_string(),
            hit.take(LISTED_HITS).map(|session| Key::of(&session.metadata).to_string()).collect::<Vec<_>>(),
        )
    });
    hits.filter(|(_, sessions)| !sessions.is_empty()).collect()
}
