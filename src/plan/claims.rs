//! Whom each node is for right now, and what it should run.

use std::collections::HashMap;

use kube::ResourceExt;

use super::{Node, World, disks::check_fit, world::project_of};
use crate::{
    api::{Deployment, FINALIZER, Holder, Key, NodeAssignmentSpec, Session, Step},
    model::{Fault, NodeName, Rank, Reason},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub holder: Option<Holder>,
    /// With nothing to run, a node that was somebody's is switched off.
    pub image: Result<Deployment, Fault>,
}

/// The Session that is next on each node, with the node's rank in it.
pub struct Claims<'a> {
    world: &'a World,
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
        Self { world, next }
    }

    pub fn target(&self, name: &NodeName, node: &Node) -> Target {
        let record = &node.record.spec;
        let fitting = |image: Deployment| check_fit(&image, &record.hardware).map(|()| image);
        if let (Some(holder), Some(image)) = (live_holder(self.world, record), &record.image)
            && let Ok(image) = fitting(image.clone())
        {
            return Target { holder: Some(holder.clone()), image: Ok(image) };
        }
        if let Some(&(session, rank)) = self.next.get(name)
            && node.cluster.spec.policy.changeover_time.before(session.spec.start) <= self.world.now
            && let Ok((holder, image)) = claim(self.world, session, rank, node)
        {
            return Target { holder: Some(holder), image: Ok(image) };
        }
        // A new default image reaches a node at its next changeover, so one edit cannot take all nodes down.
        let is_installed =
            record.holder.is_none() && matches!(record.step, Step::Restarting | Step::BootingDisk | Step::Up);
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
pub fn released(world: &World, record: &NodeAssignmentSpec) -> NodeAssignmentSpec {
    let mut released = record.clone();
    if let Some(holder) = &mut released.holder
        && live_holder(world, record).is_none()
    {
        holder.end = holder.end.min(world.now);
    }
    released
}

/// Whether a record would go on serving `session` if the Session vanished.
pub fn is_claimed_by(world: &World, session: &Session) -> bool {
    let id = session.id();
    let records = session.spec.nodes.iter().filter_map(|node| world.records.get(&Key::global(node)));
    records
        .filter_map(|record| record.spec.holder.as_ref())
        .any(|holder| holder.id == id && holder.end > world.now)
}
