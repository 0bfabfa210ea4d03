//! The saves that are under way. All ranks of one share it, so that a block travels once.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{Context, saves::journal_of, upkeep};
use crate::{
    api::{Save, Step},
    model::{Digest, Fault},
    relay,
};

/// By the save's id.
#[derive(Default)]
pub struct OpenSaves(Mutex<HashMap<Digest, Arc<OnceCell<relay::Save>>>>);

/// Opens each save while its nodes still boot, and closes those that no node owes any more.
pub async fn reconcile(context: &Context) {
    let records = context.records.objects();
    // An adopted node may run for months, and learns its save's base only as it is taken down.
    let is_changing = |step| !matches!(step, Step::Adopted | Step::Up | Step::Quarantined);
    let changing = records.values().filter(|record| is_changing(record.spec.step));
    let due = changing.filter_map(|record| record.spec.due_saves().next());
    let due: HashMap<_, _> = due.map(|save| (save.id, save)).collect();
    context.open_saves.0.lock().retain(|id, _| due.contains_key(id));
    // After a fault, the agent's stream tries again and reports it.
    join_all(due.into_values().map(|save| open(context, save))).await;
}

pub async fn open(context: &Context, save: &Save) -> Result<relay::Save, Fault> {
    let cell = context.open_saves.0.lock().entry(save.id).or_default().clone();
    let opening = async || {
        // A save must not lean on an image that is damaged or gone.
        let base = match save.base {
            Some(base) if upkeep::verify(context, base).await.is_ok() => Some(base),
            _ => None,
        };
        context.hub.open_save(&context.store, base, &journal_of(save)?).await
    };
    cell.get_or_try_init(opening).await.cloned()
}
