//! Brings a lab up, or leaves nothing.

use std::{
    io::Write,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, ChildStdin},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow};
use futures::future::try_join_all;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::spawn_blocking,
};
use tokio_util::task::TaskTracker;

use super::{
    blueprint::{Endpoints, Kind, Shape},
    cluster::{self, IMAGE_NAMESPACE},
    folder::Folder,
    guest,
    isolation::{spawn_contained, write_pid_file},
    kubernetes, lock,
    programs::{self, tail},
    qemu::Accelerator,
    service::{ENVIRONMENT, Part},
    supervisor::Cue,
};
use crate::netboot::environment::{self, Sources};

/// Returns once every node is adopted and runs the default image.
pub async fn up(dir: &Path, shape: Shape, progress: impl Fn(&str)) -> anyhow::Result<Folder> {
    super::require_root()?;
    programs::check(shape)?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (endpoints, _ports) = Endpoints::choose()?;
    let folder = Folder::claim(dir, shape, endpoints)?;
    let _lock = lock::hold(&folder.up_lock())?;
    let (mut supervisor, builders) = (None, TaskTracker::new());
    let outcome = tokio::select! {
        outcome = start(&folder, &mut supervisor, &builders, &progress) => outcome,
        _ = interrupt.recv() => Err(anyhow!("interrupted")),
        _ = terminate.recv() => Err(anyhow!("terminated")),
    };
    if outcome.is_err() {
        if let Some(mut supervisor) = supervisor {
            supervisor.kill()?;
            supervisor.wait()?;
        }
        // A builder cannot be interrupted, and would write its files again.
        builders.close();
        builders.wait().await;
        folder.remove().unwrap_or_else(|error| tracing::warn!("{error:#}: run `multios lab down`"));
    }
    outcome.map(|()| folder)
}

async fn start(
    folder: &Folder,
    slot: &mut Option<Child>,
    builders: &TaskTracker,
    progress: &impl Fn(&str),
) -> anyhow::Result<()> {
    progress("Starting etcd and kube-apiserver");
    kubernetes::write_credentials(folder)?;
    let supervisor = slot.insert(spawn_supervisor(folder)?);
    write_pid_file(&folder.pid_file(Part::Supervisor), supervisor)?;
    let cues = Cues(supervisor.stdin.take().context("the supervisor has no input")?);
    let outcome = tokio::select! {
        outcome = furnish(folder, cues, builders, progress) => outcome,
        () = until(|| !matches!(supervisor.try_wait(), Ok(None))) => Err(anyhow!("the supervisor ended")),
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

async fn until(mut is_so: impl FnMut() -> bool) {
    while !is_so() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

struct Cues(ChildStdin);

impl Cues {
    fn give(&mut self, cue: Cue) -> anyhow::Result<()> {
        Ok(writeln!(self.0, "{}", serde_json::to_string(&cue)?)?)
    }

    async fn hand_over(mut self, folder: &Folder) -> anyhow::Result<()> {
        self.give(Cue::StayUp)?;
        until(|| folder.up_mark().exists()).await;
        Ok(())
    }
}

async fn furnish(
    folder: &Folder,
    mut cues: Cues,
    builders: &TaskTracker,
    progress: &impl Fn(&str),
) -> anyhow::Result<()> {
    let control_plane = async {
        let client = cluster::connect(folder).await?;
        cues.give(Cue::StartControllerManager)?;
        anyhow::Ok(client)
    };
    let Shape::Cluster { kind, nodes } = folder.shape() else {
        control_plane.await?;
        return cues.hand_over(folder).await;
    };

    progress("Building the management environment and two small images");
    let (client, accelerator) = tokio::try_join!(control_plane, build(folder, kind, builders))?;
    cluster::describe(&client, folder, kind).await?;
    progress(match (kind, accelerator) {
        (Kind::Process, _) => "Starting MultiOS and the BMCs of the process nodes",
        (Kind::Vm, Accelerator::Kvm) => "Starting MultiOS and the BMCs of the QEMU nodes, which use KVM",
        (Kind::Vm, Accelerator::Emulation) => {
            "Starting MultiOS and the BMCs of the QEMU nodes (no working KVM: emulated)"
        }
    });
    cues.give(Cue::StartCluster(accelerator))?;

    progress("Uploading public/default and public/demo");
    // Nothing would answer the probe on a process node.
    let probe = if kind == Kind::Vm { format!("--probe-port {}", guest::SSH_PORT) } else { String::new() };
    let upload = |name| {
        multios(
            folder,
            format!("image upload {name}.raw --name {name} -n {IMAGE_NAMESPACE} --shared-with * {probe}"),
        )
    };
    try_join_all(guest::IMAGES.map(upload)).await?;

    progress("Adopting the nodes, which installs the default image");
    multios(folder, format!("node adopt node[1-{nodes}] --erase")).await?;
    cluster::await_default(&client, progress).await?;
    cues.hand_over(folder).await
}

/// Builds what the nodes boot, and finds out how they can run.
async fn build(folder: &Folder, kind: Kind, builders: &TaskTracker) -> anyhow::Result<Accelerator> {
    let folder = folder.clone();
    let work = move || {
        let sources = Sources { kernel: programs::kernel()?, agent: programs::agent()? };
        thread::scope(|scope| {
            let probe = (kind == Kind::Vm).then(|| scope.spawn(|| Accelerator::probe(&sources.kernel.image)));
            environment::build(&sources, &folder.run().join(ENVIRONMENT))?;
            guest::build(&folder, &sources.kernel)?;
            probe.and_then(|probe| probe.join().ok()).unwrap_or(Ok(Accelerator::Emulation))
        })
    };
    builders.spawn_blocking(work).await?
}

/// Runs one of our own commands, as an admin would.
async fn multios(folder: &Folder, words: String) -> anyhow::Result<()> {
    let mut command = programs::multios();
    command.args(words.split_whitespace()).current_dir(folder.run()).env("KUBECONFIG", folder.kubeconfig());
    spawn_blocking(move || programs::run(&mut command)).await?
}
