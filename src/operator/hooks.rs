//! Runs the admin's hooks, each until it succeeds or is no longer due.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use tokio::sync::{Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    api::{Changes, OnFailure},
    command,
    model::{Fault, Reason},
    plan::{Call, Outcome},
};

const RETRY_AFTER: Duration = Duration::from_secs(10);
const RUNS_AT_ONCE: usize = 32;

struct Run {
    call: Call,
    outcome: watch::Receiver<Outcome>,
    _task: AbortOnDropHandle<()>,
}

/// At most one run for each subject.
pub struct HookRuns<Subject> {
    runs: HashMap<Subject, Run>,
    turns: Arc<Semaphore>,
}

impl<Subject> Default for HookRuns<Subject> {
    fn default() -> Self {
        Self { runs: HashMap::new(), turns: Arc::new(Semaphore::new(RUNS_AT_ONCE)) }
    }
}

impl<Subject: Hash + Eq> HookRuns<Subject> {
    pub fn outcome(&self, subject: &Subject, call: &Call) -> Outcome {
        let run = self.runs.get(subject).filter(|run| run.call == *call);
        run.map(|run| run.outcome.borrow().clone()).unwrap_or_default()
    }

    /// Starts the calls that are new, and kills those that are not among `due`.
    pub fn keep(&mut self, due: impl IntoIterator<Item = (Subject, Call)>, changes: &Changes) {
        let mut old = std::mem::take(&mut self.runs);
        for (subject, call) in due {
            let run = old.remove(&subject).filter(|run| run.call == call).unwrap_or_else(|| {
                let (report, outcome) = watch::channel(Outcome::Pending);
                let task = tokio::spawn(persist(call.clone(), self.turns.clone(), report, changes.clone()));
                Run { call, outcome, _task: AbortOnDropHandle::new(task) }
            });
            self.runs.insert(subject, run);
        }
    }
}

async fn persist(call: Call, turns: Arc<Semaphore>, report: watch::Sender<Outcome>, changes: Changes) {
    loop {
        let turn = turns.acquire().await;
        let ended = command::run(&call.hook.command, &call.variables, call.hook.timeout).await;
        drop(turn);
        let outcome = match ended.inspect_err(|error| tracing::warn!(%error, "a hook failed")) {
            Err(error) if call.hook.on_failure == OnFailure::Wait => {
                Outcome::Failing(Fault::new(Reason::HookFailed, error))
            }
            _ => Outcome::Done,
        };
        let is_done = outcome == Outcome::Done;
        report.send_replace(outcome);
        changes.ring();
        if is_done {
            return;
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}
