//! `multios lab`: a virtual cluster on this machine.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::lab::{self, Folder, Host, Kind, Node, Shape};

const DEFAULT_DIR: &str = "/var/lib/multios-lab";

#[derive(clap::Args)]
pub struct Place {
    /// The lab's folder.
    #[arg(long, env = "MULTIOS_LAB", default_value = DEFAULT_DIR)]
    dir: PathBuf,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a lab, and return when its nodes run the default image.
    Up {
        #[command(flatten)]
        place: Place,
        /// How many nodes. Odd ones boot by BIOS, even ones by UEFI.
        #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=i64::from(Node::MAX)))]
        nodes: u8,
        /// What the nodes are.
        #[arg(long, value_enum, default_value_t = Kind::Vm)]
        kind: Kind,
        /// Start only Kubernetes with the resource definitions, to run roles by hand.
        #[arg(long, conflicts_with_all = ["nodes", "kind"])]
        control_plane_only: bool,
    },
    /// Run a command on a spare host of the boot network.
    Exec {
        #[command(flatten)]
        place: Place,
        /// Where to run it.
        #[arg(long, value_enum, default_value_t = Host::Spare)]
        on: Host,
        /// The command and its arguments.
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// End a lab and remove its files, the nodes' disks included.
    Down(Place),
    #[command(hide = true)]
    Supervise(Place),
    #[command(hide = true)]
    Firmware {
        #[command(flatten)]
        place: Place,
        node: u8,
        #[arg(long)]
        from_disk: bool,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Up { place, nodes, kind, control_plane_only } => {
            let shape = if control_plane_only { Shape::ControlPlane } else { Shape::Cluster { kind, nodes } };
            let folder = lab::up(&place.dir, shape, |step| eprintln!("{step}")).await?;
            print_usage(&folder);
        }
        Command::Exec { place, on, command } => match lab::exec(&place.dir, on, &command)? {},
        Command::Down(Place { dir }) => match lab::down(&dir)? {
            true => println!("The lab in {} is gone.", dir.display()),
            false => println!("There is no lab in {}.", dir.display()),
        },
        Command::Supervise(place) => lab::supervise(&place.dir).await?,
        Command::Firmware { place, node, from_disk } => {
            lab::firmware(&place.dir, Node(node), from_disk).await?
        }
    }
    Ok(())
}

fn print_usage(folder: &Folder) {
    let sudo = if std::env::var_os("SUDO_UID").is_some() { "sudo " } else { "" };
    let is_default = folder.root() == Path::new(DEFAULT_DIR);
    let dir = if is_default { String::new() } else { format!(" --dir {}", quoted(folder.root())) };
    println!("\nThe lab is up.\n\n  export KUBECONFIG={}", quoted(&folder.kubeconfig()));
    println!("  kubectl get multios --all-namespaces");
    if let Shape::Cluster { kind, .. } = folder.shape() {
        println!("  tail -f {}", quoted(&folder.serial(Node(1))));
        if kind == Kind::Vm {
            println!("  {sudo}multios lab exec{dir} -- ssh -F {} node1", quoted(&folder.ssh_config()));
        }
    }
    println!("  {sudo}multios lab down{dir}");
}

/// As one word for a shell.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
