//! A node's BMC: OpenIPMI's `ipmi_sim`, whose chassis commands reach the node's [`Machine`].

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    time::Duration,
};

use anyhow::bail;

use super::{
    blueprint::Node,
    folder::Folder,
    machine::{BootDevice, Machine},
    programs::command,
};

pub const USERNAME: &str = "admin";
pub const PASSWORD: &str = "lab";
const CHASSIS_PORT: u16 = 624;

/// The names that ipmi_sim gives the boot devices. Its "default" is the default hard disk.
const BOOT_DEVICES: [(&str, Option<BootDevice>); 3] =
    [("none", None), ("pxe", Some(BootDevice::Network)), ("default", Some(BootDevice::Disk))];

/// Writes the simulator's files, and returns the socket that its chassis commands arrive on.
pub fn install(folder: &Folder, node: Node) -> anyhow::Result<TcpListener> {
    let (address, guid) = (node.bmc_address(), node.uuid().replace('-', ""));
    let lan = format!(
        r#"name "{node}"
set_working_mc 0x20
startlan 1
  addr {address} 623
  priv_limit admin
  guid {guid}
endlan
chassis_control "sh {node}.chassis"
user 2 true "{USERNAME}" "{PASSWORD}" admin 16
"#
    );
    let controller =
        "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n";
    // A refusal is an empty answer, which grep turns into the exit status that ipmi_sim looks for.
    let chassis = format!("echo \"$*\" | busybox nc {address} {CHASSIS_PORT} | grep .\n");
    for (extension, text) in [("lan", lan.as_str()), ("emu", controller), ("chassis", &chassis)] {
        fs::write(folder.run().join(format!("{node}.{extension}")), text)?;
    }
    Ok(TcpListener::bind((address, CHASSIS_PORT))?)
}

pub fn simulator(node: Node) -> anyhow::Result<Command> {
    let mut command = command("ipmi_sim")?;
    command.args(format!("-c {node}.lan -f {node}.emu -s . -n -p").split(' '));
    Ok(command)
}

pub fn serve_chassis(listener: &TcpListener, mut machine: Machine) -> anyhow::Result<()> {
    for stream in listener.incoming() {
        if let Err(error) = answer(&stream?, &mut machine) {
            tracing::warn!(node = %machine.node(), "a chassis command failed: {error:#}");
        }
    }
    Ok(())
}

fn answer(mut stream: &TcpStream, machine: &mut Machine) -> anyhow::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    let mut request = String::new();
    BufReader::new(stream).read_line(&mut request)?;
    let reply = match request.split_whitespace().collect::<Vec<_>>()[..] {
        ["get", "power"] => format!("power:{}", u8::from(machine.is_on()?)),
        ["get", "boot"] => {
            let named = BOOT_DEVICES.iter().find(|(_, device)| *device == machine.next_boot);
            format!("boot:{}", named.map_or("none", |(name, _)| name))
        }
        ["set", setting, value] => {
            tracing::info!(node = %machine.node(), "set {setting} {value}");
            set(machine, setting, value).map(|()| "done".to_owned())?
        }
        _ => bail!("{request:?} is not supported"),
    };
    Ok(writeln!(stream, "{reply}")?)
}

fn set(machine: &mut Machine, setting: &str, value: &str) -> anyhow::Result<()> {
    match (setting, value, BOOT_DEVICES.iter().find(|(name, _)| *name == value)) {
        ("power", "1", _) => machine.power_on(),
        ("power", "0", _) => machine.power_off(),
        ("reset", "1", _) => machine.reset(),
        ("shutdown", "1", _) => machine.press_power_button(),
        ("boot", _, Some((_, device))) => {
            machine.next_boot = *device;
            Ok(())
        }
        _ => bail!("{setting} {value} is not supported"),
    }
}
