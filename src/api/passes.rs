//! The shape of every controller: a pass over the mirrors, run again whenever something changes.

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::{Changes, WriteError};

/// Bounds the effect of a wall clock that is set while we sleep.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(1);
const WRITES_AT_ONCE: usize = 16;

/// One pass. It notes when the next is due even if nothing changes.
pub struct Pass {
    next_in: Duration,
}

impl Pass {
    pub fn again_in(&mut self, delay: Duration) {
        self.next_in = self.next_in.min(delay);
    }

    pub fn again_at(&mut self, moment: Option<Timestamp>) {
        if let Some(moment) = moment {
            self.again_in(moment.duration_since(Timestamp::now()).try_into().unwrap_or_default());
        }
    }

    /// Runs writes side by side. One that fails holds up no other, and is decided afresh soon.
    pub async fn apply(&mut self, writes: impl IntoIterator<Item: Future<Output = Result<(), WriteError>>>) {
        let mut outcomes = stream::iter(writes).buffer_unordered(WRITES_AT_ONCE);
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(()) => continue,
                Err(WriteError::Stale) => {}
                Err(error) => tracing::warn!(%error, "a write to the API server failed"),
            }
            self.again_in(RETRY_AFTER);
        }
    }

    /// Never returns.
    pub async fn repeat(changes: &Changes, mut work: impl AsyncFnMut(&mut Self)) -> anyhow::Result<()> {
        let mut heard = changes.subscribe();
        loop {
            heard.mark_unchanged();
            let mut pass = Self { next_in: LONGEST_SLEEP };
            work(&mut pass).await;
            let _ = tokio::time::timeout(pass.next_in, heard.changed()).await;
            // A pass without writes never waits, and the tasks that it starts need their turn.
            tokio::task::yield_now().await;
        }
    }
}
