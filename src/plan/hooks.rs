//! Which of the admin's hooks are due, and what they are told.

use std::collections::BTreeMap;

use kube::ResourceExt;

use super::{Node, World};
use crate::{
    api::{Announcement, ComputeCluster, Hook, Key, Session, Step},
    model::{Fault, Name, NodeName, Reason},
};

/// One run of a hook. Equal calls are the same run.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub hook: Hook,
    pub variables: Vec<(&'static str, String)>,
}

fn call(
    hook: &Hook,
    event: &str,
    cluster: &ComputeCluster,
    more: impl IntoIterator<Item = (&'static str, String)>,
) -> Call {
    let common = [("MULTIOS_EVENT", event.to_owned()), ("MULTIOS_CLUSTER", cluster.name_any())];
    Call { hook: hook.clone(), variables: common.into_iter().chain(more).collect() }
}

/// The hook that the node's step waits for.
pub fn node_call(name: &NodeName, node: &Node) -> Option<Call> {
    let (hooks, record) = (&node.cluster.spec.hooks, &node.record.spec);
    let (event, hook) = match record.step {
        Step::Draining => ("beforeLeave", hooks.before_leave.as_ref()?),
        Step::Returning => ("afterReturn", hooks.after_return.as_ref()?),
        _ => return None,
    };
    Some(call(hook, event, node.cluster, [("MULTIOS_NODES", name.to_string())]))
}

/// What one cluster has still to be told of a Session.
pub struct News {
    pub cluster: Name,
    /// Nothing, if the cluster has no hook for this event.
    pub call: Option<Call>,
    /// What the cluster knows once the call has succeeded.
    pub told: Option<Announcement>,
}

pub fn announcements<'a>(world: &'a World, session: &'a Session) -> impl Iterator<Item = News> {
    let with_hooks = world
        .clusters
        .values()
        .filter(|cluster| cluster.spec.hooks.on_grant.is_some() || cluster.spec.hooks.on_cancel.is_some());
    with_hooks.filter_map(move |cluster| {
        let (name, hooks): (Name, _) = (cluster.name_any().parse().ok()?, &cluster.spec.hooks);
        let (known, truth) = (session.announced().remove(&name), announcement(world, session, &name));
        let (event, hook, subject) = match (&known, &truth) {
            (_, Some(truth)) if known.as_ref() != Some(truth) => ("onGrant", &hooks.on_grant, truth),
            (Some(known), None) if world.now < known.end => ("onCancel", &hooks.on_cancel, known),
            _ => return None,
        };
        let key = Key::of(&session.metadata);
        let variables = [
            ("MULTIOS_PROJECT", key.namespace),
            ("MULTIOS_SESSION", key.name),
            ("MULTIOS_NODES", subject.nodes.to_string()),
            ("MULTIOS_LEAVE", subject.leave.to_string()),
            ("MULTIOS_START", subject.start.to_string()),
            ("MULTIOS_END", subject.end.to_string()),
        ];
        let call = hook.as_ref().map(|hook| call(hook, event, cluster, variables));
        Some(News { cluster: name, call, told: truth })
    })
}

fn announcement(world: &World, session: &Session, cluster: &Name) -> Option<Announcement> {
    let is_member = |node: &&NodeName| {
        world.nodes.get(&Key::global(node)).is_some_and(|node| node.spec.cluster == *cluster)
    };
    let nodes = session.spec.present().map(|seat| seat.node).filter(is_member).cloned().collect();
    let (start, end) = (session.spec.start, session.spec.end);
    Some(Announcement { nodes, leave: world.prepare_at(session), start, end })
        .filter(|announcement| !announcement.nodes.is_empty() && !session.is_over(world.now))
}

/// No node leaves for a Session that its cluster has not been told of.
pub fn check_announced(session: &Session, node: &Node) -> Result<(), Fault> {
    let is_told = |told: BTreeMap<Name, Announcement>| {
        let name = node.machine.name_any().parse();
        told.get(&node.machine.spec.cluster)
            .zip(name.ok())
            .is_some_and(|(told, name)| told.nodes.contains(&name))
    };
    if node.cluster.spec.hooks.on_grant.is_some() && !is_told(session.announced()) {
        return Err(Fault::new(Reason::AwaitingHook, "the cluster's onGrant hook has not succeeded yet"));
    }
    Ok(())
}
