//! Brings a lab up, or leaves nothing.

use std::{
    io::Write,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, ChildStdin},
    time::Duration,
};

use anyhow::{Context, anyhow};
use tokio::signal::unix::{SignalKind, signal};

use super::{
    blueprint::{Endpoints, Kind, Shape},
    cluster,
    folder::Folder,
    isolation::{spawn_contained, write_pid_file},
    kubernetes, lock,
    programs::{self, tail},
    qemu::Accelerator,
    service::Part,
    supervisor::Cue,
};

/// Returns once every node is adopted and runs the default image.
pub async fn up(dir: &Path, shape: Shape, progress: impl Fn(&str)) -> anyhow::Result<Folder> {
    super::require_root()?;
    programs::check(shape)?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (endpoints, _ports) = Endpoints::choose()?;
    let folder = Folder::claim(dir, shape, endpoints)?;
    let _lock = lock::hold(&folder.up_lock())?;
    let mut supervisor = None;
    let outcome = tokio::select! {
        outcome = start(&folder, &mut supervisor, &progress) => outcome,
        _ = interrupt.recv() => Err(anyhow!("interrupted")),
        _ = terminate.recv() => Err(anyhow!("terminated")),
    };
    if outcome.is_err() {
        if let Some(mut supervisor) = supervisor {
            supervisor.kill()?;
            supervisor.wait()?;
        }
        folder.remove().unwrap_or_else(|error| tracing::warn!("{error:#}: run `multios lab down`"));
    }
    outcome.map(|()| folder)
}

async fn start(folder: &Folder, slot: &mut Option<Child>, progress: &impl Fn(&str)) -> anyhow::Result<()> {
    progress("Starting etcd and kube-apiserver");
    kubernetes::write_credentials(folder)?;
    let supervisor = slot.insert(spawn_supervisor(folder)?);
    write_pid_file(&folder.pid_file(Part::Supervisor), supervisor)?;
    let cues = Cues(supervisor.stdin.take().context("the supervisor has no input")?);
    let outcome = tokio::select! {
        outcome = furnish(folder, cues, progress) => outcome,
        () = ended(supervisor) => Err(anyhow!("the supervisor ended")),
    };
    // Whatever failed here, the end of a service is the likelier cause.
    match (outcome, supervisor.try_wait()?) {
        (_, Some(_)) => Err(anyhow!("the lab did not start:{}", tail(&folder.log(Part::Supervisor)))),
        (outcome, None) => outcome,
    }
}

fn spawn_supervisor(folder: &Folder) -> anyhow::Result<Child> {
    let mut command = Part::Supervisor.prepare(folder, programs::multios())?;
    command.args(["lab", "supervise", "--dir"]).arg(folder.root());
    // SAFETY: the closure makes one system call and does not allocate.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    spawn_contained(&mut command)
}

async fn ended(child: &mut Child) {
    while matches!(child.try_wait(), Ok(None)) {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

struct Cues(ChildStdin);

impl Cues {
    fn give(&mut self, cue: Cue) -> anyhow::Result<()> {
        Ok(writeln!(self.0, "{}", serde_json::to_string(&cue)?)?)
    }
}

async fn furnish(folder: &Folder, mut cues: Cues, progress: &impl Fn(&str)) -> anyhow::Result<()> {
    let client = cluster::connect(folder).await?;
    cues.give(Cue::StartControllerManager)?;
    if let Shape::Cluster { kind, .. } = folder.shape() {
        cluster::describe(&client, folder, kind).await?;
        let kernel = Path::new(programs::TOOLS).join("kernel/boot/vmlinuz");
        programs::agent()?;
        cues.give(Cue::StartCluster(if kind == Kind::Vm {
            Accelerator::probe(&kernel)?
        } else {
            Accelerator::Emulation
        }))?;
        cluster::await_default(&client, progress).await?;
    }
    cues.give(Cue::StayUp)
}
