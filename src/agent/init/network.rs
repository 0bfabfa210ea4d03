//! Gives the interface that the node booted from its address.

use std::{
    fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};

use super::{drivers::Drivers, program, say, sysfs};
use crate::model::MacAddress;

const POLL_PERIOD: Duration = Duration::from_millis(100);
const COMPLAIN_AFTER: Duration = Duration::from_secs(10);

const HOOK_PATH: &str = "/tmp/dhcp-hook";
/// udhcpc runs this before it asks, and again with the lease in its environment.
const HOOK: &str = r#"#!/bin/sh -e
case "$1" in
deconfig)
    ip link set lo up
    ip link set "$interface" up ;;
bound)
    ip address add "$ip/$mask" dev "$interface"
    [ -z "$router" ] || ip route add default via "${router%% *}"
    echo "multios: $hostname has the address $ip on $interface" ;;
esac
"#;

/// Waits as long as it takes: a switch port may need a minute to forward. The address is fixed,
/// so the lease is not renewed.
pub fn bring_up(drivers: &mut Drivers) -> anyhow::Result<()> {
    let mac =
        boot_mac(&fs::read_to_string("/proc/cmdline")?).context("the kernel's command line has no BOOTIF")?;
    let interface = await_interface(mac, drivers)?;
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(HOOK_PATH)?
        .write_all(HOOK.as_bytes())?;
    let mut client = program("udhcpc");
    client.args(["-f", "-q", "-T", "1", "-A", "1", "-s", HOOK_PATH, "-i", &interface]);
    let status = client.status().context("cannot run udhcpc")?;
    ensure!(status.success(), "udhcpc failed on {interface} ({status})");
    Ok(())
}

/// As PXELINUX spells it: the hardware type, 01 for Ethernet, then the address.
fn boot_mac(command_line: &str) -> Option<MacAddress> {
    command_line.split_whitespace().find_map(|word| word.strip_prefix("BOOTIF=01-")?.parse().ok())
}

fn await_interface(mac: MacAddress, drivers: &mut Drivers) -> anyhow::Result<String> {
    let mut complaint_due = Some(Instant::now() + COMPLAIN_AFTER);
    loop {
        let interfaces = sysfs::entries("/sys/class/net");
        if let Some(found) =
            interfaces.iter().find(|interface| sysfs::is(interface, "address", &mac.to_string()))
        {
            return Ok(sysfs::name(found));
        }
        if complaint_due.take_if(|due| Instant::now() > *due).is_some() {
            say(format_args!(
                "no interface has the address {mac} yet; this kernel may lack its driver or firmware"
            ));
        }
        thread::sleep(POLL_PERIOD);
        drivers.load_for_new_devices()?;
    }
}
