//! Gives an agent the order that its record calls for, and takes in the answer.

use std::time::Duration;

use anyhow::{Context as _, bail};
use futures::{FutureExt, SinkExt, StreamExt};
use tokio::time::{Instant, sleep_until};

use super::{
    Context,
    agents::{Agent, Channel},
    check_in::Admittance,
    open_saves, saves, upkeep,
};
use crate::{
    api::{NodeAssignment, NodeAssignmentStatus, Step, Verdict},
    model::{AgentMessage, Digest, Fault, Order, Reason, Report},
    relay::{Admission, SaveAdmission},
};

/// A further try goes on from what was stored, so it costs little.
const STORE_RETRY_AFTER: Duration = Duration::from_secs(3);

/// The order under way. Dropping it takes the agent's key to the relay away.
enum Job {
    Save(SaveAdmission),
    Write { image: Digest, _admission: Admission },
}

impl Job {
    fn step(&self) -> Step {
        match self {
            Self::Save(_) => Step::Saving,
            Self::Write { .. } => Step::Writing,
        }
    }
}

/// Returns why the agent has no more to do.
pub async fn follow(agent: &Agent<'_>, channel: &mut Channel) -> anyhow::Result<&'static str> {
    let mut heard = agent.context.changes.subscribe();
    let (mut job, mut paused_until) = (None::<Job>, None);
    let mut held_up_in = None;
    loop {
        let record = match agent.judged() {
            Ok((record, Admittance::Bound)) => record,
            Ok(_) => bail!("its record has lost the check-in"),
            Err(why) => return Ok(why),
        };
        if held_up_in.take_if(|step| *step != record.spec.step).is_some() {
            agent.note(&store_is_back(), |status| status.store_fault = None).await;
        }
        // The owner may give a save up while it runs.
        job.take_if(|job| job.step() != record.spec.step);
        let next =
            if job.is_none() && paused_until.is_none() { next_job(agent, &record).await } else { None };
        let outcome = match next {
            Some(Ok((started, order))) => {
                job = Some(started);
                channel.send(order).await?;
                Ok(())
            }
            Some(Err(fault)) => Err(fault),
            None => tokio::select! {
                _ = heard.changed() => Ok(()),
                () = sleep_until(paused_until.unwrap_or_else(Instant::now)), if paused_until.is_some() => {
                    paused_until = None;
                    Ok(())
                }
                message = channel.next() => match (message.context("the agent closed it")??, &mut job) {
                    (AgentMessage::Saved(outcome), Some(Job::Save(admission))) => {
                        keep_save(agent, outcome, admission).await
                    }
                    (AgentMessage::Saved(_), _) => Ok(()),
                    (AgentMessage::Report(report), Some(Job::Write { image, .. })) => {
                        end_write(agent, report, *image).await
                    }
                    _ => bail!("the agent spoke out of turn"),
                },
            },
        };
        match outcome {
            Ok(()) => {}
            Err(fault) if fault.reason.is_about_store() => {
                agent.note(&fault.clone().into(), |status| status.store_fault = Some(fault.clone())).await;
                held_up_in = Some(record.spec.step);
                (job, paused_until) = (None, Some(Instant::now() + STORE_RETRY_AFTER));
            }
            Err(fault) => agent.report(Report::Failed(fault)).await,
        }
    }
}

/// A fault of the store stops a node's deadline, so one that an earlier process noted must not stand.
pub async fn forget_store_faults(context: &Context) {
    for record in context.records.objects().values() {
        let Some(status) = record.agent().filter(|status| status.store_fault.is_some()) else { continue };
        let status = NodeAssignmentStatus { store_fault: None, ..status.clone() };
        if let Err(error) = context.writer.report(&context.records, record, status, &store_is_back()).await {
            tracing::warn!(%error, "cannot clear a fault of the store");
        }
    }
}

fn store_is_back() -> Verdict {
    Verdict::ready(Reason::CheckedIn, "the store no longer holds the job up")
}

/// Nothing, while the agent is to wait.
async fn next_job(agent: &Agent<'_>, record: &NodeAssignment) -> Option<Result<(Job, Order), Fault>> {
    let (Agent { context, check_in }, spec) = (agent, &record.spec);
    let said = record.agent().filter(|said| said.report.is_none())?;
    let (disk, relay_port) = (spec.hardware.disk.as_ref()?.name.clone(), context.hub.address().port());
    match spec.step {
        Step::Saving if said.saved.is_none() => {
            let save = spec.due_saves().next()?;
            let job = open_saves::open(context, save)
                .await
                .map(|open| Job::Save(open.admit(&check_in.key, save.rank)));
            Some(job.map(|job| (job, Order::Save { disk, relay_port })))
        }
        Step::Writing => {
            let image = spec.image.as_ref()?.stored.digest;
            let erase = spec.hardware.scratch_disks.iter().map(|disk| disk.name.clone()).collect();
            let rank = spec.holder.as_ref().map(|holder| holder.rank).unwrap_or_default();
            Some(match context.open_trees.get(&spec.tree_name()?)? {
                Ok(tree) => {
                    let _admission = tree.admit(&check_in.key, check_in.node.as_str(), rank);
                    Ok((Job::Write { image, _admission }, Order::Write { disk, image, relay_port, erase }))
                }
                Err(fault) => Err(blame_image(agent, fault, image).await),
            })
        }
        _ => None,
    }
}

/// The agent's word is only the cue: what counts is what the relay has verified and stored.
async fn keep_save(
    agent: &Agent<'_>,
    said: Result<(), Fault>,
    admission: &mut SaveAdmission,
) -> Result<(), Fault> {
    let unheard = || Fault::new(Reason::TransferFailed, "the agent reports a save that did not arrive");
    let disk =
        admission.outcome().now_or_never().unwrap_or_else(|| Err(said.err().unwrap_or_else(unheard)))?;
    let Ok((record, _)) = agent.judged() else { return Ok(()) };
    let digest = saves::keep(agent.context, disk, record.spec.due_saves().cloned().collect()).await?;
    // Before the record moves on, so that the NodeImage is there when the Session says that it has ended.
    if saves::assemble(agent.context).await {
        agent.context.disk_saved.notify_one();
    }
    let verdict = Verdict::ready(Reason::Saved, "the disk is verified and durable in the store");
    agent.note(&verdict, |status| (status.saved, status.store_fault) = (Some(digest), None)).await;
    Ok(())
}

async fn end_write(agent: &Agent<'_>, report: Report, image: Digest) -> Result<(), Fault> {
    match report {
        Report::Failed(fault) => Err(blame_image(agent, fault, image).await),
        written => {
            agent.report(written).await;
            Ok(())
        }
    }
}

/// Damage shows on the NodeImage before the node is tried again, so that no good node is quarantined for it.
async fn blame_image(agent: &Agent<'_>, fault: Fault, image: Digest) -> Fault {
    if fault.reason != Reason::ImageDamaged {
        return fault;
    }
    upkeep::verify(agent.context, image).await.err().unwrap_or(fault)
}
