//! Carries the scheduler's plan out, and ends the Sessions of deleted Reservations.

use std::sync::Arc;

use kube::api::ObjectMeta;

use super::Context;
use crate::{
    api::{Key, Pass, Reservation, STARTED_ANNOTATION, Session, WriteError},
    plan::{self, Change, Floor, World},
};

/// A flood of requests must not hold up the nodes that are due.
const CHANGES_PER_PASS: usize = 256;

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world() else { return };
    let mut plan = plan::schedule(&world, &Floor::of(&world, &plan::survey(&world)));
    pass.again_at(world.next_moment().into_iter().chain(plan.next_moment).min());
    // A change that fails each time, such as one in a namespace that is closing, must not starve the rest.
    plan.changes.retain(|change| !matches!(change, Change::Create(new) if world.is_leaving(new)));
    let changes = plan.changes.iter().take(CHANGES_PER_PASS);
    pass.apply(changes.map(|change| carry_out(context, &world, change))).await;
    if **context.answers.lock() != plan.answers {
        *context.answers.lock() = Arc::new(plan.answers);
        context.changes.ring();
    }

    let Some(world) = context.world() else { return };
    let sessions = world.sessions_by_reservation();
    let own = |meta: &ObjectMeta| sessions.get(&Key::of(meta)).map_or(&[][..], Vec::as_slice);
    let (deleted, kept): (Vec<&Arc<Reservation>>, Vec<_>) = world
        .reservations
        .values()
        .partition(|reservation| reservation.metadata.deletion_timestamp.is_some());
    pass.apply(
        kept.into_iter().map(|reservation| mark(context, &world, reservation, own(&reservation.metadata))),
    )
    .await;

    let malformed = context.reservations.malformed();
    let malformed =
        malformed.iter().map(|bad| &bad.metadata).filter(|meta| meta.deletion_timestamp.is_some());
    let deleted = deleted.into_iter().map(|reservation| &reservation.metadata).chain(malformed);
    pass.apply(deleted.map(|meta| withdraw(context, meta, own(meta)))).await;
}

async fn carry_out(context: &Context, world: &World, change: &Change) -> Result<(), WriteError> {
    let Context { writer, sessions, .. } = context;
    match change {
        // The finalizer comes first, so that no Session outlives a Reservation that is deleted at once.
        Change::Create(session) => {
            if let Some(reservation) = session.reservation().and_then(|key| world.reservations.get(&key)) {
                let latest =
                    context.reservations.get(&Key::of(&reservation.metadata)).ok_or(WriteError::Stale)?;
                writer.set_finalizer(&context.reservations, &latest.metadata, true).await?;
            }
            writer.create(sessions, session).await
        }
        Change::Edit(session) => writer.replace(sessions, session).await,
        Change::Cancel(session) => writer.delete::<Session>(&session.metadata).await,
    }
}

async fn mark(
    context: &Context,
    world: &World,
    reservation: &Reservation,
    sessions: &[&Session],
) -> Result<(), WriteError> {
    let Context { writer, reservations, .. } = context;
    match plan::start_due(world, reservation, sessions).filter(|_| world.clock_fault.is_none()) {
        Some(start) => writer.annotate(reservations, &reservation.metadata, STARTED_ANNOTATION, start).await,
        None if sessions.is_empty() => Ok(()),
        None => writer.set_finalizer(reservations, &reservation.metadata, true).await,
    }
}

async fn withdraw(context: &Context, meta: &ObjectMeta, sessions: &[&Session]) -> Result<(), WriteError> {
    for session in sessions.iter().filter(|session| session.metadata.deletion_timestamp.is_none()) {
        context.writer.delete::<Session>(&session.metadata).await?;
    }
    if !sessions.is_empty() {
        return Ok(());
    }
    context.writer.set_finalizer(&context.reservations, meta, false).await
}
