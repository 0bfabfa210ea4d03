//! The imports that are under way or have just ended.

use std::{
    collections::HashMap,
    io::{self, Read},
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::{
    io::{StreamReader, SyncIoBridge},
    sync::CancellationToken,
    task::AbortOnDropHandle,
};

use super::{checked_reader::CheckedReader, with_store};
use crate::{
    api::{Changes, NodeImage},
    image::{self, Packed, Store},
    model::{Checksum, Fault, Reason},
};

/// Each import compresses on every core, and has buffers to match.
const IMPORTS_AT_ONCE: usize = 2;

#[derive(Clone)]
pub enum Progress {
    /// With the failure that this attempt follows, if any.
    Running(Option<Fault>),
    Packed(Arc<Packed>),
    Failed {
        fault: Fault,
        retry_at: Option<Instant>,
    },
}

struct Import {
    progress: Arc<Mutex<Progress>>,
    attempts: u32,
    _task: AbortOnDropHandle<()>,
}

/// An edit, or a new object of the same name, is another import.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ImportId(Option<String>, String);

impl ImportId {
    fn of(image: &NodeImage) -> Self {
        Self(image.uid(), serde_json::json!(image.spec.source).to_string())
    }
}

pub struct Imports {
    by_id: Mutex<HashMap<ImportId, Import>>,
    turns: Arc<Semaphore>,
    /// One for each project, so that its slow downloads cannot take every turn.
    project_turns: Mutex<HashMap<Option<String>, Arc<Semaphore>>>,
    changes: Changes,
}

impl Imports {
    pub fn new(changes: &Changes) -> Self {
        Self {
            by_id: Mutex::default(),
            project_turns: Mutex::default(),
            turns: Semaphore::new(IMPORTS_AT_ONCE).into(),
            changes: changes.clone(),
        }
    }

    pub fn progress(&self, image: &NodeImage) -> Option<Progress> {
        Some(self.by_id.lock().get(&ImportId::of(image))?.progress.lock().clone())
    }

    /// False if an import of the image is running or done already.
    pub fn start(
        &self,
        image: &NodeImage,
        work: impl Future<Output = Result<Packed, Fault>> + Send + 'static,
    ) -> bool {
        let mut by_id = self.by_id.lock();
        let earlier =
            by_id.get(&ImportId::of(image)).map(|import| (import.progress.lock().clone(), import.attempts));
        let (failure, attempts) = match earlier {
            None => (None, 1),
            Some((Progress::Failed { fault, retry_at }, attempts)) => (retry_at.map(|_| fault), attempts + 1),
            Some(_) => return false,
        };
        let progress = Arc::new(Mutex::new(Progress::Running(failure)));
        let (outcome, turns, changes) = (progress.clone(), self.turns.clone(), self.changes.clone());
        let can_retry = image.spec.source.url.is_some();
        let own_turn = self
            .project_turns
            .lock()
            .entry(image.namespace())
            .or_insert_with(|| Semaphore::new(1).into())
            .clone();
        let task = tokio::spawn(async move {
            let _turns = (own_turn.acquire().await, turns.acquire().await);
            let ended = match work.await {
                Ok(packed) => Progress::Packed(packed.into()),
                Err(fault) => {
                    let retry_at = retry_delay(&fault, attempts)
                        .filter(|_| can_retry)
                        .map(|delay| Instant::now() + delay);
                    Progress::Failed { fault, retry_at }
                }
            };
            *outcome.lock() = ended;
            changes.ring();
        });
        by_id.insert(ImportId::of(image), Import { progress, attempts, _task: AbortOnDropHandle::new(task) });
        self.changes.ring();
        true
    }

    /// Stops and forgets every other import.
    pub fn keep_only<'a>(&self, images: impl Iterator<Item = &'a NodeImage>) {
        let wanted: Vec<_> = images.map(ImportId::of).collect();
        self.by_id.lock().retain(|id, _| wanted.contains(id));
    }
}

/// The same bytes would fail the same way, so those are not fetched again.
fn retry_delay(fault: &Fault, attempts: u32) -> Option<Duration> {
    let is_final = matches!(fault.reason, Reason::ChecksumMismatch | Reason::NotARawDisk);
    (!is_final).then(|| Duration::from_secs(5 << (attempts - 1).min(9)))
}

/// Packs what `decode` makes of `bytes`. Dropping the future ends the packing.
pub async fn pack<R: Read>(
    store: Store,
    bytes: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    decode: impl FnOnce(Box<dyn Read>) -> io::Result<R> + Send + 'static,
    checksum: Option<Checksum>,
) -> Result<Packed, Fault> {
    let stop = CancellationToken::new();
    let _stop_on_drop = stop.clone().drop_guard();
    let stopped = stop.clone();
    // A stream that merely ended would pass for a whole image.
    let ending = futures::stream::once(async move { stopped.is_cancelled() })
        .filter_map(async |stopped| stopped.then(|| Err(io::Error::other("the import was stopped"))));
    let reader =
        SyncIoBridge::new(StreamReader::new(bytes.take_until(stop.cancelled_owned()).chain(ending).boxed()));
    with_store(&store, move |store| {
        let source = decode(Box::new(reader)).map_err(image::Error::Source)?;
        Ok(store.pack(CheckedReader::new(source, checksum), None)?)
    })
    .await
}
