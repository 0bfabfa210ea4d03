//! The admin's maintenance windows.

use super::World;
use crate::{
    api::{ComputeCluster, Maintenance, Session},
    model::{Fault, NodeName, Reason, Window},
};

pub fn window_of(work: &Maintenance) -> Result<Window, Fault> {
    let invalid = |why: String| Fault::new(Reason::InvalidSpec, format!("maintenance {}: {why}", work.name));
    let [start, end] = [&work.start, &work.end]
        .map(|moment| moment.resolve(work.time_zone.as_ref()).map_err(|error| invalid(error.to_string())));
    let window = Window { start: start?, end: end? };
    if window.is_empty() { Err(invalid("the end must be after the start".to_owned())) } else { Ok(window) }
}

/// The windows that can be read. The cluster's status names the others.
pub fn windows(cluster: &ComputeCluster) -> impl Iterator<Item = (&Maintenance, Window)> {
    cluster.spec.maintenance.iter().filter_map(|work| Some((work, window_of(work).ok()?)))
}

/// For a node of the window's cluster.
pub fn covers(work: &Maintenance, node: &NodeName) -> bool {
    work.nodes.as_ref().is_none_or(|nodes| nodes.contains(node))
}

/// The Session's nodes that `work` hits.
pub fn hits<'a>(
    (work, window): (&'a Maintenance, Window),
    session: &'a Session,
    is_member: impl Fn(&NodeName) -> bool,
) -> impl Iterator<Item = &'a NodeName> {
    let seats = session.spec.window().overlaps(window).then(|| session.spec.seats()).into_iter().flatten();
    seats
        .filter(move |seat| seat.window.overlaps(window) && is_member(seat.node) && covers(work, seat.node))
        .map(|seat| seat.node)
}

pub fn maintenance_of<'a>(world: &'a World, node: &'a NodeName) -> impl Iterator<Item = Window> {
    let all = world.cluster_of(node).into_iter().flat_map(windows);
    all.filter(|(work, _)| covers(work, node)).map(|(_, window)| window)
}
