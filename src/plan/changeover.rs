//! One node's next step, from what it should run, what is recorded, and the time.

use super::{
    Claims, Node, Outcome, World,
    claims::{Target, updated},
    disks::{check_fit, recognize},
    pace,
    saves::owed_on_leaving,
};
use crate::{
    api::{DiskState, NodeAssignmentSpec as Record, NodeAssignmentStatus, Step},
    model::{Fault, NodeName, Period, Reason, Report},
};

/// A node that fails this many times in a row is quarantined.
pub const ATTEMPTS: u8 = 3;

/// The record as it should be saved. `outcome` is that of the errand for the record as it is.
pub fn next_record(
    world: &World,
    claims: &Claims,
    name: &NodeName,
    node: &Node,
    outcome: &Outcome,
) -> Record {
    let target = claims.target(name, node);
    let record = Record { address: Some(node.address), ..updated(world, claims, name, &node.record.spec) };
    let changeover = Changeover { world, node, record };
    let record = &changeover.record;
    let next = if !target.is_met_by(record) {
        changeover.leave(target, outcome)
    } else if matches!(record.step, Step::BootingDisk | Step::Up)
        && let Some(snapshot) = claims.wishes.new_snapshot(record)
    {
        Record { snapshot: Some(snapshot), ..changeover.interrupt() }
    } else {
        changeover.advance(outcome)
    };
    pace::timed(&node.record.spec, next, world.now)
}

struct Changeover<'a> {
    world: &'a World,
    node: &'a Node<'a>,
    record: Record,
}

