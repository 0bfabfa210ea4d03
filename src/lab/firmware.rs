//! A `process` node while its power is on: a stand-in for firmware, iPXE and the kernel.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use anyhow::{Context, ensure};
use tokio::{
    process::Command,
    signal::unix::{SignalKind, signal},
};

use super::{
    blueprint::{HEAD_ADDRESS, Node},
    folder::Folder,
    guest, programs,
};
use crate::netboot;

const SCRIPT_LIMIT: Duration = Duration::from_secs(30);

/// Prints what a serial console would show. SIGTERM is the power button.
pub async fn firmware(dir: &Path, node: Node, from_disk: bool) -> anyhow::Result<()> {
    ensure!(std::process::id() == 1, "only a lab's BMC starts the firmware");
    let mut button = signal(SignalKind::terminate())?;
    let folder = Folder::open(dir)?.context("the lab has been removed")?;
    tokio::select! {
        outcome = boot(&folder, node, from_disk) => outcome,
        _ = button.recv() => {
            println!("Powering off");
            Ok(())
        }
    }
}

async fn boot(folder: &Folder, node: Node, from_disk: bool) -> anyhow::Result<()> {
    println!("Power on");
    let script = if from_disk { Ok(String::new()) } else { fetch_script(node).await };
    let script = script.inspect_err(|error| println!("No network boot: {error:#}")).unwrap_or_default();
    if let Some(arguments) = netboot::kernel_arguments(&script) {
        println!("Booting the agent");
        let mut agent = Command::new(programs::agent()?);
        agent.args(["run", "--kernel-arguments", arguments, "--disk"]).arg(folder.disk(node));
        println!("The agent ended ({})", agent.status().await?);
    } else {
        println!("Booting from disk (a process node only idles)");
    }
    std::future::pending().await
}

async fn fetch_script(node: Node) -> anyhow::Result<String> {
    let hook = format!("./{node}.lease");
    fs::write(&hook, guest::LEASE_SCRIPT)?;
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755))?;
    programs::run(programs::command("ip")?.args(["link", "set", "eth0", "up"]))?;
    let mut dhcp = Command::from(programs::command("busybox")?);
    dhcp.args("udhcpc -f -n -q -i eth0 -t 30 -T 1 -s".split(' ')).arg(hook);
    ensure!(dhcp.status().await?.success(), "no DHCP lease");

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(SCRIPT_LIMIT).build()?;
    let response = client.get(netboot::script_url(HEAD_ADDRESS, node.mac())).send().await?;
    Ok(response.error_for_status()?.text().await?)
}
