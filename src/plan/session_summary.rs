//! What the status of a Session says.

use std::collections::BTreeMap;

use super::{
    Claims, Survey, World,
    claims::{claimed_from, live_holder},
    maintenance,
};
use crate::{
    api::{Health, Key, NodeFault, Phase, Session, SessionStatus, Step, Verdict},
    model::{Fault, NodeName, Reason},
};

#[derive(Default)]
struct Tally {
    claimed: usize,
    up: Vec<NodeName>,
    is_in_snapshot: bool,
    faults: Faults,
    tree: Option<String>,
}

#[derive(Default)]
struct Faults {
    /// The first message of each kind stands for the rest, so that the status stays small.
    by_reason: BTreeMap<Reason, (Fault, Vec<NodeName>)>,
    needs_a_person: bool,
}

impl Faults {
    fn add(&mut self, node: &NodeName, fault: Fault, needs_a_person: bool) {
        self.needs_a_person |= needs_a_person;
        self.by_reason.entry(fault.reason).or_insert((fault, Vec::new())).1.push(node.clone());
    }

    fn judge(self, healthy: Verdict) -> (Vec<NodeFault>, Verdict) {
        let groups = self.by_reason.into_values();
        let faults: Vec<_> =
            groups.map(|(fault, nodes)| NodeFault { nodes: nodes.into_iter().collect(), fault }).collect();
        let verdict = faults.first().filter(|_| self.needs_a_person).map_or(healthy, |first| {
            let causes: Vec<_> =
                faults.iter().map(|group| format!("{}: {}", group.nodes, group.fault)).collect();
            Fault::new(first.fault.reason, causes.join("; ")).into()
        });
        (faults, verdict)
    }
}

pub fn summarize_session(
    world: &World,
    survey: &Survey,
    claims: &Claims,
    session: &Session,
) -> (SessionStatus, Verdict) {
    let spec = &session.spec;
    if session.is_over(world.now) {
        let (status, verdict) = summarize_end(world, survey, session);
        return (status, verdict.with_running(false));
    }
    let mut tally = tally(world, survey, claims, session);
    note_maintenance(world, session, &mut tally.faults);
    let (up, total) = (tally.up.len(), spec.present().count());
    let (phase, verdict) = match tally.claimed {
        _ if up == total => {
            (Phase::Running, Verdict::ready(Reason::Running, format!("up until {}", spec.end)))
        }
        _ if tally.is_in_snapshot => {
            (Phase::Saving, Verdict::ready(Reason::Saving, "the nodes are down for a snapshot"))
        }
        0 if world.now < spec.start => {
            (Phase::Scheduled, Verdict::ready(Reason::Scheduled, format!("starts at {}", spec.start)))
        }
        _ => {
            let overdue = spec.expected_ready_at.filter(|&ready| ready < world.now);
            let late = overdue.map(|ready| format!("; all were expected at {ready}")).unwrap_or_default();
            (
                Phase::Preparing,
                Verdict::ready(Reason::Preparing, format!("{up} of {total} nodes are up{late}")),
            )
        }
    };
    let (faults, verdict) = tally.faults.judge(verdict);
    let tree = world.trees.iter().find(|(key, _)| Some(&key.name) == tally.tree.as_ref());
    let status = SessionStatus {
        standing: Default::default(),
        saved_as: None,
        phase: Some(phase),
        up: (up > 0).then(|| tally.up.into_iter().collect()),
        percent_written: tree.and_then(|(_, tree)| tree.status.as_ref()?.percent_written),
        faults,
    };
    (status, verdict.with_running(phase == Phase::Running))
}

