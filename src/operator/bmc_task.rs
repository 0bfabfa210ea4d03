//! Carries out one errand on one BMC. A hung BMC delays only its own task.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tokio::{net::TcpStream, sync::watch, task::JoinHandle, time::timeout};
use tokio_util::sync::CancellationToken;

use super::leadership::Leadership;
use crate::{
    api::Changes,
    model::{BmcAddress, Fault, Reason},
    plan::{Errand, Outcome},
    power::{Bmc, Credentials},
};

/// How long a BMC may take to carry out a power command that it has accepted.
const COMMAND_PATIENCE: Duration = Duration::from_secs(60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq)]
pub struct Mission {
    pub errand: Errand,
    pub address: BmcAddress,
    pub credentials: Result<Credentials, Fault>,
}

pub struct BmcTask {
    outcome: watch::Receiver<Outcome>,
    stop: CancellationToken,
    handle: JoinHandle<()>,
}

impl BmcTask {
    /// Starts once `earlier` has finished its command, so that a BMC never gets commands out of order.
    pub fn start(
        mission: Mission,
        earlier: Option<Self>,
        leadership: &Leadership,
        changes: &Changes,
    ) -> Self {
        let (outcomes, outcome) = watch::channel(Outcome::Pending);
        let stop = CancellationToken::new();
        let runner =
            Runner { outcomes, stop: stop.clone(), leadership: leadership.clone(), changes: changes.clone() };
        if let Some(earlier) = &earlier {
            earlier.stop();
        }
        let handle = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                let _ = earlier.handle.await;
            }
            runner.run(mission).await;
        });
        Self { outcome, stop, handle }
    }

    pub fn outcome(&self) -> Outcome {
        if self.is_stopped() { Outcome::Pending } else { self.outcome.borrow().clone() }
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    pub fn is_gone(&self) -> bool {
        self.is_stopped() && self.handle.is_finished()
    }
}

struct Runner {
    outcomes: watch::Sender<Outcome>,
    stop: CancellationToken,
    leadership: Leadership,
    changes: Changes,
}

/// The last power command that the BMC accepted.
#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Nothing,
    ShutDown,
    Switch(Instant),
}

impl Runner {
    async fn run(self, mission: Mission) {
        let probe = match mission.errand {
            Errand::Probe(probe) => Some(probe),
            errand => {
                let mut bmc = match mission.credentials {
                    Ok(credentials) => Bmc::new(mission.address, credentials),
                    Err(fault) => return self.publish(Outcome::Failing(fault)),
                };
                let probe = if let Errand::StartFromDisk { probe } = errand { probe } else { None };
                let is_switched = self.switch_power(&mut bmc, errand).await;
                if is_switched && probe.is_none() {
                    let is_in_time = matches!(errand, Errand::PowerOff { cut_at: Some(cut_at) } if Timestamp::now() < cut_at);
                    self.publish(if is_in_time { Outcome::OffInTime } else { Outcome::Done });
                }
                // A login that is left behind expires by itself.
                let _ = bmc.log_out().await;
                probe.filter(|_| is_switched)
            }
        };
        if let Some(probe) = probe {
            self.publish(Outcome::Probing);
            self.await_probe(probe).await;
        }
    }

    /// False if it was stopped first.
    async fn switch_power(&self, bmc: &mut Bmc, errand: Errand) -> bool {
        let (mut sent, mut polls, mut failures) = (Sent::Nothing, 0, 0);
        let mut delay = Duration::ZERO;
        while self.rest(delay).await {
            delay = match self.poll(bmc, errand, &mut sent).await {
                Ok(true) => return true,
                Ok(false) => {
                    (polls, failures) = (polls + 1, 0);
                    (Duration::from_millis(50) * polls).min(Duration::from_secs(2))
                }
                Err(fault) => {
                    failures += 1;
                    let delay = back_off(fault.reason, failures);
                    // BMCs drop a command now and then, which is not worth an alarm.
                    if failures > 1 || fault.reason == Reason::BmcLoginRefused {
                        self.publish(Outcome::Failing(fault));
                    }
                    delay
                }
            };
        }
        false
    }

    /// Whether the power is as the errand wants it. If not, sends the command that is due.
    async fn poll(&self, bmc: &mut Bmc, errand: Errand, sent: &mut Sent) -> Result<bool, Fault> {
        let wants_on = !matches!(errand, Errand::PowerOff { .. });
        if bmc.is_on().await? == wants_on {
            return Ok(true);
        }
        if let Sent::Switch(at) = *sent {
            if at.elapsed() < COMMAND_PATIENCE {
                return Ok(false);
            }
            *sent = Sent::Nothing;
            let message = "the BMC accepts the power command, but the power does not change";
            return Err(Fault::new(Reason::BmcCommandFailed, message));
        }
        if let Errand::StartFromNetwork(mode) = errand
            && self.may_act()
        {
            bmc.boot_from_network_once(mode).await?;
        }
        if !self.may_act() {
            return Ok(false);
        }
        match errand {
            Errand::PowerOff { cut_at: Some(cut_at) } if Timestamp::now() < cut_at => {
                if *sent != Sent::ShutDown {
                    *sent = Sent::ShutDown;
                    // A BMC without soft-off must not keep the power from being cut.
                    if let Err(fault) = bmc.shut_down().await {
                        tracing::info!(%fault, "cannot ask for a shutdown");
                    }
                }
                return Ok(false);
            }
            Errand::PowerOff { .. } => bmc.power_off().await?,
            _ => bmc.power_on().await?,
        }
        *sent = Sent::Switch(Instant::now());
        Ok(false)
    }

    fn may_act(&self) -> bool {
        self.leadership.is_held() && self.leadership.clock_fault().is_none() && !self.stop.is_cancelled()
    }

    async fn await_probe(&self, probe: SocketAddr) {
        while !matches!(timeout(PROBE_TIMEOUT, TcpStream::connect(probe)).await, Ok(Ok(_))) {
            if !self.rest(Duration::from_millis(250)).await {
                return;
            }
        }
        self.publish(Outcome::Done);
    }

    /// False if it was stopped meanwhile.
    async fn rest(&self, delay: Duration) -> bool {
        self.stop.run_until_cancelled(tokio::time::sleep(delay)).await.is_some() && !self.stop.is_cancelled()
    }

    fn publish(&self, outcome: Outcome) {
        if self.outcomes.send_replace(outcome.clone()) != outcome {
            self.changes.ring();
        }
    }
}

/// BMCs lock an account after a few wrong logins. A changed Secret starts a new task at once.
fn back_off(reason: Reason, failures: u32) -> Duration {
    let (first, longest) = if reason == Reason::BmcLoginRefused { (300, 3600) } else { (1, 30) };
    Duration::from_secs((first << (failures - 1).min(8)).min(longest))
}
