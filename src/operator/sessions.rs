//! Keeps the marks on Sessions, charges the ended ones, and deletes what has been kept long enough.

use super::Context;
use crate::{
    api::{NodeImage, Pass, Session, WriteError},
    plan::{self, World},
};

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world().filter(|world| world.clock_fault.is_none()) else { return };
    let writer = &context.writer;
    pass.apply(world.sessions.values().map(|session| mark(context, &world, session))).await;
    pass.apply(plan::expired_sessions(&world).map(|session| writer.delete::<Session>(&session.metadata)))
        .await;
    pass.apply(
        plan::surplus_saves(&world).into_iter().map(|image| writer.delete::<NodeImage>(&image.metadata)),
    )
    .await;
}

async fn mark(context: &Context, world: &World, session: &Session) -> Result<(), WriteError> {
    let Context { writer, sessions, .. } = context;
    let meta = &session.metadata;
    if let Some(mark) = plan::mark_due(world, session) {
        writer.annotate(sessions, meta, mark, world.now).await
    } else if let Some(record) = plan::record_due(world, session) {
        writer.create(&context.usage, &record).await
    } else if meta.deletion_timestamp.is_none() {
        writer.set_finalizer(sessions, meta, true).await
    } else if plan::may_let_go(world, session) {
        writer.set_finalizer(sessions, meta, false).await
    } else {
        Ok(())
    }
}
