//! The marks that keep what has happened to a booking outside status, where a backup finds them.

use jiff::Timestamp;
use kube::ResourceExt;

use super::{World, retention::start_of_turn};
use crate::api::{BOOTED_ANNOTATION, ENDED_ANNOTATION, Reservation, Session};

/// The annotation that a Session lacks. Its value is the time.
pub fn mark_due(world: &World, session: &Session) -> Option<&'static str> {
    let has_booted = || {
        let id = session.id();
        world.prepare_at(session) <= world.now
            && world
                .records_of(session)
                .any(|(_, record)| record.is_held_by(id) && record.has_booted() || record.will_save(id))
    };
    if session.annotations().contains_key(ENDED_ANNOTATION) {
        None
    } else if session.booted().is_none() && has_booted() {
        Some(BOOTED_ANNOTATION)
    } else {
        (session.is_over(world.now) && session.metadata.deletion_timestamp.is_none())
            .then_some(ENDED_ANNOTATION)
    }
}

/// The value that a Reservation's mark of having started should be raised to.
pub fn start_due(world: &World, reservation: &Reservation, sessions: &[&Session]) -> Option<Timestamp> {
    let started = sessions
        .iter()
        .filter(|session| session.spec.start < session.actual_end() && session.spec.start <= world.now);
    started.map(|session| start_of_turn(session)).max().filter(|&start| Some(start) > reservation.started())
}
