//! Keeps the marks on Sessions: the finalizer, and that one has ended.

use kube::ResourceExt;

use super::Context;
use crate::{
    api::{ENDED_ANNOTATION, Pass, Session, WriteError},
    plan::{self, World},
};

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world().filter(|world| world.clock_fault.is_none()) else { return };
    pass.apply(world.sessions.values().map(|session| mark(context, &world, session))).await;
}

async fn mark(context: &Context, world: &World, session: &Session) -> Result<(), WriteError> {
    let Context { writer, sessions, .. } = context;
    let meta = &session.metadata;
    if meta.deletion_timestamp.is_some() {
        if !plan::may_let_go(world, session) {
            return Ok(());
        }
        writer.set_finalizer(sessions, meta, false).await
    } else if session.is_over(world.now) && !session.annotations().contains_key(ENDED_ANNOTATION) {
        writer.annotate(sessions, meta, ENDED_ANNOTATION, world.now).await
    } else {
        writer.set_finalizer(sessions, meta, true).await
    }
}
