//! The lab's two images: a kernel, busybox and an SSH server, with a small file system on /data.

use std::{fs, path::Path, process::Command};

use anyhow::Context;

use super::{
    folder::Folder,
    programs::{self, find, run},
};
use crate::netboot::environment::{Initramfs, Kernel};

pub const IMAGES: [&str; 2] = ["default", "demo"];
pub const SSH_PORT: u16 = 22;
pub const LEASE_SCRIPT: &str = include_str!("lease.sh");
const CLIENT_KEY: &str = "ssh_key";

const FILES: [(&str, u32, &str); 6] = [
    ("init", 0o755, include_str!("init.sh")),
    ("etc/lease", 0o755, LEASE_SCRIPT),
    ("etc/passwd", 0o644, "root:x:0:0::/root:/bin/sh\n"),
    ("etc/inittab", 0o644, "::shutdown:/bin/umount /data\n"),
    (
        "etc/acpi/PWRF/00000080",
        0o755,
        "#!/bin/sh\necho 'Powering off' >/dev/console\numount /data\npoweroff -f\n",
    ),
    ("bin/hang", 0o755, "#!/bin/sh\n(sleep 1; echo c >/proc/sysrq-trigger) </dev/null >/dev/null 2>&1 &\n"),
];

/// Writes NAME.raw for each of [`IMAGES`] into the private folder, and the SSH configuration.
pub fn build(folder: &Folder, kernel: &Kernel) -> anyhow::Result<()> {
    let dir = folder.run();
    let command = |program| {
        let mut command = programs::command(program)?;
        command.current_dir(&dir).env("PATH", programs::search_path());
        anyhow::Ok::<Command>(command)
    };
    run(command("ssh-keygen")?.args(["-q", "-t", "ed25519", "-N", "", "-f", CLIENT_KEY]))?;
    run(command("dropbearkey")?.args(["-t", "ed25519", "-f", "host_key"]))?;
    fs::write(folder.ssh_config(), ssh_config(folder, &dir.join(CLIENT_KEY))?)?;

    let mut root = Initramfs::default();
    root.add_busybox()?;
    root.add_drivers(&kernel.modules)?;
    root.add_program("bin/dropbear", &find("dropbear")?)?;
    root.add_file("etc/dropbear/dropbear_ed25519_host_key", 0o600, fs::read(dir.join("host_key"))?);
    root.add_file("root/.ssh/authorized_keys", 0o600, fs::read(dir.join(CLIENT_KEY).with_extension("pub"))?);
    for (path, mode, text) in FILES {
        root.add_file(path, mode, text.into());
    }
    root.write(&dir.join("guest.initrd"))?;

    fs::write(dir.join("make-disk.sh"), include_str!("make-disk.sh"))?;
    for name in IMAGES {
        run(command("sh")?.args(["make-disk.sh", name]).arg(&kernel.image).arg("guest.initrd"))?;
    }
    Ok(())
}

fn ssh_config(folder: &Folder, key: &Path) -> anyhow::Result<String> {
    let key = key.to_str().context("the lab's path is not UTF-8")?;
    let key = key.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    let hosts = folder.shape().nodes().map(|node| format!("Host {node}\n  HostName {}\n", node.address()));
    // A node's host key changes with its image, and only the lab is on this network.
    Ok(format!(
        "{}Host *
  User root
  IdentityFile \"{key}\"
  IdentitiesOnly yes
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
  ConnectTimeout 60
",
        hosts.collect::<String>()
    ))
}
