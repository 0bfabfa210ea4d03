//! Network and PID namespaces. They have no names, so they end with their last user.

use std::{
    fs::{self, File},
    os::fd::{AsFd, AsRawFd},
    panic::resume_unwind,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
};

use anyhow::Context;
use rustix::{
    process::{Pid, PidfdFlags, pidfd_open},
    thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe},
};

use super::programs;

pub struct Network(File);

impl Network {
    pub fn new() -> anyhow::Result<Self> {
        let network = in_own_thread(|| {
            unshare(UnshareFlags::NEWNET).context("cannot make a network namespace")?;
            Ok(Self(File::open("/proc/thread-self/ns/net")?))
        })?;
        network.ip("link set lo up")?;
        Ok(network)
    }

    /// The sockets and processes that `work` makes belong to this network. It must wait for its processes.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
        in_own_thread(|| {
            self.move_in()?;
            work()
        })
    }

    /// Moves the calling thread here for good.
    pub fn move_in(&self) -> anyhow::Result<()> {
        Ok(move_into_link_name_space(self.0.as_fd(), Some(LinkNameSpaceType::Network))?)
    }

    pub fn ip(&self, words: &str) -> anyhow::Result<()> {
        self.enter(|| programs::run(programs::command("ip")?.args(words.split(' '))))
    }

    /// How other processes name this network.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        Ok(Path::new("/proc").join(fs::read_link("/proc/self")?).join(format!("fd/{}", self.0.as_raw_fd())))
    }
}

/// Starts `command` as process 1 of a new PID namespace: when it ends, so does all that it started.
pub fn spawn_contained(command: &mut Command) -> anyhow::Result<Child> {
    // Not in a thread of its own: the child would become an orphan, which the supervisor reaps.
    let own = File::open("/proc/thread-self/ns/pid")?;
    unshare(UnshareFlags::NEWPID).context("cannot make a PID namespace")?;
    let child = command.spawn();
    move_into_link_name_space(own.as_fd(), Some(LinkNameSpaceType::ProcessID))?;
    Ok(child?)
}

/// Writes the number that `child` has outside the lab's PID namespace. /proc is still the host's.
pub fn write_pid_file(path: &Path, child: &Child) -> anyhow::Result<()> {
    let process = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", process.as_raw_fd()))?;
    let pid = info.lines().find_map(|line| line.strip_prefix("Pid:")).context("the kernel names no pid")?;
    let draft = path.with_extension("new");
    fs::write(&draft, format!("{}\n", pid.trim()))?;
    Ok(fs::rename(draft, path)?)
}

fn unshare(namespace: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and no caller asks for that.
    unsafe { unshare_unsafe(namespace) }
}

/// Namespaces are a property of a thread, and its children inherit them.
fn in_own_thread<T: Send>(work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|panic| resume_unwind(panic)))
}
