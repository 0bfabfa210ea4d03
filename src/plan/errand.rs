//! What the hardware should be doing for a saved record.

use std::net::SocketAddr;

use jiff::Timestamp;

use super::Node;
use crate::{
    api::Step,
    model::{BootMode, Fault, Reason},
};

/// Each errand reads the power state before it acts, so it is safe to repeat after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errand {
    /// Asks the system to shut down, and cuts the power at `cut_at`, or at once without it.
    PowerOff {
        cut_at: Option<Timestamp>,
    },
    StartFromNetwork(BootMode),
    StartFromDisk {
        probe: Option<SocketAddr>,
    },
    Probe(SocketAddr),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Pending,
    /// The errand goes on trying.
    Failing(Fault),
    /// The power is on, and the probe is not answered yet.
    Probing,
    /// The power went off before it had to be cut.
    OffInTime,
    Done,
}

pub fn errand(node: &Node) -> Option<Errand> {
    let record = &node.record.spec;
    let port = record.image.as_ref().and_then(|image| image.readiness_probe).map(|probe| probe.tcp_port);
    let probe = port.map(|port| (node.address, port).into());
    let probe_has_failed = record.fault.as_ref().is_some_and(|fault| fault.reason == Reason::ProbeFailed);
    match record.step {
        Step::ShuttingDown => Some(Errand::PowerOff { cut_at: record.deadline }),
        // A quarantined node may have fallen back to its last holder's system.
        Step::PoweringOff | Step::Restarting | Step::Quarantined => Some(Errand::PowerOff { cut_at: None }),
        Step::BootingAgent if node.record.agent().is_none() => {
            Some(Errand::StartFromNetwork(node.machine.spec.boot_mode))
        }
        // The node is its holder's by now, who may have switched it off.
        Step::BootingDisk if probe_has_failed => probe.map(Errand::Probe),
        Step::BootingDisk => Some(Errand::StartFromDisk { probe }),
        Step::Adopted
        | Step::Draining
        | Step::BootingAgent
        | Step::Saving
        | Step::Writing
        | Step::Returning
        | Step::Up => None,
    }
}
