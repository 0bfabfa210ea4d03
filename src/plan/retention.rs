//! What is deleted because it has been kept long enough.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use kube::ResourceExt;

use super::{World, usage::record_due, wish::Wish};
use crate::api::{Key, NodeImage, Policy, SAVE_OF_LABEL, SERIES_LABEL, Session};

/// Ended Sessions of the built-in scheduler. Those that someone applied are theirs to delete.
pub fn expired_sessions(world: &World) -> impl Iterator<Item = &Session> {
    let is_expired = move |session: &&Session| {
        let keep = || {
            let cluster = session.spec.nodes.first().and_then(|node| world.cluster_of(node));
            cluster.map_or(Policy::default(), |cluster| cluster.spec.policy).keep_ended_sessions
        };
        let reservation = || session.reservation().and_then(|key| world.reservations.get(&key));
        session.spec.end <= world.now
            && session.spec.grant.is_some()
            && session.metadata.deletion_timestamp.is_none()
            && keep().after(session.spec.end) <= world.now
            // Without that mark it would be granted again.
            && reservation().is_none_or(|reservation| reservation.started().is_some_and(|started| started >= start_of_turn(session)))
            && !(reservation().is_some() && is_last_of_series(world, session))
            && world.unsaved(session).next().is_none()
            && record_due(world, session).is_none()
    };
    world.sessions.values().map(|session| &**session).filter(is_expired)
}

/// What a Reservation's mark of having started is set to.
pub fn start_of_turn(session: &Session) -> jiff::Timestamp {
    session.spec.grant.as_ref().and_then(|grant| grant.occurrence).unwrap_or(session.spec.start)
}

/// It tells `resume` which save to wait for.
fn is_last_of_series(world: &World, session: &Session) -> bool {
    let is_later = |other: &Session| {
        other.spec.series() == session.spec.series()
            && other.booted().is_some()
            && other.spec.start > session.spec.start
    };
    session.spec.series().is_some()
        && session.booted().is_some()
        && !world.sessions.values().any(|other| is_later(other))
}

/// The saves beyond a repeat's `keep`. One that is in use or shared stays.
pub fn surplus_saves(world: &World) -> Vec<&NodeImage> {
    let mut surplus = Vec::new();
    for (key, reservation) in world.reservations.iter() {
        let Some(keep) = reservation.spec.repeat.as_ref().and_then(|repeat| repeat.keep) else { continue };
        for series in Wish::all_series(reservation) {
            let mut by_session = BTreeMap::<_, Vec<&NodeImage>>::new();
            for image in world
                .images_of(&key.namespace)
                .filter(|image| image.labels().get(SERIES_LABEL) == Some(&series.to_string()))
            {
                if image.stored().is_some() && image.metadata.deletion_timestamp.is_none() {
                    by_session.entry(image.labels().get(SAVE_OF_LABEL)).or_default().push(image);
                }
            }
            let mut saves: Vec<_> = by_session.into_values().collect();
            saves.sort_by_key(|images| Reverse(images.iter().map(|image| image.creation_timestamp()).min()));
            surplus.extend(saves.into_iter().skip(keep.max(1) as usize).flatten());
        }
    }
    if !surplus.is_empty() {
        let booked = world.sessions.iter().filter(|(_, session)| !session.is_over(world.now));
        let mut in_use: HashSet<_> =
            booked.map(|(key, session)| Key::of_image(&session.spec.image, &key.namespace)).collect();
        in_use.extend(world.clusters.values().map(|cluster| Key::of_image(&cluster.spec.default_image, "")));
        surplus
            .retain(|image| image.spec.shared_with.is_empty() && !in_use.contains(&Key::of(&image.metadata)));
    }
    surplus
}
