//! Tells the clusters' hooks of grants and cancellations, and notes on each Session what they know.

use std::collections::BTreeMap;

use super::{Context, hooks::HookRuns};
use crate::{
    api::{ANNOUNCED_ANNOTATION, Key, Pass},
    model::Name,
    plan::{self, News, Outcome},
};

#[derive(Default)]
pub struct Announcer(HookRuns<(Key, Name)>);

impl Announcer {
    pub async fn reconcile(&mut self, context: &Context, pass: &mut Pass) {
        let Some(world) = context.world().filter(|world| world.clock_fault.is_none()) else { return };
        let (mut due, mut notes, mut faults) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (key, session) in world.sessions.iter() {
            let mut known = None;
            for News { cluster, call, told } in plan::announcements(&world, session) {
                let subject = (key.clone(), cluster.clone());
                match call.as_ref().map_or(Outcome::Done, |call| self.0.outcome(&subject, call)) {
                    Outcome::Done | Outcome::OffInTime => {
                        let known = known.get_or_insert_with(|| session.announced());
                        known.remove(&cluster);
                        known.extend(told.map(|told| (cluster, told)));
                    }
                    Outcome::Failing(fault) => drop(faults.insert(cluster, fault)),
                    Outcome::Pending | Outcome::Probing => {}
                }
                due.extend(call.map(|call| (subject, call)));
            }
            notes.extend(known.map(|known| (session, serde_json::json!(known))));
        }
        self.0.keep(due, &context.changes);
        if std::mem::replace(&mut *context.hook_faults.lock(), faults.clone()) != faults {
            context.changes.ring();
        }
        let Context { writer, sessions, .. } = context;
        pass.apply(notes.into_iter().map(|(session, known)| {
            writer.annotate(sessions, &session.metadata, ANNOUNCED_ANNOTATION, known)
        }))
        .await;
    }
}
