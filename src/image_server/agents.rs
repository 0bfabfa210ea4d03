//! Each agent's stream, which carries the job down and the report up.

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
    tls_listener::{Stream, TlsListener},
};
use crate::{
    api::{Key, NodeAssignment, NodeAssignmentStatus, Step, Verdict},
    model::{AgentMessage, CheckIn, Fault, JsonLines, NodeName, Order, Reason, Report},
    relay::Admission,
};

const CHECK_IN_TIMEOUT: Duration = Duration::from_secs(20);
/// How long an agent whose stream broke has to come back.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_AFTER: Duration = Duration::from_millis(500);

type Channel = Framed<Stream, JsonLines<AgentMessage>>;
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
            match superseded.run_until_cancelled(agent.follow(&mut channel)).await {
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

struct Agent<'a> {
    context: &'a Context,
    check_in: CheckIn,
}

impl Agent<'_> {
    fn judged(&self) -> Result<(Arc<NodeAssignment>, Admittance), &'static str> {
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

    /// Passes on orders and reports. Returns why the agent has no more to do.
    async fn follow(&self, channel: &mut Channel) -> anyhow::Result<&'static str> {
        let mut heard = self.context.changes.subscribe();
        let mut admission = None;
        loop {
            let record = match self.judged() {
                Ok((record, Admittance::Bound)) => record,
                Ok(_) => bail!("its record has lost the check-in"),
                Err(why) => return Ok(why),
            };
            let has_reported = record.agent().is_some_and(|agent| agent.report.is_some());
            if record.spec.step == Step::Writing && !has_reported && admission.is_none() {
                match self.admit(&record) {
                    Some(Ok((admitted, order))) => {
                        admission = Some(admitted);
                        channel.send(order).await?;
                    }
                    Some(Err(fault)) => self.report(Report::Failed(fault)).await,
                    None => {}
                }
            }
            tokio::select! {
                _ = heard.changed() => {}
                message = channel.next() => match message.context("the agent closed it")?? {
                    AgentMessage::Report(report) if admission.is_some() => self.report(report).await,
                    _ => bail!("the agent spoke out of turn"),
                },
            }
        }
    }

    /// Nothing, while the node's tree is not open yet.
    fn admit(&self, record: &NodeAssignment) -> Option<Result<(Admission, Order), Fault>> {
        let spec = &record.spec;
        let order = Order::Write {
            disk: spec.hardware.disk.as_ref()?.name.clone(),
            image: spec.image.as_ref()?.stored.digest,
            relay_port: self.context.hub.address().port(),
            erase: spec.hardware.scratch_disks.iter().map(|disk| disk.name.clone()).collect(),
        };
        let rank = spec.holder.as_ref().map(|holder| holder.rank).unwrap_or_default();
        let tree = self.context.open_trees.get(&spec.tree_name()?)?;
        Some(tree.map(|tree| (tree.admit(&self.check_in.key, self.check_in.node.as_str(), rank), order)))
    }

    /// Fails the attempt long before its deadline, unless the agent comes back.
    async fn give_up(&self) {
        sleep(RECONNECT_TIMEOUT).await;
        self.report(Report::Failed(Fault::new(Reason::AgentTimedOut, "the agent went silent"))).await;
    }

    /// Puts the epoch's first report into the record, however long the API server is away.
    async fn report(&self, report: Report) {
        let verdict = match &report {
            Report::Written(_) => Verdict::ready(Reason::Transferred, "the disk is written and flushed"),
            Report::Failed(fault) => Verdict::reconciling(fault.reason, fault),
        };
        while let Ok((record, _)) = self.judged()
            && let Some(status) = record.agent().filter(|status| status.report.is_none())
        {
            let status = NodeAssignmentStatus { report: Some(report.clone()), ..status.clone() };
            match self.context.writer.report(&self.context.records, &record, status, &verdict).await {
                Ok(()) => return,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }
}
