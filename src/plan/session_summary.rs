//! What the status of a Session, and of its Reservation, says.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Survey, World,
    claims::{claim, live_holder},
};
use crate::{
    api::{
        Health, Key, NodeFault, Phase, Reported, ReservationSpec, ReservationStatus, SAVE_OF_LABEL, Session,
        SessionSpec, SessionStatus, Step, Verdict,
    },
    model::{Fault, NodeName, NodeSet, Rank, Reason},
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

pub fn summarize_session(world: &World, survey: &Survey, session: &Session) -> (SessionStatus, Verdict) {
    let spec = &session.spec;
    if session.is_over(world.now) {
        let (status, verdict) = summarize_end(world, survey, session);
        return (status, verdict.with_running(false));
    }
    let tally = tally(world, survey, session);
    let (up, total) = (tally.up.len(), spec.nodes.len());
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
        _ => (Phase::Preparing, Verdict::ready(Reason::Preparing, format!("{up} of {total} nodes are up"))),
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
    let id = session.id();
    let (mut unsaved, mut faults) = (0, Faults::default());
    for name in &session.spec.nodes {
        let Some(record) = world.records.get(&Key::global(name)).filter(|record| record.spec.will_save(id))
        else {
            continue;
        };
        unsaved += 1;
        let held = survey.get(name).and_then(|node| node.as_ref().err());
        if let Some(fault) = held.or(record.spec.fault.as_ref()) {
            faults.add(name, fault.for_holder(), held.is_some() || record.spec.is_stuck());
        }
    }
    let project = session.namespace().unwrap_or_default();
    let own_images =
        world.images.range(Key::new(&project, "")..).take_while(|(key, _)| key.namespace == project);
    let saves = own_images.filter(|(_, image)| image.labels().get(SAVE_OF_LABEL) == Some(&id.short()));
    let saved_as =
        saves.max_by_key(|(_, image)| image.creation_timestamp()).and_then(|(key, _)| key.name.parse().ok());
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

fn tally(world: &World, survey: &Survey, session: &Session) -> Tally {
    let id = session.id();
    let mut tally = Tally::default();
    for (rank, name) in (0..).zip(&session.spec.nodes) {
        let record = world.records.get(&Key::global(name)).map(|record| &record.spec);
        let ours = record.filter(|record| record.holder.as_ref().is_some_and(|holder| holder.id == id));
        if let Some(record) = ours {
            tally.claimed += 1;
            tally.is_in_snapshot |= record.due_saves().any(|save| save.session == Some(id));
            if record.step == Step::Up {
                tally.up.push(name.clone());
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
            Some(Ok(node)) => claim(world, session, Rank(rank), node).err().or_else(|| {
                let other =
                    live_holder(world, &node.record.spec).filter(|other| other.end > session.spec.start)?;
                Some(Fault::new(Reason::NodesBusy, format!("another Session holds it until {}", other.end)))
            }),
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

/// A granted Reservation repeats what its Session says.
pub fn summarize_grant(
    wish: &ReservationSpec,
    session: &Session,
    now: Timestamp,
) -> (ReservationStatus, Verdict) {
    let holds = |kind| session.condition(kind).is_some_and(|condition| condition.status == "True");
    let said =
        session.condition("Ready").and_then(|ready| Some((ready.reason.parse().ok()?, &ready.message)));
    let verdict = match said {
        _ if !grants(&session.spec, wish) && !session.is_over(now) => Verdict::stalled(
            Reason::EditRefused,
            "only onEnd and saveAs can change after the grant, which stands as it was: undo the edit, or book again",
        ),
        Some((reason, message)) if holds("Ready") => Verdict::ready(reason, message),
        Some((reason, message)) => Verdict {
            health: if holds("Stalled") { Health::Stalled } else { Health::Reconciling },
            ..Verdict::ready(reason, message)
        },
        None => Verdict::ready(Reason::Granted, format!("starts at {}", session.spec.start)),
    };
    let status = ReservationStatus {
        standing: Default::default(),
        phase: session.status.as_ref().and_then(|status| status.phase),
        nodes: Some(session.spec.nodes.iter().cloned().collect::<NodeSet>()),
        start: Some(session.spec.start),
        end: Some(session.spec.end),
        expected_ready_at: session.spec.expected_ready_at,
        saved_as: session.status.as_ref().and_then(|status| status.saved_as.clone()),
    };
    (status, verdict.with_running(holds("Running")))
}

fn grants(grant: &SessionSpec, wish: &ReservationSpec) -> bool {
    let has_nodes = match wish.nodes.count {
        Some(count) => grant.nodes.len() == count as usize,
        None => wish.nodes.ranked_names().eq(&grant.nodes),
    };
    let start = wish.start.unwrap_or(grant.start);
    let end = wish.end.or(wish.duration.map(|duration| duration.after(start)));
    has_nodes && start <= grant.start && end == Some(grant.end) && wish.image == grant.image
}
