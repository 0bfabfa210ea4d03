//! The programs that the lab runs, and where to get them.

use std::{
    env,
    ffi::OsString,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::blueprint::{Kind, Shape};
use crate::netboot::environment::Kernel;

/// Where `make setup` puts what it cannot install as a package.
const TOOLS: &str = "/usr/local/lib/multios-lab";

/// Programs and files, each with where it comes from.
type Needs = &'static [(&'static str, &'static str)];

const CONTROL_PLANE: Needs = &[
    ("etcd", "an etcd release"),
    ("kube-apiserver", "a Kubernetes release"),
    ("kube-controller-manager", "a Kubernetes release"),
    ("ip", "the package iproute2"),
    ("nsenter", "the package util-linux"),
];
const CLUSTER: Needs = &[
    ("ipmi_sim", "the package openipmi"),
    ("busybox", "the package busybox-static"),
    ("dropbear", "the package dropbear-bin"),
    ("ssh-keygen", "the package openssh-client"),
    ("/usr/lib/ipxe/undionly.kpxe", "the package ipxe"),
    ("sgdisk", "the package gdisk"),
    ("mformat", "the package mtools"),
    ("mke2fs", "the package e2fsprogs"),
    ("grub-mkimage", "the package grub-common"),
    ("/usr/lib/grub/i386-pc/boot.img", "the package grub-pc-bin"),
    ("/usr/lib/grub/x86_64-efi/kernel.img", "the package grub-efi-amd64-bin"),
];
const VM: Needs =
    &[(super::qemu::PROGRAM, "the package qemu-system-x86"), (super::qemu::UEFI_CODE, "the package ovmf")];

/// Names all that is missing at once, before anything is started.
pub fn check(shape: Shape) -> anyhow::Result<()> {
    let needs: &[Needs] = match shape {
        Shape::ControlPlane => &[CONTROL_PLANE],
        Shape::Cluster { kind: Kind::Process, .. } => &[CONTROL_PLANE, CLUSTER],
        Shape::Cluster { kind: Kind::Vm, .. } => &[CONTROL_PLANE, CLUSTER, VM],
    };
    let missing = needs.concat().into_iter().filter(|(name, _)| find(name).is_err());
    let list: String = missing.map(|(name, source)| format!("\n  {name}, from {source}")).collect();
    ensure!(list.is_empty(), "the lab needs these, which `make setup` installs:{list}");
    Ok(())
}

pub fn search_path() -> OsString {
    let mut path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    path.push(format!(":{TOOLS}/bin:/usr/sbin:/sbin"));
    path
}

pub fn find(program: &str) -> anyhow::Result<PathBuf> {
    let found = env::split_paths(&search_path()).map(|dir| dir.join(program)).find(|path| path.is_file());
    Ok(std::path::absolute(
        found.with_context(|| format!("{program} is missing: `make setup` installs it"))?,
    )?)
}

/// A command for a program on PATH, or one that `make setup` installed.
pub fn command(program: &str) -> anyhow::Result<Command> {
    Ok(Command::new(find(program)?))
}

/// This very program. The path holds even after a rebuild has replaced the file.
pub fn multios() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("multios");
    command
}

/// The distribution's kernel, unpacked but not installed.
pub fn kernel() -> anyhow::Result<Kernel> {
    Kernel::newest_under(&Path::new(TOOLS).join("kernel"))
        .context("the guests' kernel is missing: `make setup` unpacks it")
}

pub fn agent() -> anyhow::Result<PathBuf> {
    let agent = env::current_exe()?.with_file_name("multios-agent");
    ensure!(agent.is_file(), "{} is missing: `cargo build` makes it", agent.display());
    Ok(agent)
}

/// Runs a short command, which does not outlive its caller. An error quotes what it said.
pub fn run(command: &mut Command) -> anyhow::Result<()> {
    // SAFETY: the closure makes one system call and does not allocate.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {command:?}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}): {}", output.status, said.trim());
    Ok(())
}

/// The last lines of a log, to go below an error message.
pub fn tail(log: &Path) -> String {
    const LINES: usize = 12;
    let bytes = std::fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES)..].iter().map(|line| format!("\n  {line}")).collect()
}
