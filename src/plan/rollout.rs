//! How a new default image reaches the idle nodes: a few at a time, and no further than the first that fails.

use std::collections::{HashMap, HashSet};

use kube::ResourceExt;

use super::{
    Node, World,
    calendar::{Calendar, Layer},
    default_rule::spared,
    disks::check_suits,
    floor::{Floor, Hall},
};
use crate::{
    api::{Deployment, DiskState, HALTED_ANNOTATION, Step},
    model::{Digest, Fault, NodeName, NodeSet, Reason, Window},
};

#[derive(Default)]
pub struct Rollout<'a> {
    pub outdated: NodeSet,
    /// The nodes on which the new image has failed its probe.
    pub failed: NodeSet,
    /// The new image, while it is not to spread.
    pub halted: Option<Digest>,
    /// What nodes that come back from a booking get meanwhile.
    last_good: Option<Deployment>,
    due: HashSet<&'a NodeName>,
}

/// By cluster.
pub struct Rollouts<'a>(HashMap<String, Rollout<'a>>);

impl<'a> Rollouts<'a> {
    pub fn of(world: &'a World, floor: &'a Floor<'a>) -> Self {
        let mut calendar = None;
        let rollouts = floor
            .halls
            .iter()
            .filter_map(|hall| Some((hall.cluster.name_any(), rollout(world, floor, hall, &mut calendar)?)));
        Self(rollouts.collect())
    }

    pub fn get(&self, cluster: &str) -> Option<&Rollout<'a>> {
        self.0.get(cluster)
    }

    /// What a node that nobody holds should run.
    pub fn image_for(&self, world: &World, name: &NodeName, node: &Node) -> Result<Deployment, Fault> {
        let (record, rollout) = (&node.record.spec, self.get(node.machine.spec.cluster.as_str()));
        let is_installed = record.holder.is_none() && record.disk == DiskState::Written;
        let image =
            match (&record.image, rollout.and_then(|rollout| rollout.halted.and(rollout.last_good.as_ref())))
            {
                (Some(installed), _)
                    if is_installed && !rollout.is_some_and(|rollout| rollout.due.contains(name)) =>
                {
                    return Ok(installed.clone());
                }
                (_, Some(last_good)) => last_good.clone(),
                _ => world.default_image(node.cluster)?,
            };
        check_suits(&image, node).map(|()| image)
    }
}

fn rollout<'a>(
    world: &'a World,
    floor: &'a Floor<'a>,
    hall: &Hall<'a>,
    calendar: &mut Option<Calendar<'a>>,
) -> Option<Rollout<'a>> {
    let new = world.default_image(hall.cluster).ok()?;
    let idle =
        hall.nodes.clone().filter_map(|number| Some((number, floor.slots[number].node.as_ref().ok()?)));
    let idle: Vec<_> = idle.filter(|(_, node)| node.record.spec.holder.is_none()).collect();
    let installed = |node: &Node<'a>| {
        node.record.spec.image.as_ref().filter(|_| node.record.spec.disk == DiskState::Written)
    };
    let is_outdated = |node: &Node<'a>| {
        installed(node).is_some_and(|image| image.stored.digest != new.stored.digest)
            && check_suits(&new, node).is_ok()
    };
    let names = |test: &dyn Fn(&Node<'a>) -> bool| -> NodeSet {
        idle.iter()
            .filter(|(_, node)| test(node))
            .map(|&(number, _)| floor.slots[number].name.clone())
            .collect()
    };
    let has_failed = |node: &Node<'a>| {
        installed(node).is_some_and(|image| image.stored.digest == new.stored.digest)
            && node.record.spec.fault.as_ref().is_some_and(|fault| fault.reason == Reason::ProbeFailed)
    };
    let mut rollout =
        Rollout { outdated: names(&is_outdated), failed: names(&has_failed), ..Default::default() };
    let is_up = |node: &Node| node.record.spec.step == Step::Up;
    let earlier = hall.cluster.status.as_ref().and_then(|status| status.proven_image.as_ref());
    let earlier = earlier
        .and_then(|name| world.shared_image(name).ok())
        .filter(|old| old.stored.digest != new.stored.digest);
    let is_marked = hall.cluster.annotations().get(HALTED_ANNOTATION) == Some(&new.stored.digest.to_string());
    if (is_marked || !rollout.failed.is_empty()) && (earlier.is_some() || !rollout.outdated.is_empty()) {
        let running = idle
            .iter()
            .filter(|(_, node)| is_outdated(node) && is_up(node))
            .find_map(|(_, node)| installed(node));
        return Some(Rollout {
            halted: Some(new.stored.digest),
            last_good: running.cloned().or(earlier),
            ..rollout
        });
    }
    if rollout.outdated.is_empty() {
        return None;
    }
    let most = hall.cluster.spec.policy.max_unavailable as usize;
    let mut budget = most.saturating_sub(idle.iter().filter(|(_, node)| !is_up(node)).count());
    for &(number, node) in idle.iter().filter(|(_, node)| is_outdated(node) && most > 0) {
        // One that is out of service already costs nothing, which is how a revert mends the node that failed.
        if is_up(node) {
            if budget == 0 {
                continue;
            }
            let calendar = calendar.get_or_insert_with(|| Calendar::of(world, floor));
            let (own, changeover) = (floor.set([number]), floor.slots[number].changeover);
            let away = Window { start: world.now, end: changeover.after(world.now) };
            if calendar.taken(Layer::Guarded, away).contains(number)
                || spared(floor, calendar, away, &own, &own).contains(number)
            {
                continue;
            }
            calendar.take_away(own, world.now);
            budget -= 1;
        }
        rollout.due.insert(floor.slots[number].name);
    }
    Some(rollout)
}

#[cfg(test)]
mod tests;
