//! A virtual cluster on one machine, made of real parts. `docs/lab.md` draws it.
//!
//! [`up`] starts a supervisor as process 1 of a new PID namespace, and the supervisor starts all
//! the rest. Only those processes hold the lab's network namespaces. So however the supervisor
//! ends, the kernel removes everything but the files.

mod blueprint;
mod bmc;
mod cluster;
mod firmware;
mod folder;
mod guest;
mod isolation;
mod kubernetes;
mod lock;
mod machine;
mod network;
mod nvram;
mod programs;
mod qemu;
mod service;
mod supervisor;
mod up;

use std::{convert::Infallible, ffi::OsString, os::unix::process::CommandExt, path::Path};

use anyhow::{Context, ensure};

pub use blueprint::{Kind, Node, Shape};
pub use firmware::firmware;
pub use folder::Folder;
pub use network::Host;
pub use programs::command;
pub use supervisor::supervise;
pub use up::up;

/// Replaces this process with `words`, run on one of the lab's hosts.
pub fn exec(dir: &Path, host: Host, words: &[OsString]) -> anyhow::Result<Infallible> {
    require_root()?;
    let absent = || format!("no lab is running in {}: start one with `multios lab up`", dir.display());
    let folder = Folder::open(dir)?.with_context(absent)?;
    let supervisor = lock::holder(&folder.supervisor_lock())?.with_context(absent)?;
    let mut network = OsString::from("--net=");
    network.push(folder.network(host));
    let error = command("nsenter")?
        .arg(network)
        // In the lab's PID namespace, whatever the command leaves running ends with the lab.
        .arg(format!("--pid=/proc/{}/ns/pid", supervisor.as_raw_nonzero()))
        .arg("--")
        .args(words)
        .env("KUBECONFIG", folder.kubeconfig())
        .env("PATH", programs::search_path())
        .exec();
    Err(error).context("cannot run nsenter")
}

/// Ends the lab in `dir` and removes its files. Returns whether there was one.
pub fn down(dir: &Path) -> anyhow::Result<bool> {
    require_root()?;
    let Some(folder) = Folder::open(dir)? else { return Ok(false) };
    let _locks = [lock::seize(&folder.up_lock())?, lock::seize(&folder.supervisor_lock())?];
    folder.remove()?;
    Ok(true)
}

fn require_root() -> anyhow::Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "the lab makes namespaces, which needs root: use sudo");
    Ok(())
}