impl Changeover<'_> {
    /// A node that serves on the default image is drained first.
    fn leave(self, target: Target, outcome: &Outcome) -> Record {
        let must_drain = self.record.holder.is_none() && self.node.cluster.spec.hooks.before_leave.is_some();
        match (self.record.step, outcome) {
            _ if !must_drain => self.retarget(target),
            (Step::Up | Step::Returning, _) => Record { fault: None, ..self.enter(Step::Draining) },
            (Step::Draining, Outcome::Failing(fault)) => Record { fault: Some(fault.clone()), ..self.record },
            (Step::Draining, Outcome::Pending | Outcome::Probing) => self.record,
            _ => self.retarget(target),
        }
    }

    /// The node runs its image. On the default image, it is handed back to whatever schedules that.
    fn come_up(self) -> Record {
        let must_return = self.record.holder.is_none() && self.node.cluster.spec.hooks.after_return.is_some();
        let step =
            if must_return && self.record.step != Step::Returning { Step::Returning } else { Step::Up };
        Record { fault: None, ..self.enter(step) }
    }

    /// The claim. A save that is still owed to an earlier holder stays in the record.
    fn retarget(self, target: Target) -> Record {
        let mut owed = owed_on_leaving(&self.record, self.world.now).or(self.record.owed.clone());
        if let Some(adopted) = owed.as_mut().filter(|owed| owed.session.is_none() && owed.is_due()) {
            adopted.base = self.world.default_image(self.node.cluster).ok().map(|image| image.stored.digest);
        }
        let disk = if self.record.disk == DiskState::Written { DiskState::Used } else { self.record.disk };
        Record { holder: target.holder, image: target.image.ok(), owed, disk, ..self.interrupt() }
    }

    /// Takes the node down. The new epoch voids whatever was under way.
    fn interrupt(self) -> Record {
        let grace = self.node.cluster.spec.policy.shutdown_grace.after(self.world.now);
        let (step, deadline) = match self.record.step {
            Step::Adopted | Step::Draining | Step::BootingDisk | Step::Returning | Step::Up => {
                (Step::ShuttingDown, Some(grace))
            }
            Step::ShuttingDown | Step::Quarantined => (self.record.step, self.record.deadline),
            Step::PoweringOff | Step::BootingAgent | Step::Saving | Step::Writing | Step::Restarting => {
                (Step::PoweringOff, None)
            }
        };
        let fault =
            self.record.fault.filter(|fault| step == Step::Quarantined || fault.reason.is_about_bmc());
        Record { epoch: self.record.epoch.next(), step, deadline, failures: 0, fault, ..self.record }
    }

    fn advance(mut self, outcome: &Outcome) -> Record {
        if self.record.step == Step::Quarantined {
            return self.record;
        }
        match outcome {
            Outcome::Pending => {}
            Outcome::Failing(fault) => self.record.fault = Some(fault.clone()),
            Outcome::Probing | Outcome::Done | Outcome::OffInTime => {
                drop(self.record.fault.take_if(|fault| fault.reason.is_about_bmc()))
            }
        }
        let is_done = matches!(outcome, Outcome::Done | Outcome::OffInTime);
        match self.record.step {
            Step::ShuttingDown | Step::PoweringOff | Step::Restarting if is_done => self.start(outcome),
            Step::BootingAgent | Step::Saving | Step::Writing => self.follow_agent(),
            Step::BootingDisk | Step::Returning if is_done => self.come_up(),
            Step::Returning if self.node.cluster.spec.hooks.after_return.is_none() => self.come_up(),
            // What it was drained for is called off.
            Step::Draining => self.come_up(),
            Step::BootingDisk if *outcome == Outcome::Probing && self.is_overdue() => {
                let timeout = self.node.cluster.spec.policy.probe_timeout;
                let message = format!("the image did not answer its readinessProbe within {timeout}");
                Record {
                    fault: Some(Fault::new(Reason::ProbeFailed, message)),
                    deadline: None,
                    ..self.record
                }
            }
            _ => self.record,
        }
    }

    /// The power is confirmed off. With nothing to save and nothing to run, it stays so.
    fn start(mut self, outcome: &Outcome) -> Record {
        let is_clean = *outcome == Outcome::OffInTime || self.record.deadline.is_some() && !self.is_overdue();
        for save in self.record.due_saves_mut() {
            save.clean.get_or_insert(is_clean);
        }
        let must_save = self.record.due_saves().next().is_some();
        match (must_save, self.record.disk, &self.record.image) {
            (false, DiskState::Written, _) => Record { pristine: false, ..self.enter(Step::BootingDisk) },
            (false, _, None) => self.record,
            _ => self.enter(Step::BootingAgent),
        }
    }

    fn follow_agent(mut self) -> Record {
        let silence = NodeAssignmentStatus::default();
        let agent = self.node.record.agent().unwrap_or(&silence);
        match (self.record.step, &agent.report, &agent.inventory) {
            (_, Some(Report::Failed(fault)), _) => return self.retry(fault.clone()),
            (Step::Writing, Some(Report::Written(_)), _) => {
                (self.record.disk, self.record.pristine) = (DiskState::Written, true);
                return self.next_job();
            }
            (Step::BootingAgent, _, Some(found)) => {
                match recognize(&self.record.hardware, &self.node.machine.spec, found) {
                    Ok(hardware) => self.record.hardware = hardware,
                    Err(fault) => return self.quarantine(fault),
                }
                return self.next_job();
            }
            (Step::Saving, ..) => {
                self.record.due_saves_mut().for_each(|save| save.digest = agent.saved);
                if self.record.due_saves().next().is_none() {
                    return self.next_job();
                }
            }
            _ => {}
        }
        let store_fault = self.world.store_fault.as_ref().or(agent.store_fault.as_ref());
        self.wait_for_agent(store_fault)
    }

    /// Leave to write comes here alone, and only once no save is due.
    fn next_job(mut self) -> Record {
        self.record.fault.take_if(|fault| fault.reason.is_about_store());
        if self.record.due_saves().next().is_some() {
            return self.enter(Step::Saving);
        }
        match &self.record.image {
            _ if self.record.disk == DiskState::Written => {
                Record { failures: 0, fault: None, ..self.enter(Step::Restarting) }
            }
            Some(image) if check_fit(image, &self.record.hardware).is_ok() => {
                Record { disk: DiskState::Dirty, ..self.enter(Step::Writing) }
            }
            // Now that the disk's size is recorded, the node's target changes.
            Some(_) => self.record,
            None => self.interrupt(),
        }
    }

    /// Time that the store is away or full does not count against the node.
    fn wait_for_agent(mut self, store_fault: Option<&Fault>) -> Record {
        if let Some(fault) = store_fault {
            return Record { fault: Some(fault.clone()), deadline: None, ..self.record };
        }
        if self.record.deadline.is_none() {
            self.record.fault.take_if(|fault| fault.reason.is_about_store());
            let step = self.record.step;
            return self.enter(step);
        }
        if !self.is_overdue() {
            return self.record;
        }
        let message = match self.record.step {
            Step::BootingAgent => {
                let timeout = self.node.cluster.spec.policy.agent_timeout;
                format!("no agent checked in within {timeout}: check that the node boots from the network")
            }
            _ => "the agent did not finish its job in time".to_owned(),
        };
        self.retry(Fault::new(Reason::AgentTimedOut, message))
    }

    /// A second reset could cut a write short, so each attempt takes a new epoch.
    fn retry(mut self, fault: Fault) -> Record {
        self.record.failures = self.record.failures.saturating_add(1);
        if self.record.failures >= ATTEMPTS {
            return self.quarantine(fault);
        }
        Record { epoch: self.record.epoch.next(), fault: Some(fault), ..self.enter(Step::PoweringOff) }
    }

    fn quarantine(self, fault: Fault) -> Record {
        Record { epoch: self.record.epoch.next(), fault: Some(fault), ..self.enter(Step::Quarantined) }
    }

    fn enter(self, step: Step) -> Record {
        const BASE_SECONDS: u64 = 1800;
        const SLOWEST_BYTES_PER_SECOND: u64 = 1_000_000;
        let (policy, hardware) = (self.node.cluster.spec.policy, &self.record.hardware);
        let limit = match step {
            Step::BootingAgent => Some(policy.agent_timeout),
            Step::BootingDisk => Some(policy.probe_timeout),
            Step::Saving | Step::Writing => {
                let disks = hardware.disk.iter().chain(&hardware.scratch_disks);
                let seconds: u64 = disks.map(|disk| disk.size.0 / SLOWEST_BYTES_PER_SECOND).sum();
                Some(Period::from_secs(BASE_SECONDS + seconds))
            }
            _ => None,
        };
        Record { step, deadline: limit.map(|limit| limit.after(self.world.now)), ..self.record }
    }

    fn is_overdue(&self) -> bool {
        self.record.deadline.is_some_and(|deadline| deadline <= self.world.now)
    }
}

#[cfg(test)]
mod save_tests;
#[cfg(test)]
mod tests;