fn summarize_end(world: &World, survey: &Survey, session: &Session) -> (SessionStatus, Verdict) {
    let (mut unsaved, mut faults) = (0, Faults::default());
    for (name, record) in world.unsaved(session) {
        unsaved += 1;
        let held = survey.get(name).and_then(|node| node.as_ref().err());
        if let Some(fault) = held.or(record.fault.as_ref()) {
            faults.add(name, fault.for_holder(), held.is_some() || record.is_stuck());
        }
    }
    let saved_as = world.save_of(session).and_then(|image| Some(image.full_name()?.name));
    let (phase, healthy) = match &saved_as {
        _ if unsaved > 0 => {
            (Phase::Saving, Verdict::ready(Reason::Saving, format!("{unsaved} disks are still to be saved")))
        }
        Some(name) => {
            (Phase::Ended, Verdict::ready(Reason::Ended, format!("ended, and saved as NodeImage {name}")))
        }
        None => (Phase::Ended, Verdict::ready(Reason::Ended, "ended")),
    };
    let (faults, mut verdict) = faults.judge(healthy);
    if verdict.health == Health::Stalled {
        verdict.message += ". The disks are kept until they are saved; onEnd: Discard gives them up";
    }
    (SessionStatus { phase: Some(phase), saved_as, faults, ..Default::default() }, verdict)
}

/// The grant stands, and its owner is told.
fn note_maintenance(world: &World, session: &Session, faults: &mut Faults) {
    for (key, cluster) in world.clusters.iter() {
        let is_member = |node: &NodeName| {
            world.nodes.get(&Key::global(node)).is_some_and(|node| node.spec.cluster.as_str() == key.name)
        };
        for (work, window) in maintenance::windows(cluster).filter(|(_, window)| window.end > world.now) {
            for node in maintenance::hits((work, window), session, is_member) {
                let message =
                    format!("maintenance {} lasts from {} to {}", work.name, window.start, window.end);
                faults.add(node, Fault::new(Reason::Maintenance, message), true);
            }
        }
    }
}

fn tally(world: &World, survey: &Survey, claims: &Claims, session: &Session) -> Tally {
    let id = session.id();
    let mut tally = Tally::default();
    for seat in session.spec.present() {
        let name = seat.node;
        let record = world.records.get(&Key::global(name)).map(|record| &record.spec);
        let ours = record.filter(|record| {
            record.holder.as_ref().is_some_and(|holder| (holder.id, holder.rank) == (id, seat.rank))
        });
        if let Some(record) = ours {
            tally.claimed += 1;
            tally.is_in_snapshot |= record.due_saves().any(|save| save.session == Some(id));
            if record.step == Step::Up {
                tally.up.push(name.clone());
                if let Some(Err(offline)) =
                    survey.get(name).and_then(|node| Some(node.as_ref().ok()?.check_online()))
                {
                    tally.faults.add(name, offline, false);
                }
                continue;
            }
            if record.step == Step::Writing {
                tally.tree = record.tree_name();
            }
        }
        let obstacle = match survey.get(name) {
            None => Some(Fault::new(Reason::NotEnoughNodes, "there is no such ComputeNode")),
            Some(Err(fault)) => Some(fault.clone()),
            Some(Ok(node))
                if node.record.spec.is_stuck() && (ours.is_some() || !is_probe(&node.record.spec.fault)) =>
            {
                node.record.spec.fault.as_ref().map(Fault::for_holder)
            }
            Some(Ok(_)) if ours.is_some() => None,
            Some(Ok(node)) => {
                // What passes by itself is worth a word only once the node is due.
                let is_due = claimed_from(world, session, seat) <= world.now;
                let lasts = |fault: &Fault| is_due || Verdict::from(fault.clone()).health == Health::Stalled;
                claims.claim(session, seat, node).err().filter(lasts).or_else(|| {
                    let other = live_holder(world, name, &node.record.spec)
                        .filter(|other| other.end > seat.window.start)?;
                    Some(Fault::new(
                        Reason::NodesBusy,
                        format!("another Session holds it until {}", other.end),
                    ))
                })
            }
        };
        let needs_a_person = obstacle.is_some();
        if let Some(fault) = obstacle.or_else(|| ours?.fault.as_ref().map(Fault::for_holder)) {
            tally.faults.add(name, fault, needs_a_person);
        }
    }
    tally
}

/// A failed probe is the fault of the image that runs now, and no concern of the next holder.
fn is_probe(fault: &Option<Fault>) -> bool {
    fault.as_ref().is_some_and(|fault| fault.reason == Reason::ProbeFailed)
}
