//! Each agent's stream: its check-in, and what it has said, in the node's record.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context as _, bail};
use axum::serve::Listener;
use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::{codec::Framed, sync::CancellationToken};

use super::{
    Context,
    check_in::{Admittance, judge},
    jobs,
    tls_listener::{Stream, TlsListener},
};
use crate::{
    api::{Key, NodeAssignment, NodeAssignmentStatus, Verdict},
    model::{AgentMessage, CheckIn, Fault, JsonLines, NodeName, Order, Reason, Report},
};

const CHECK_IN_TIMEOUT: Duration = Duration::from_secs(20);
/// How long an agent whose stream broke has to come back.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub type Channel = Framed<Stream, JsonLines<AgentMessage>>;
/// Each node's latest stream ends the one before.
type Latest = Arc<Mutex<HashMap<NodeName, CancellationToken>>>;

pub async fn serve(context: Arc<Context>, mut listener: TlsListener) -> anyhow::Result<()> {
    let latest = Latest::default();
    loop {
        let (stream, peer) = listener.accept().await;
        let (context, latest) = (context.clone(), latest.clone());
        tokio::spawn(async move {
            if let Err(error) = attend(&context, &latest, Framed::new(stream, JsonLines::default())).await {
                tracing::info!(%peer, "an agent's stream ended: {error:#}");
            }
        });
    }
}

async fn attend(context: &Context, latest: &Latest, mut channel: Channel) -> anyhow::Result<()> {
    let first = timeout(CHECK_IN_TIMEOUT, channel.next()).await?.context("it said nothing")??;
    let AgentMessage::CheckIn(check_in) = first else { bail!("it did not check in") };
    let agent = Agent { context, check_in };
    let why = match agent.bind().await? {
        Admittance::Refused(why) => why,
        Admittance::SecondKey => {
            let fault = Fault::new(Reason::AgentRestarted, "a second agent checked in with the same token");
            agent.report(Report::Failed(fault)).await;
            "another agent has used this token"
        }
        Admittance::First | Admittance::Bound => {
            let superseded = CancellationToken::new();
            if let Some(earlier) = latest.lock().insert(agent.check_in.node.clone(), superseded.clone()) {
                earlier.cancel();
            }
            match superseded.run_until_cancelled(jobs::follow(&agent, &mut channel)).await {
                Some(Ok(why)) => why,
                Some(Err(error)) => {
                    drop(channel);
                    superseded.run_until_cancelled(agent.give_up()).await;
                    return Err(error);
                }
                None => return Ok(()),
            }
        }
    };
    Ok(channel.send(Order::Refuse { why: why.to_owned() }).await?)
}

pub struct Agent<'a> {
    pub context: &'a Context,
    pub check_in: CheckIn,
}

impl Agent<'_> {
    pub fn judged(&self) -> Result<(Arc<NodeAssignment>, Admittance), &'static str> {
        let record =
            self.context.records.get(&Key::global(&self.check_in.node)).ok_or("the node has no record")?;
        match judge(&self.check_in, &record, &self.context.identity) {
            Admittance::Refused(why) => Err(why),
            admittance => Ok((record, admittance)),
        }
    }

    /// Binds the agent's key to the epoch, by a compare-and-swap on the record.
    async fn bind(&self) -> anyhow::Result<Admittance> {
        // The boot server reads the record afresh, so our mirror may be behind the agent's ticket.
        let mut heard = self.context.changes.subscribe();
        let _ = timeout(CHECK_IN_TIMEOUT, heard.wait_for(|()| self.judged().is_ok())).await;
        let (record, admittance) = match self.judged() {
            Ok(judged) => judged,
            Err(why) => return Ok(Admittance::Refused(why)),
        };
        if admittance == Admittance::First {
            let status = NodeAssignmentStatus {
                epoch: Some(self.check_in.epoch),
                agent_key: Some(self.check_in.key.fingerprint()),
                inventory: Some(self.check_in.inventory.clone()),
                ..Default::default()
            };
            let verdict =
                Verdict::ready(Reason::CheckedIn, format!("checked in for epoch {}", self.check_in.epoch));
            self.context.writer.report(&self.context.records, &record, status, &verdict).await?;
        }
        Ok(admittance)
    }

    /// Fails the attempt long before its deadline, unless the agent comes back.
    async fn give_up(&self) {
        sleep(RECONNECT_TIMEOUT).await;
        self.report(Report::Failed(Fault::new(Reason::AgentTimedOut, "the agent went silent"))).await;
    }

    pub async fn report(&self, report: Report) {
        let verdict = match &report {
            Report::Written(_) => Verdict::ready(Reason::Transferred, "the disk is written and flushed"),
            Report::Failed(fault) => Verdict::reconciling(fault.reason, fault),
        };
        self.note(&verdict, |status| (status.report, status.store_fault) = (Some(report.clone()), None))
            .await;
    }

    /// Edits the record's status, however long the API server is away. The epoch's first report is final.
    pub async fn note(&self, verdict: &Verdict, edit: impl Fn(&mut NodeAssignmentStatus)) {
        while let Ok((record, _)) = self.judged()
            && let Some(mut status) = record.agent().filter(|status| status.report.is_none()).cloned()
        {
            edit(&mut status);
            match self.context.writer.report(&self.context.records, &record, status, verdict).await {
                Ok(()) => return,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }
}
