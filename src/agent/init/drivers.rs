//! Loads the driver of each device, by its modalias.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Context;

use super::{program, sysfs};

/// These serve devices that appear some time after their controller's driver has loaded.
const ALWAYS: [&str; 2] = ["sd_mod", "evdev"];

#[derive(Default)]
pub struct Drivers {
    seen: BTreeSet<PathBuf>,
}

impl Drivers {
    pub fn load() -> anyhow::Result<Self> {
        let mut drivers = Self::default();
        modprobe(ALWAYS.map(String::from).into())?;
        drivers.load_for_new_devices()?;
        Ok(drivers)
    }

    /// A driver may bring a bus with further devices, so this goes on until none is new.
    pub fn load_for_new_devices(&mut self) -> anyhow::Result<()> {
        loop {
            let devices =
                sysfs::entries("/sys/bus").into_iter().flat_map(|bus| sysfs::entries(bus.join("devices")));
            let aliases: BTreeSet<_> = devices
                .filter(|device| self.seen.insert(device.clone()))
                .filter_map(|device| sysfs::attribute(&device, "modalias"))
                .collect();
            if aliases.is_empty() {
                return Ok(());
            }
            modprobe(aliases)?;
        }
    }
}

/// The exit status says nothing, since most devices need no driver of ours.
fn modprobe(names: BTreeSet<String>) -> anyhow::Result<()> {
    program("modprobe").args(["-q", "-a"]).args(names).status().map(drop).context("cannot run modprobe")
}
