//! What the status of a Reservation says: its refusals, or else what its present Sessions say.

use kube::ResourceExt;

use super::{Answer, World, retention::start_of_turn};
use crate::{
    api::{
        Health, Occurrence, Phase, RefusedOccurrence, Reported, Reservation, ReservationStatus, Session,
        Verdict,
    },
    model::{Fault, Reason},
};

const LISTED_REFUSALS: usize = 5;

pub fn summarize_reservation(
    world: &World,
    reservation: &Reservation,
    sessions: &[&Session],
    answer: &Answer,
) -> (ReservationStatus, Verdict) {
    let is_repeat = reservation.spec.repeat.is_some();
    let turn_of = |session: &Session| is_repeat.then(|| start_of_turn(session));
    let (ended, live): (Vec<&Session>, Vec<_>) =
        sessions.iter().partition(|session| session.is_over(world.now));
    let mut turns: Vec<_> = live.iter().map(|session| turn_of(session)).collect();
    turns.sort();
    turns.dedup();
    let last_end = ended.iter().map(|session| session.spec.end).max();
    let present: Vec<&Session> = match turns.first() {
        Some(&first) => live.iter().copied().filter(|session| turn_of(session) == first).collect(),
        None => ended.iter().copied().filter(|session| Some(session.spec.end) == last_end).collect(),
    };
    let saves = ended
        .iter()
        .filter_map(|session| Some((session.spec.end, session.status.as_ref()?.saved_as.as_ref()?)));
    let refused = answer.refusals.iter().filter_map(|(occurrence, fault)| {
        Some(RefusedOccurrence { start: occurrence.start()?, fault: fault.clone() })
    });
    let phases = present.iter().map(|session| session.status.as_ref().and_then(|status| status.phase));
    let status = ReservationStatus {
        standing: Default::default(),
        phase: phases.min_by_key(|phase| phase.map(|phase| phase as u8)).flatten(),
        nodes: (!present.is_empty()).then(|| {
            present.iter().flat_map(|session| session.spec.present()).map(|seat| seat.node.clone()).collect()
        }),
        start: present.iter().map(|session| session.spec.start).min(),
        end: present.iter().map(|session| session.spec.end).max(),
        expected_ready_at: present.iter().filter_map(|session| session.spec.expected_ready_at).max(),
        saved_as: saves.max().map(|(_, name)| name.clone()),
        sessions: present.iter().map(|session| session.name_any()).collect(),
        upcoming: turns.len().saturating_sub(1),
        refused: refused.take(LISTED_REFUSALS).collect(),
    };
    let is_running = !turns.is_empty() && present.iter().all(|session| holds(session, "Running"));
    // A save that is stuck matters also while a later occurrence waits or runs.
    let stuck = ended.iter().copied().filter(|session| holds(session, "Stalled"));
    let worst =
        present.iter().copied().chain(stuck).map(|session| said_by(world, session)).min_by_key(|verdict| {
            (
                verdict.health != Health::Stalled,
                verdict.health != Health::Reconciling,
                verdict.reason == Reason::Running,
            )
        });
    let verdict = match (answer.refusals.iter().next(), worst) {
        (Some((_, fault)), Some(stuck))
            if stuck.health == Health::Stalled
                && fault.reason != Reason::EditRefused
                && status.phase == Some(Phase::Saving) =>
        {
            stuck
        }
        (Some((&occurrence, fault)), _) => refusal(occurrence, fault, answer.refusals.len()),
        (None, Some(verdict)) if !turns.is_empty() || verdict.reason != Reason::Ended || !is_repeat => {
            verdict
        }
        (None, _) => idle(reservation, answer),
    };
    (status, verdict.with_running(is_running))
}

fn holds(session: &Session, kind: &str) -> bool {
    session.condition(kind).is_some_and(|condition| condition.status == "True")
}

fn said_by(world: &World, session: &Session) -> Verdict {
    let is_current = |generation| generation == session.metadata.generation;
    let said = session
        .condition("Ready")
        .filter(|ready| is_current(ready.observed_generation) || holds(session, "Running"));
    let Some((reason, message)) = said.and_then(|ready| Some((ready.reason.parse().ok()?, &ready.message)))
    else {
        return match (session.is_over(world.now), world.unsaved(session).next()) {
            (false, _) => Verdict::ready(Reason::Granted, format!("starts at {}", session.spec.start)),
            (true, Some(_)) => Verdict::ready(Reason::Saving, "its disks are still to be saved"),
            (true, None) => Verdict::ready(Reason::Ended, "ended"),
        };
    };
    let health = [("Stalled", Health::Stalled), ("Reconciling", Health::Reconciling)]
        .into_iter()
        .find(|(kind, _)| holds(session, kind));
    Verdict { health: health.map_or(Health::Ready, |(_, health)| health), ..Verdict::ready(reason, message) }
}

fn refusal(occurrence: Occurrence, fault: &Fault, count: usize) -> Verdict {
    let others = if count > 1 { format!(" (and {} more occurrences)", count - 1) } else { String::new() };
    match occurrence.start() {
        _ if fault.reason == Reason::Expired => Verdict::ready(fault.reason, fault),
        None => fault.clone().into(),
        Some(start) => Fault::new(fault.reason, format!("the occurrence at {start}{others}: {fault}")).into(),
    }
}

/// For a Reservation that has no Session to speak for it.
fn idle(reservation: &Reservation, answer: &Answer) -> Verdict {
    match (reservation.outside_scheduler(), &reservation.spec.repeat) {
        (Some(name), _) => {
            Fault::new(Reason::AwaitingScheduler, format!("it waits for the scheduler {name}")).into()
        }
        _ if answer.is_given_up => Verdict::ready(Reason::Released, "it was given up"),
        (_, Some(repeat)) if repeat.suspend => {
            Verdict::ready(Reason::Suspended, "no occurrence is granted while it is suspended")
        }
        _ => Verdict::ready(Reason::Ended, "ended"),
    }
}
