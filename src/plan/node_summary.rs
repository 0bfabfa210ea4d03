//! What the status of a ComputeNode says.

use super::{Claims, Node, World, changeover::ATTEMPTS};
use crate::{
    api::{ComputeNodeStatus, DiskState, Health, Key, NodeAssignmentSpec, NodeState, Step, Verdict},
    model::{Fault, NodeName, Reason},
};

pub fn summarize_node(
    world: &World,
    claims: &Claims,
    name: &NodeName,
    node: &Result<Node, Fault>,
) -> (ComputeNodeStatus, Verdict) {
    let (state, mut verdict) = match node {
        Ok(node) => judge(claims, name, node),
        Err(fault) if fault.reason == Reason::NotAdopted => (NodeState::NotAdopted, fault.clone().into()),
        Err(fault) => (NodeState::Held, fault.clone().into()),
    };
    if verdict.health == Health::Stalled
        && world.nodes[&Key::global(name)].metadata.deletion_timestamp.is_some()
    {
        verdict.message +=
            &format!(". To remove it with its disk as it is, run `kubectl delete nodeassignment {name}`");
    }
    let record = world.records.get(&Key::global(name)).map(|record| &record.spec);
    let holder = record.and_then(|record| record.holder.as_ref());
    let status = ComputeNodeStatus {
        standing: Default::default(),
        state: Some(state),
        address: record.and_then(|record| record.address),
        image: record.and_then(|record| Some(record.image.as_ref()?.name.clone())),
        holder: holder.map(|holder| Key::new(&holder.project, &holder.session).to_string()),
        held_until: holder.map(|holder| holder.end),
    };
    (status, verdict)
}

fn judge(claims: &Claims, name: &NodeName, node: &Node) -> (NodeState, Verdict) {
    let record = &node.record.spec;
    let in_service = if record.holder.is_some() { NodeState::Booked } else { NodeState::Default };
    let owed = record.due_saves().next().map_or(String::new(), |save| {
        format!(
            ". Its disk is kept until it is saved as {}; `multios node adopt {name} --erase` gives that up",
            save.name
        )
    });
    match (&record.fault, claims.target(name, node).image) {
        (Some(fault), _) if record.step == Step::Quarantined => {
            let message = format!("{fault}. Once that is mended, run `multios node adopt {name}`{owed}");
            (NodeState::Quarantined, Verdict::stalled(fault.reason, message))
        }
        (Some(fault), _) if fault.reason == Reason::ProbeFailed && record.holder.is_some() => {
            (in_service, Verdict::ready(Reason::Available, format!("the holder's fault: {fault}")))
        }
        (Some(fault), _) if record.is_stuck() => {
            (NodeState::Faulty, Fault::new(fault.reason, format!("{fault}{owed}")).into())
        }
        _ if record.step == Step::Up => match node.check_online() {
            Ok(()) => (in_service, Verdict::ready(Reason::Available, "runs its image")),
            Err(fault) if record.holder.is_some() => (in_service, Verdict::ready(fault.reason, fault)),
            Err(fault) => (NodeState::Offline, Verdict::ready(fault.reason, fault)),
        },
        (_, Err(fault)) => {
            (NodeState::Held, Fault::new(fault.reason, format!("no default image: {fault}")).into())
        }
        (Some(fault), _) => {
            let message =
                format!("attempt {} of {ATTEMPTS}, after: {fault}", record.failures.saturating_add(1));
            (NodeState::Changing, Verdict::reconciling(fault.reason, message))
        }
        (None, _) => {
            (NodeState::Changing, Verdict::reconciling(Reason::Preparing, "a changeover is under way"))
        }
    }
}

/// A ComputeNode goes once no holder's data can be on it. Deleting its record overrides that.
pub fn may_be_removed(record: &NodeAssignmentSpec) -> bool {
    record.holder.is_none() && matches!(record.disk, DiskState::Unknown | DiskState::Written)
}
