//! `multios environment`.

use std::path::PathBuf;

use crate::netboot::environment::{self, Kernel, Sources};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build it from a Debian or Ubuntu kernel. Needs the packages busybox-static, ipxe, grub-common and grub-efi-amd64-bin.
    Build {
        /// The folder to fill. A running boot server may be using it.
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
        /// Take the newest kernel under this folder, which may be an unpacked kernel package.
        #[arg(long, value_name = "DIR", default_value = "/", conflicts_with_all = ["kernel", "modules"])]
        root: PathBuf,
        /// Take this kernel, such as /boot/vmlinuz-VERSION.
        #[arg(long, value_name = "FILE", requires = "modules")]
        kernel: Option<PathBuf>,
        /// That kernel's modules, such as /lib/modules/VERSION.
        #[arg(long, value_name = "DIR", requires = "kernel")]
        modules: Option<PathBuf>,
        /// The agent [default: multios-agent beside this program]
        #[arg(long, value_name = "FILE")]
        agent: Option<PathBuf>,
    },
}

pub async fn run(Command::Build { output, root, kernel, modules, agent }: Command) -> anyhow::Result<()> {
    let kernel = match kernel.zip(modules) {
        Some((image, modules)) => Kernel { image, modules },
        None => Kernel::newest_under(&root)?,
    };
    let agent = agent.unwrap_or(std::env::current_exe()?.with_file_name("multios-agent"));
    let sources = Sources { kernel, agent };
    environment::build(&sources, &output)?;
    println!("Built {} from {}", output.display(), sources.kernel.image.display());
    Ok(())
}
