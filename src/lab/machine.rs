//! A node as its BMC sees it: power, the power button, and the device to boot next.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::{
    blueprint::Node,
    folder::{Folder, append_to, create_private, unless_missing},
    isolation::{Network, spawn_contained, write_pid_file},
    programs,
    qemu::{self, Accelerator},
    service::Part,
};

const DISK_SIZE: u64 = 8 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootDevice {
    Network,
    Disk,
}

pub enum Board {
    Qemu(Accelerator),
    Process(Network),
}

/// It needs a thread of its own, which is the parent of its process.
pub struct Machine {
    folder: Folder,
    node: Node,
    board: Board,
    /// The boot override. It holds for one boot.
    pub next_boot: Option<BootDevice>,
    running: Option<Child>,
}

impl Machine {
    pub fn new(folder: Folder, node: Node, board: Board) -> anyhow::Result<Self> {
        create_private(&folder.disk(node))?.set_len(DISK_SIZE)?;
        append_to(&folder.serial(node))?;
        Ok(Self { folder, node, board, next_boot: None, running: None })
    }

    pub fn node(&self) -> Node {
        self.node
    }

    pub fn is_on(&mut self) -> anyhow::Result<bool> {
        if self.running.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None))) {
            self.power_off()?;
        }
        Ok(self.running.is_some())
    }

    pub fn power_on(&mut self) -> anyhow::Result<()> {
        if self.is_on()? {
            return Ok(());
        }
        let (folder, node, part) = (&self.folder, self.node, Part::Machine(self.node));
        let (usual, next) = (self.usual_boot_device(), self.next_boot.take());
        let child = match &self.board {
            Board::Qemu(accelerator) => qemu::start(folder, node, *accelerator, usual, next)?,
            Board::Process(network) => {
                let mut command = part.prepare(folder, programs::multios())?;
                command.args(["lab", "firmware", &node.0.to_string()]).arg("--dir").arg(folder.root());
                command.args((next.unwrap_or(usual) == BootDevice::Disk).then_some("--from-disk"));
                let serial = append_to(&folder.serial(node))?;
                command.stdout(serial.try_clone()?).stderr(serial);
                network.move_in()?;
                spawn_contained(&mut command)?
            }
        };
        write_pid_file(&folder.pid_file(part), self.running.insert(child))
    }

    /// A file stands in for a system that has put its own entry first in the firmware's boot order.
    fn usual_boot_device(&self) -> BootDevice {
        let disk_first = self.folder.run().join(format!("{}.disk-first", self.node)).exists();
        if disk_first { BootDevice::Disk } else { BootDevice::Network }
    }

    pub fn power_off(&mut self) -> anyhow::Result<()> {
        let Some(mut child) = self.running.take() else { return Ok(()) };
        child.kill()?;
        child.wait()?;
        unless_missing(std::fs::remove_file(self.folder.pid_file(Part::Machine(self.node))))?;
        if let Board::Process(network) = &self.board {
            network.ip("link set eth0 down")?;
            network.ip("address flush dev eth0")?;
        }
        Ok(())
    }

    pub fn reset(&mut self) -> anyhow::Result<()> {
        if self.is_on()? {
            self.power_off()?;
            self.power_on()?;
        }
        Ok(())
    }

    pub fn press_power_button(&mut self) -> anyhow::Result<()> {
        match (self.is_on()?, &mut self.running, &self.board) {
            (true, Some(child), Board::Qemu(_)) => qemu::press_power_button(child),
            (true, Some(child), Board::Process(_)) => kill_process(Pid::from_child(child), Signal::TERM)?,
            _ => {}
        }
        Ok(())
    }
}
