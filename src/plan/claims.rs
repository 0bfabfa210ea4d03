//! Whom each node is for right now, and what it should run.

use std::collections::HashMap;

use kube::ResourceExt;

use super::{Node, World, disks::check_fit, saves::Wishes, world::project_of};
use crate::{
    api::{Deployment, DiskState, FINALIZER, Holder, Key, NodeAssignmentSpec, Session, Step},
    model::{Fault, NodeName, Period, Rank, Reason},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub holder: Option<Holder>,
    /// With nothing to run, a node that was somebody's is switched off.
    pub image: Result<Deployment, Fault>,
}

impl Target {
    pub fn is_met_by(&self, record: &NodeAssignmentSpec) -> bool {
        let id = |holder: &Option<Holder>| holder.as_ref().map(|holder| holder.id);
        // An adopted node's own system counts as the default.
        let runs_as_found = record.step == Step::Up && record.disk == DiskState::Unknown;
        id(&self.holder) == id(&record.holder)
            && (runs_as_found || self.image.as_ref().ok() == record.image.as_ref())
    }
}

/// The Session that is next on each node, with the node's rank in it.
pub struct Claims<'a> {
    world: &'a World,
    pub(super) wishes: Wishes<'a>,
    next: HashMap<&'a NodeName, (&'a Session, Rank)>,
}

impl<'a> Claims<'a> {
    pub fn of(world: &'a World) -> Self {
        // Without our finalizer, a Session could vanish and leave its nodes claimed.
        let is_live = |session: &&Session| {
            !session.is_over(world.now) && session.finalizers().iter().any(|name| name == FINALIZER)
        };
        let mut sessions: Vec<_> =
            world.sessions.values().map(|session| &**session).filter(is_live).collect();
        sessions.sort_by_key(|session| (session.spec.start, session.creation_timestamp()));
        let mut next = HashMap::new();
        for session in sessions {
            for (rank, node) in (0..).zip(&session.spec.nodes) {
                next.entry(node).or_insert((session, Rank(rank)));
            }
        }
        Self { world, wishes: Wishes::of(world), next }
    }

    pub fn target(&self, name: &NodeName, node: &Node) -> Target {
        let record = &node.record.spec;
        let fitting = |image: Deployment| check_fit(&image, &record.hardware).map(|()| image);
        if let (Some(holder), Some(image)) = (live_holder(self.world, record), &record.image)
            && (record.disk == DiskState::Written
                || fitting(image.clone()).is_ok() && !self.world.is_damaged(image))
        {
            return Target { holder: Some(holder.clone()), image: Ok(image.clone()) };
        }
        if let Some(&(session, rank)) = self.next.get(name)
            && node.cluster.spec.policy.changeover_time.before(session.spec.start) <= self.world.now
            && let Ok((holder, image)) = claim(self.world, session, rank, node)
        {
            return Target { holder: Some(holder), image: Ok(image) };
        }
        // A new default image reaches a node at its next changeover, so one edit cannot take all nodes down.
        let is_installed = record.holder.is_none() && record.disk == DiskState::Written;
        let image = match &record.image {
            Some(installed) if is_installed => Ok(installed.clone()),
            _ => self.world.default_image(node.cluster).and_then(fitting),
        };
        Target { holder: None, image }
    }
}

/// What `session` would put into the node's record, or why it cannot have the node.
pub fn claim(
    world: &World,
    session: &Session,
    rank: Rank,
    node: &Node,
) -> Result<(Holder, Deployment), Fault> {
    if node.machine.metadata.deletion_timestamp.is_some() {
        return Err(Fault::new(Reason::NotAdopted, "the node is being removed"));
    }
    let image = world.session_image(session)?;
    check_fit(&image, &node.record.spec.hardware)?;
    let holder = Holder {
        id: session.id(),
        project: project_of(session)?,
        session: session.name_any().parse().map_err(|error| Fault::new(Reason::InvalidSpec, error))?,
        rank,
        ranks: session.spec.nodes.len() as u32,
        save_as: session.save_as(),
        start: session.spec.start,
        end: session.spec.end,
    };
    Ok((holder, image))
}

/// A missing Session frees no node: only its deletion or the recorded end does.
pub fn live_holder<'a>(world: &World, record: &'a NodeAssignmentSpec) -> Option<&'a Holder> {
    record.holder.as_ref().filter(|holder| {
        let session = world.sessions.get(&Key::new(&holder.project, &holder.session));
        let has_ended =
            session.is_some_and(|session| session.id() == holder.id && session.is_over(world.now));
        holder.end > world.now && !has_ended
    })
}

/// For a node that cannot be acted on: the record with the end of a deleted Session noted in it,
/// so that the Session may go and the changeover still follows later.
pub fn released(world: &World, claims: &Claims, record: &NodeAssignmentSpec) -> NodeAssignmentSpec {
    let mut released = claims.wishes.apply(record.clone());
    if let Some(holder) = &mut released.holder
        && live_holder(world, record).is_none()
    {
        holder.end = holder.end.min(world.now);
    }
    released
}

/// Whether a deleted Session may vanish. It stays while its disks are being saved, so that the owner can
/// follow that. The records finish a save without it, so neither a dead node nor its namespace waits for long.
pub fn may_let_go(world: &World, session: &Session) -> bool {
    const PATIENCE_WITH_THE_DEAD: Period = Period::from_secs(120);
    let id = session.id();
    let deleted_at = session.metadata.deletion_timestamp.as_ref().map_or(world.now, |time| time.0);
    let is_patient = world.now < PATIENCE_WITH_THE_DEAD.after(deleted_at);
    let is_in_a_hurry = world.leaving_projects.contains(&session.namespace().unwrap_or_default());
    let mut records =
        session.spec.nodes.iter().filter_map(|node| Some(&world.records.get(&Key::global(node))?.spec));
    records.all(|record| {
        let is_claimed =
            record.holder.as_ref().is_some_and(|holder| holder.id == id && holder.end > world.now);
        let will_save = record.will_save(id);
        // An owner who has just given the save up must be heard before the Session goes.
        let awaits_save = session.save_as().is_none() || !is_in_a_hurry && (is_patient || !record.is_dead());
        !(is_claimed || will_save && awaits_save)
    })
}
