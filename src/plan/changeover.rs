//! One node's next step, from what it should run, what is recorded, and the time.

use jiff::Timestamp;

use super::{
    Node, Outcome,
    claims::Target,
    disks::{check_fit, recognize},
};
use crate::{
    api::{DiskState, NodeAssignmentSpec as Record, Step},
    model::{Fault, Period, Reason, Report},
};

/// A node that fails this many times in a row is quarantined.
pub const ATTEMPTS: u8 = 3;

/// The record as it should be saved. `outcome` is that of the errand for the record as it is.
pub fn next_record(node: &Node, target: &Target, outcome: &Outcome, now: Timestamp) -> Record {
    let record = Record { address: Some(node.address), ..node.record.spec.clone() };
    let changeover = Changeover { node, record, now };
    let record = &changeover.record;
    if (&record.holder, record.image.as_ref()) != (&target.holder, target.image.as_ref().ok()) {
        changeover.retarget(target)
    } else {
        changeover.advance(outcome)
    }
}

struct Changeover<'a> {
    node: &'a Node<'a>,
    record: Record,
    now: Timestamp,
}

impl Changeover<'_> {
    /// The claim. The new epoch voids whatever was under way.
    fn retarget(self, target: &Target) -> Record {
        let grace = self.node.cluster.spec.policy.shutdown_grace.after(self.now);
        let (step, deadline) = match self.record.step {
            Step::Adopted | Step::BootingDisk | Step::Up => (Step::ShuttingDown, Some(grace)),
            Step::ShuttingDown | Step::Quarantined => (self.record.step, self.record.deadline),
            Step::PoweringOff | Step::BootingAgent | Step::Writing | Step::Restarting => {
                (Step::PoweringOff, None)
            }
        };
        Record {
            holder: target.holder.clone(),
            image: target.image.clone().ok(),
            epoch: self.record.epoch.next(),
            step,
            deadline,
            failures: 0,
            disk: if self.record.disk == DiskState::Written { DiskState::Used } else { self.record.disk },
            fault: self.record.fault.filter(|fault| step == Step::Quarantined || fault.reason.is_about_bmc()),
            ..self.record
        }
    }

    fn advance(mut self, outcome: &Outcome) -> Record {
        if self.record.step == Step::Quarantined {
            return self.record;
        }
        match outcome {
            Outcome::Pending => {}
            Outcome::Failing(fault) => self.record.fault = Some(fault.clone()),
            Outcome::Probing | Outcome::Done => {
                drop(self.record.fault.take_if(|fault| fault.reason.is_about_bmc()))
            }
        }
        let policy = self.node.cluster.spec.policy;
        let is_done = *outcome == Outcome::Done;
        match self.record.step {
            Step::ShuttingDown | Step::PoweringOff if is_done && self.record.image.is_some() => {
                self.enter(Step::BootingAgent, Some(policy.agent_timeout))
            }
            Step::BootingAgent | Step::Writing => self.follow_agent(),
            Step::Restarting if is_done => self.enter(Step::BootingDisk, Some(policy.probe_timeout)),
            Step::BootingDisk if is_done => Record { fault: None, ..self.enter(Step::Up, None) },
            Step::BootingDisk if *outcome == Outcome::Probing && self.is_overdue() => {
                let message =
                    format!("the image did not answer its readinessProbe within {}", policy.probe_timeout);
                Record {
                    fault: Some(Fault::new(Reason::ProbeFailed, message)),
                    deadline: None,
                    ..self.record
                }
            }
            _ => self.record,
        }
    }

    fn follow_agent(mut self) -> Record {
        let agent = self.node.record.agent();
        let (inventory, report) =
            agent.map_or((None, None), |agent| (agent.inventory.as_ref(), agent.report.as_ref()));
        match (self.record.step, inventory, report) {
            (_, _, Some(Report::Failed(fault))) => self.retry(fault.clone()),
            (Step::Writing, _, Some(Report::Written(_))) => Record {
                disk: DiskState::Written,
                failures: 0,
                fault: None,
                ..self.enter(Step::Restarting, None)
            },
            (Step::BootingAgent, Some(found), _) => {
                match recognize(&self.record.hardware, &self.node.machine.spec, found) {
                    Ok(hardware) => self.record.hardware = hardware,
                    Err(fault) => return self.quarantine(fault),
                }
                self.give_leave_to_write()
            }
            (Step::BootingAgent, ..) if self.is_overdue() => {
                let timeout = self.node.cluster.spec.policy.agent_timeout;
                let message = format!(
                    "no agent checked in within {timeout}: check that the node boots from the network"
                );
                self.retry(Fault::new(Reason::AgentTimedOut, message))
            }
            _ if self.is_overdue() => {
                self.retry(Fault::new(Reason::AgentTimedOut, "the write did not finish in time"))
            }
            _ => self.record,
        }
    }

    /// If the image does not fit, only the disk's size is saved, and the node's target changes with it.
    fn give_leave_to_write(self) -> Record {
        const BASE_SECONDS: u64 = 1800;
        const SLOWEST_BYTES_PER_SECOND: u64 = 1_000_000;
        let hardware = &self.record.hardware;
        if self.record.image.as_ref().is_none_or(|image| check_fit(image, hardware).is_err()) {
            return self.record;
        }
        let disks = hardware.disk.iter().chain(&hardware.scratch_disks);
        let seconds = disks.map(|disk| disk.size.0 / SLOWEST_BYTES_PER_SECOND).sum::<u64>() + BASE_SECONDS;
        Record { disk: DiskState::Dirty, ..self.enter(Step::Writing, Some(Period::from_secs(seconds))) }
    }

    /// A second reset could cut a write short, so each attempt takes a new epoch.
    fn retry(mut self, fault: Fault) -> Record {
        self.record.failures = self.record.failures.saturating_add(1);
        if self.record.failures >= ATTEMPTS {
            return self.quarantine(fault);
        }
        Record { epoch: self.record.epoch.next(), fault: Some(fault), ..self.enter(Step::PoweringOff, None) }
    }

    fn quarantine(self, fault: Fault) -> Record {
        Record { epoch: self.record.epoch.next(), fault: Some(fault), ..self.enter(Step::Quarantined, None) }
    }

    fn enter(self, step: Step, limit: Option<Period>) -> Record {
        Record { step, deadline: limit.map(|limit| limit.after(self.now)), ..self.record }
    }

    fn is_overdue(&self) -> bool {
        self.record.deadline.is_some_and(|deadline| deadline <= self.now)
    }
}

#[cfg(test)]
mod tests;
