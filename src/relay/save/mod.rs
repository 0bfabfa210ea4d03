//! Saves. A node tells the hub its disk's span hashes, and then only answers questions. The hub
//! asks for the block hashes of the spans that changed, and asks one node for each new block.

mod claims;
mod collector;
mod donor;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::task::TaskTracker;

pub use self::donor::{Donor, offer};
use self::{claims::Claims, collector::collect};
use super::{
    gate::{Door, Gate},
    link::Link,
    wire::{LONG_SILENCE, Message},
};
use crate::{
    image::{BlockHash, Draft, Packed, Span, Table},
    model::{Digest, Fault, Rank, Secret, Size},
};

/// What all saves of one hub share, so that its memory does not grow with their number.
#[derive(Clone)]
pub(super) struct Turns {
    /// Frames that are asked for at once. Each takes up to 8 MiB.
    frames: Arc<Semaphore>,
    /// Checking a frame takes another 8 MiB.
    checks: Arc<Semaphore>,
}

impl Turns {
    pub(super) fn new() -> Self {
        Self { frames: Semaphore::new(8).into(), checks: Semaphore::new(2).into() }
    }
}

/// What a node says of its disk before it is asked anything.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub size: Size,
    pub table: Table,
    /// Those that are not all zero, in disk order.
    pub spans: Vec<Span>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Question {
    /// The block hashes of these spans.
    Hashes(Vec<u64>),
    /// These blocks, as one frame.
    Blocks(Vec<u64>),
    Verdict(Result<Digest, Fault>),
}

/// Answers come in the order of the questions.
#[derive(Debug, Serialize, Deserialize)]
enum Answer {
    Outline(Outline),
    Hashes(Vec<BlockHash>),
    Blocks(#[serde(skip)] Bytes),
    Failed(Fault),
}

impl Message for Question {}

impl Message for Answer {
    fn body(&mut self) -> Option<&mut Bytes> {
        if let Self::Blocks(frame) = self { Some(frame) } else { None }
    }
}

/// The disks of one Session, on their way into the store. They share each block that they have in common.
#[derive(Clone)]
pub struct Save {
    gate: Gate,
    shared: Arc<Shared>,
}

struct Shared {
    draft: Arc<Draft>,
    claims: Mutex<Claims>,
    /// Changes whenever claims end.
    released: watch::Sender<()>,
    turns: Turns,
    received: AtomicU64,
    farewells: TaskTracker,
}

/// Leave for one key to save one rank. Dropping it revokes the key and ends the save of that rank.
pub struct SaveAdmission {
    outcomes: mpsc::UnboundedReceiver<Result<Packed, Fault>>,
    _door: Door,
    _gate: Gate,
}

impl Save {
    pub(super) fn new(gate: Gate, turns: Turns, draft: Draft) -> Self {
        let shared = Shared {
            draft: Arc::new(draft),
            claims: Mutex::default(),
            released: watch::Sender::new(()),
            turns,
            received: AtomicU64::new(0),
            farewells: TaskTracker::new(),
        };
        Self { gate, shared: Arc::new(shared) }
    }

    pub fn admit(&self, key: &Secret, rank: Rank) -> SaveAdmission {
        let (report, outcomes) = mpsc::unbounded_channel();
        let shared = self.shared.clone();
        let door = self.gate.open(key.derive("save"), move |stream| {
            let (shared, report) = (shared.clone(), report.clone());
            async move {
                let mut link = Link::new(stream, LONG_SILENCE);
                let Some(outcome) = collect(&shared, rank, &mut link).await else { return };
                let verdict = outcome.as_ref().map(|packed| packed.info.digest).map_err(Fault::clone);
                let _farewell_is_coming = shared.farewells.token();
                let _ = report.send(outcome);
                // A task of its own, because the outcome may well cause the admission to be dropped.
                shared.farewells.spawn(link.close_with(Question::Verdict(verdict)));
            }
        });
        SaveAdmission { outcomes, _door: door, _gate: self.gate.clone() }
    }

    /// Waits until the nodes have heard their outcomes. For a process that is about to exit.
    pub async fn farewells(&self) {
        self.shared.farewells.close();
        self.shared.farewells.wait().await;
    }

    /// The compressed blocks that have come from all nodes.
    pub fn received(&self) -> Size {
        Size(self.shared.received.load(Ordering::Relaxed))
    }
}

impl SaveAdmission {
    /// Waits until a try has ended. On success the disk is verified and durable. A lost connection
    /// ends no try, since the node dials again. Loses nothing if it is cancelled.
    pub async fn outcome(&mut self) -> Result<Packed, Fault> {
        self.outcomes.recv().await.unwrap_or_else(|| Err(super::transfer_fault("the key was admitted anew")))
    }
}
