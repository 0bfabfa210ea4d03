//! The lab's process 1. It wires the network, runs the services and works the nodes' power.

use std::{fs, path::Path, sync::Arc, thread, time::Duration};

use anyhow::{Context, anyhow, ensure};
use rustix::process::{WaitOptions, wait};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};

use super::{
    blueprint::{Kind, Shape},
    bmc,
    folder::Folder,
    lock,
    machine::{Board, Machine},
    network::Wiring,
    programs::tail,
    qemu::Accelerator,
    service::{Part, Service},
};

const RESTART_PAUSE: Duration = Duration::from_millis(500);

/// What `up` tells the supervisor, one line each on its standard input.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Cue {
    /// The resource definitions are in, so the garbage collector sees them from its start.
    StartControllerManager,
    StartCluster(Accelerator),
    /// Before this cue, the lab ends if `up` or any service does.
    StayUp,
}

struct Supervisor {
    folder: Folder,
    wiring: Wiring,
    fatal: mpsc::UnboundedSender<anyhow::Error>,
}

pub async fn supervise(dir: &Path) -> anyhow::Result<()> {
    ensure!(std::process::id() == 1, "only `multios lab up` starts the supervisor");
    let folder = Folder::open(dir)?.context("the lab has been removed")?;
    // The lock must last until this process is gone.
    std::mem::forget(lock::hold(&folder.supervisor_lock())?);
    let _ports = folder.endpoints().reserve()?;
    let (fatal, mut failures) = mpsc::unbounded_channel();
    let wiring = Wiring::new(&folder)?;
    let supervisor = Arc::new(Supervisor { folder, wiring, fatal });
    supervisor.keep_running(Service::Etcd);
    supervisor.keep_running(Service::ApiServer);

    let mut is_listening = true;
    let mut cues = BufReader::new(tokio::io::stdin()).lines();
    let mut terminate = signal(SignalKind::terminate())?;
    let mut child_ended = signal(SignalKind::child())?;
    loop {
        tokio::select! {
            line = cues.next_line(), if is_listening => {
                let cue = serde_json::from_str(&line?.context("`multios lab up` ended early")?)?;
                is_listening = !matches!(cue, Cue::StayUp);
                supervisor.follow(cue)?;
            }
            _ = child_ended.recv() => reap_orphans(),
            Some(error) = failures.recv() => return Err(error),
            _ = terminate.recv() => return Ok(()),
        }
    }
}

impl Supervisor {
    fn follow(self: &Arc<Self>, cue: Cue) -> anyhow::Result<()> {
        match (cue, self.folder.shape()) {
            (Cue::StartControllerManager, _) => self.keep_running(Service::ControllerManager),
            (Cue::StartCluster(_), Shape::ControlPlane) => {}
            (Cue::StartCluster(accelerator), Shape::Cluster { kind, .. }) => {
                self.start_cluster(kind, accelerator)?
            }
            (Cue::StayUp, _) => fs::write(self.folder.up_mark(), "")?,
        }
        Ok(())
    }

    fn start_cluster(self: &Arc<Self>, kind: Kind, accelerator: Accelerator) -> anyhow::Result<()> {
        for node in self.folder.shape().nodes() {
            let board = match kind {
                Kind::Vm => self.wiring.add_tap(node).map(|()| Board::Qemu(accelerator))?,
                Kind::Process => Board::Process(self.wiring.add_host(node)?),
            };
            let machine = Machine::new(self.folder.clone(), node, board)?;
            let chassis = self.wiring.head.enter(|| bmc::install(&self.folder, node))?;
            self.in_thread(move |supervisor| {
                supervisor.wiring.head.move_in()?;
                bmc::serve_chassis(&chassis, machine)
            });
            self.keep_running(Service::Bmc(node));
        }
        for role in [Service::Images, Service::Boot, Service::Operator] {
            self.keep_running(role);
        }
        Ok(())
    }

    fn keep_running(self: &Arc<Self>, service: Service) {
        self.in_thread(move |supervisor| {
            if service.runs_on_head() {
                supervisor.wiring.head.move_in()?;
            }
            loop {
                let end = service.run(&supervisor.folder).unwrap_or_else(|error| format!("{error:#}"));
                if !supervisor.folder.up_mark().exists() {
                    return Err(anyhow!("{end}{}", tail(&supervisor.folder.log(Part::Service(service)))));
                }
                tracing::warn!("{end}: starting it again");
                thread::sleep(RESTART_PAUSE);
            }
        });
    }

    fn in_thread(self: &Arc<Self>, work: impl FnOnce(&Self) -> anyhow::Result<()> + Send + 'static) {
        let supervisor = self.clone();
        thread::spawn(move || work(&supervisor).or_else(|error| supervisor.fatal.send(error)).ok());
    }
}

/// Orphans become children of the main thread. The other threads wait for their own.
fn reap_orphans() {
    let this_thread_only = WaitOptions::from_bits_retain(libc::__WNOTHREAD.cast_unsigned());
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG | this_thread_only) {}
}
