//! Process 1 of the management environment. It mounts no disk.

mod drivers;
mod inventory;
mod network;
mod power_button;
mod sysfs;

use std::{
    fmt::Display,
    fs,
    io::{self, Write},
    os::unix::process::ExitStatusExt,
    panic,
    process::{Command, ExitStatus},
    thread,
    time::Duration,
};

use anyhow::Context;
use rustix::{
    mount::{MountFlags, mount},
    process::{WaitOptions, wait},
};

use drivers::Drivers;
pub use inventory::inventory;

/// How often to look for new devices and for processes that have ended.
const IDLE_PERIOD: Duration = Duration::from_secs(1);

/// Never ends, since the kernel would panic and print over the cause. The operator resets the node.
///
/// Only this thread starts processes, so that reaping orphans takes no exit status from anyone.
pub fn run() -> ! {
    if let Ok(Err(error)) = panic::catch_unwind(supervise) {
        say(format_args!("cannot go on: {error:#}"));
    }
    loop {
        thread::park();
    }
}

fn supervise() -> anyhow::Result<()> {
    for (kind, place) in [("proc", "/proc"), ("sysfs", "/sys"), ("devtmpfs", "/dev"), ("tmpfs", "/tmp")] {
        fs::create_dir_all(place)?;
        mount(kind, place, kind, MountFlags::NOSUID, None)
            .with_context(|| format!("cannot mount {place}"))?;
    }
    let mut drivers = Drivers::load()?;
    if let Err(error) = power_button::watch() {
        say(format_args!("the power button will not work: {error}"));
    }
    network::bring_up(&mut drivers)?;

    let agent = program("/proc/self/exe").arg("run").spawn().context("cannot start the agent")?.id();
    loop {
        thread::sleep(IDLE_PERIOD);
        while let Ok(Some((process, status))) = wait(WaitOptions::NOHANG) {
            if process.as_raw_pid() as u32 == agent {
                let status = ExitStatus::from_raw(status.as_raw());
                say(format_args!("the agent has ended ({status}); waiting for a reset"));
            }
        }
        drivers.load_for_new_devices()?;
    }
}

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("PATH", "/bin");
    command
}

/// Unlike `eprintln`, this does not panic on a machine without a console.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("multios: {message}\n").as_bytes());
}
