//! Turns Reservations into Sessions, and ends the Sessions of deleted ones.

use kube::{ResourceExt, api::ObjectMeta};

use super::Context;
use crate::{
    api::{GRANTED_ANNOTATION, Key, Pass, RESERVATION_LABEL, Reservation, Session, WriteError},
    plan::{self, Answer, World},
};

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world() else { return };
    pass.again_at(world.next_moment());
    let answers = plan::schedule(&world, &plan::survey(&world));
    pass.apply(answers.into_iter().map(|(reservation, answer)| apply(context, &world, reservation, answer)))
        .await;

    let malformed = context.reservations.malformed();
    let all = world
        .reservations
        .values()
        .map(|parsed| &parsed.metadata)
        .chain(malformed.iter().map(|bad| &bad.metadata));
    let deleted = all.filter(|meta| meta.deletion_timestamp.is_some());
    pass.apply(deleted.map(|meta| withdraw(context, &world, meta))).await;
}

async fn apply(
    context: &Context,
    world: &World,
    reservation: &Reservation,
    answer: Answer<'_>,
) -> Result<(), WriteError> {
    let Context { writer, reservations, .. } = context;
    let meta = &reservation.metadata;
    match answer {
        // The finalizer comes first, so that no Session outlives a Reservation that is deleted at once.
        Answer::Grant(session) => {
            writer.set_finalizer(reservations, meta, true).await?;
            writer.create(&context.sessions, &session).await
        }
        Answer::Granted(session) if !reservation.annotations().contains_key(GRANTED_ANNOTATION) => {
            writer.annotate(reservations, meta, GRANTED_ANNOTATION, session.spec.end).await
        }
        Answer::Granted(session) => {
            writer.set_finalizer(reservations, meta, true).await?;
            follow(context, world, reservation, session).await
        }
        Answer::Ungranted(verdict) => {
            writer.report(reservations, reservation, Default::default(), &verdict.with_running(false)).await
        }
    }
}

/// Passes the owner's word on saving down to the Session, and the Session's status up.
async fn follow(
    context: &Context,
    world: &World,
    reservation: &Reservation,
    session: &Session,
) -> Result<(), WriteError> {
    let wish = &reservation.spec;
    if (wish.on_end, &wish.save_as) != (session.spec.on_end, &session.spec.save_as) {
        let mut edited = session.clone();
        (edited.spec.on_end, edited.spec.save_as) = (wish.on_end, wish.save_as.clone());
        context.writer.replace(&context.sessions, &edited).await?;
    }
    let (status, verdict) = plan::summarize_grant(wish, session, world.now);
    context.writer.report(&context.reservations, reservation, status, &verdict).await
}

async fn withdraw(context: &Context, world: &World, meta: &ObjectMeta) -> Result<(), WriteError> {
    let key = Key::of(meta);
    let own =
        world.sessions.get(&key).filter(|session| session.labels().get(RESERVATION_LABEL) == Some(&key.name));
    let Some(session) = own else {
        return context.writer.set_finalizer(&context.reservations, meta, false).await;
    };
    if let Some(reservation) = world.reservations.get(&key) {
        follow(context, world, reservation, session).await?;
    }
    match session.metadata.deletion_timestamp {
        None => context.writer.delete::<Session>(&session.metadata).await,
        Some(_) => Ok(()),
    }
}
