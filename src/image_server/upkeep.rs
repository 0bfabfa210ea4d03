//! Looks after the store: finishes saves, collects garbage, and knows which images are damaged.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::{Context, saves, with_store};
use crate::model::{Digest, Fault, Reason};

const COLLECT_EVERY: Duration = Duration::from_secs(3600);
const ASSEMBLE_EVERY: Duration = Duration::from_secs(5);

/// Each save is tried as its last disk comes in. This covers restarts, failures and dead nodes.
pub async fn finish_saves(context: &Context) -> anyhow::Result<()> {
    loop {
        let pause = if saves::assemble(context).await { ASSEMBLE_EVERY } else { COLLECT_EVERY };
        let _ = timeout(pause, context.disk_saved.notified()).await;
    }
}

pub async fn collect_garbage(context: &Context) -> anyhow::Result<()> {
    loop {
        let keep = in_use(context);
        match with_store(&context.store, move |store| Ok(store.prune(Timestamp::now(), &keep)?)).await {
            Ok(pruned) => tracing::debug!(?pruned, "collected garbage"),
            Err(fault) => tracing::warn!(%fault, "cannot collect garbage"),
        }
        sleep(COLLECT_EVERY).await;
    }
}

/// What bookings and owed saves need, even if its NodeImage was removed by force.
fn in_use(context: &Context) -> Vec<Digest> {
    let (records, sessions, now) = (context.records.objects(), context.sessions.objects(), Timestamp::now());
    let of_records = records.values().flat_map(|record| {
        let bases = record.spec.due_saves().filter_map(|save| save.base);
        bases.chain(record.spec.image.as_ref().map(|image| image.stored.digest))
    });
    let booked = sessions
        .values()
        .filter(|session| !session.is_over(now))
        .filter_map(|session| session.spec.image_digest);
    let mut keep: Vec<_> = of_records.chain(booked).collect();
    keep.sort();
    keep.dedup();
    keep
}

/// The outcome of each image's latest check.
#[derive(Default)]
pub struct Checks {
    outcomes: Mutex<HashMap<Digest, Result<(), Fault>>>,
    /// When each image's latest good check began. It is held for the length of a check.
    passed: Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<Option<Instant>>>>>,
}

impl Checks {
    pub fn latest(&self, image: Digest) -> Option<Result<(), Fault>> {
        self.outcomes.lock().get(&image).cloned()
    }

    /// For content that was just stored afresh.
    pub fn forget(&self, image: Digest) {
        self.outcomes.lock().remove(&image);
    }
}

/// Reads the whole image. Damage then shows in the status of its NodeImages, and no node is reset for them.
pub async fn verify(context: &Context, image: Digest) -> Result<(), Fault> {
    /// Each check holds two packs in memory.
    static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(4);
    let asked = Instant::now();
    let passed = context.checks.passed.lock().entry(image).or_default().clone();
    let mut passed = passed.lock().await;
    // All who queued before a check began share it, such as the saves of a hundred adopted nodes.
    if passed.is_some_and(|began| began >= asked) {
        return Ok(());
    }
    let _turn = TURNS.acquire().await;
    *passed = None;
    let began = Instant::now();
    let outcome = with_store(&context.store, move |store| Ok(store.verify(image).map(drop)?)).await;
    match outcome.clone() {
        Err(fault) if fault.reason.is_about_store() => {}
        Err(fault) => {
            drop(context.checks.outcomes.lock().insert(image, Err(Fault::new(Reason::ImageDamaged, fault))))
        }
        Ok(()) => {
            context.checks.outcomes.lock().insert(image, Ok(()));
            *passed = Some(began);
        }
    }
    context.changes.ring();
    outcome
}

/// Goes by the latest check, if there was one.
pub async fn is_sound(context: &Context, image: Digest) -> bool {
    match context.checks.latest(image) {
        Some(outcome) => outcome.is_ok(),
        None => verify(context, image).await.is_ok(),
    }
}
