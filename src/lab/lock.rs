//! Tells which process is the lab's. A pid file outlives its process, and pids are reused;
//! a record lock ends with its holder, and the kernel says who that is.

use std::{fs::File, path::Path};

use anyhow::{Context, ensure};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::{FlockOperation, fcntl_lock},
    io::{Errno, retry_on_intr},
    process::{FlockType, Pid, PidfdFlags, Signal, fcntl_getlk, pidfd_open, pidfd_send_signal},
};

use super::folder::{append_to, unless_missing};

const EXIT_LIMIT: Timespec = Timespec { tv_sec: 60, tv_nsec: 0 };

/// The lock lasts until this process closes any descriptor of the file.
pub fn hold(path: &Path) -> anyhow::Result<File> {
    let file = append_to(path)?;
    fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).context("the lab is being removed")?;
    Ok(file)
}

pub fn holder(path: &Path) -> anyhow::Result<Option<Pid>> {
    unless_missing(File::open(path))?.map_or(Ok(None), |file| holder_of(&file))
}

fn holder_of(file: &File) -> anyhow::Result<Option<Pid>> {
    let lock = fcntl_getlk(file, &FlockType::WriteLock.into())?;
    lock.map(|lock| lock.pid.context("the lab was started outside this PID namespace")).transpose()
}

/// Kills the holder, waits until it is gone, and takes the lock.
pub fn seize(path: &Path) -> anyhow::Result<Option<File>> {
    let Some(file) = unless_missing(File::options().append(true).create(true).open(path))? else {
        return Ok(None);
    };
    loop {
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => return Ok(Some(file)),
            Err(Errno::AGAIN | Errno::ACCESS) => kill_holder(&file)?,
            Err(error) => return Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }
}

fn kill_holder(file: &File) -> anyhow::Result<()> {
    let Some(pid) = holder_of(file)? else { return Ok(()) };
    let process = match pidfd_open(pid, PidfdFlags::empty()) {
        Err(Errno::SRCH) => return Ok(()),
        opened => opened?,
    };
    // The descriptor names one process for good. Was that still the holder?
    if holder_of(file)? == Some(pid) && pidfd_send_signal(&process, Signal::KILL).is_ok() {
        let exited = retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&EXIT_LIMIT)))?;
        ensure!(exited > 0, "process {} was killed but has not ended", pid.as_raw_nonzero());
    }
    Ok(())
}
