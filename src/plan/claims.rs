//! Whom each node is for right now, and what it should run.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Node, World,
    accounts::barred,
    disks::{check_fit, check_suits},
    floor::Floor,
    hooks,
    rollout::Rollouts,
    saves::Wishes,
    world::project_of,
};
use crate::{
    api::{Deployment, DiskState, FINALIZER, Holder, NodeAssignmentSpec, Seat, Session, Step},
    model::{Fault, NodeName, Period, Reason},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub holder: Option<Holder>,
    /// With nothing to run, a node that was somebody's is switched off.
    pub image: Result<Deployment, Fault>,
}

impl Target {
    pub fn is_met_by(&self, record: &NodeAssignmentSpec) -> bool {
        let id = |holder: &Option<Holder>| holder.as_ref().map(|holder| (holder.id, holder.rank));
        // An adopted node's own system counts as the default.
        let runs_as_found = matches!(record.step, Step::Up | Step::Draining | Step::Returning)
            && record.disk == DiskState::Unknown;
        id(&self.holder) == id(&record.holder)
            && (runs_as_found || self.image.as_ref().ok() == record.image.as_ref())
    }
}

/// The Session that is next on each node.
pub struct Claims<'a> {
    world: &'a World,
    pub(super) wishes: Wishes<'a>,
    pub(super) rollouts: Rollouts<'a>,
    barred: HashMap<&'a str, Fault>,
    next: HashMap<&'a NodeName, (&'a Session, Seat<'a>)>,
}

impl<'a> Claims<'a> {
    pub fn of(world: &'a World, floor: &'a Floor<'a>) -> Self {
        // Without our finalizer, a Session could vanish and leave its nodes claimed.
        let sessions =
            world.live_sessions().filter(|session| session.finalizers().iter().any(|name| name == FINALIZER));
        let order = |(session, seat): &(&Session, Seat)| (seat.window.start, session.creation_timestamp());
        let mut next = HashMap::<_, (&Session, Seat)>::new();
        for session in sessions {
            for seat in session.spec.seats().filter(|seat| !seat.window.from(world.now).is_empty()) {
                let first = next.entry(seat.node).or_insert((session, seat));
                if seat.window.start <= first.1.window.start && order(&(session, seat)) < order(first) {
                    *first = (session, seat);
                }
            }
        }
        Self {
            world,
            wishes: Wishes::of(world),
            rollouts: Rollouts::of(world, floor),
            barred: barred(world),
            next,
        }
    }

    pub fn target(&self, name: &NodeName, node: &Node) -> Target {
        let record = &node.record.spec;
        let fitting = |image: Deployment| check_fit(&image, &record.hardware).map(|()| image);
        if let (Some(holder), Some(image)) = (live_holder(self.world, name, record), &record.image)
            && (record.disk == DiskState::Written
                || fitting(image.clone()).is_ok() && !self.world.is_damaged(image))
        {
            return Target { holder: Some(holder.clone()), image: Ok(image.clone()) };
        }
        if let Some(&(session, seat)) = self.next.get(name)
            && claimed_from(self.world, session, seat) <= self.world.now
            && let Ok((holder, image)) = self.claim(session, seat, node)
        {
            return Target { holder: Some(holder), image: Ok(image) };
        }
        Target { holder: None, image: self.rollouts.image_for(self.world, name, node) }
    }

    /// What `session` would put into the node's record, or why it cannot have the node.
    pub fn claim(&self, session: &Session, seat: Seat, node: &Node) -> Result<(Holder, Deployment), Fault> {
        if node.machine.metadata.deletion_timestamp.is_some() {
            return Err(Fault::new(Reason::NotAdopted, "the node is being removed"));
        }
        node.check_online()?;
        let project = project_of(session)?;
        if let Some(fault) = self.barred.get(project.as_str()) {
            return Err(fault.clone());
        }
        let image = self.world.session_image(session)?;
        check_suits(&image, node)?;
        if session.spec.grant.as_ref().is_some_and(|grant| grant.awaits_save) {
            return Err(Fault::new(Reason::AwaitingSave, "it waits for the last save"));
        }
        hooks::check_announced(session, node)?;
        let holder = Holder {
            id: session.id(),
            project,
            session: session.name_any().parse().map_err(|error| Fault::new(Reason::InvalidSpec, error))?,
            rank: seat.rank,
            ranks: session.spec.nodes.len() as u32,
            save_as: session.save_as(),
            series: session.spec.series().cloned(),
            start: session.spec.start,
            end: seat.window.end,
        };
        Ok((holder, image))
    }
}

pub fn claimed_from(world: &World, session: &Session, seat: Seat) -> Timestamp {
    if seat.window.start == session.spec.start { world.prepare_at(session) } else { seat.window.start }
}

/// When the holder gives the node up. A missing Session frees no node: only its deletion or the recorded end does.
fn end_of(world: &World, name: &NodeName, holder: &Holder) -> Timestamp {
    let Some(session) = world.session_of(holder) else { return holder.end };
    let seat = session.spec.seat(holder.rank).filter(|seat| seat.node == name && !seat.window.is_empty());
    match seat {
        Some(seat) if !session.is_over(world.now) => seat.window.end,
        _ => holder.end.min(world.now),
    }
}

pub fn live_holder<'a>(world: &World, name: &NodeName, record: &'a NodeAssignmentSpec) -> Option<&'a Holder> {
    record.holder.as_ref().filter(|holder| end_of(world, name, holder) > world.now)
}

/// The record with its holder's latest word in it. For a node that cannot be acted on, that lets
/// a deleted Session go, and the changeover still follows later.
pub fn updated(
    world: &World,
    claims: &Claims,
    name: &NodeName,
    record: &NodeAssignmentSpec,
) -> NodeAssignmentSpec {
    let mut updated = claims.wishes.apply(record.clone());
    if let Some(holder) = &mut updated.holder {
        holder.end = end_of(world, name, holder);
    }
    updated
}

/// Whether a deleted Session may vanish. It stays while its disks are being saved, so that the owner can
/// follow that. The records finish a save without it, so neither a dead node nor its namespace waits for long.
pub fn may_let_go(world: &World, session: &Session) -> bool {
    const PATIENCE_WITH_THE_DEAD: Period = Period::from_secs(120);
    let id = session.id();
    let deleted_at = session.metadata.deletion_timestamp.as_ref().map_or(world.now, |time| time.0);
    let is_patient = world.now < PATIENCE_WITH_THE_DEAD.after(deleted_at);
    let is_in_a_hurry = world.is_leaving(session);
    let is_announced = hooks::announcements(world, session).next().is_some();
    (is_in_a_hurry || !is_announced)
        && world.records_of(session).all(|(_, record)| {
            let is_claimed =
                record.holder.as_ref().is_some_and(|holder| holder.id == id && holder.end > world.now);
            let will_save = record.will_save(id);
            // An owner who has just given the save up must be heard before the Session goes.
            let awaits_save =
                session.save_as().is_none() || !is_in_a_hurry && (is_patient || !record.is_dead());
            !(is_claimed || will_save && awaits_save)
        })
}
