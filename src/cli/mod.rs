//! The two command lines: parse arguments, start the work, print.

mod check_in;
mod connection;
mod crds;
mod environment;
mod gantt;
mod image;
mod image_transfer;
mod lab;
mod node;
mod occurrence;
mod plan;
mod receive;
mod serve;
mod store;
mod table;
mod usage;

use std::{io::IsTerminal, process::ExitCode};

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::client::Act;

/// Share one bare-metal cluster between many operating systems.
#[derive(Parser)]
#[command(name = "multios", version)]
enum Multios {
    /// Make a booking, or one occurrence of it, last longer.
    Extend(occurrence::Extend),
    /// End a booking, or its running occurrence, now. Its disks are saved as usual.
    Release(occurrence::Which),
    /// Give up the next occurrence of a booking.
    Skip(occurrence::Which),
    /// Check manifests and show what they would be granted, without a cluster.
    Plan(plan::Command),
    /// Show what each project has used and booked.
    Usage(usage::Command),
    /// Work with disk images.
    #[command(subcommand)]
    Image(image::Command),
    /// Look after nodes.
    #[command(subcommand)]
    Node(node::Command),
    /// Run the controllers and servers.
    Serve(Box<serve::Command>),
    /// Print the CustomResourceDefinitions.
    Crds(crds::Command),
    /// The management environment, which nodes boot over the network.
    #[command(subcommand)]
    Environment(environment::Command),
    /// A virtual cluster on this machine.
    #[command(subcommand)]
    Lab(lab::Command),
}

/// Writes a node's disk. As process 1, it is the init of the management environment.
#[derive(Parser)]
#[command(name = "multios-agent", version)]
enum Agent {
    /// Write a disk from `multios image send`.
    Receive(receive::Command),
    /// Save a disk to `multios image collect`.
    Save(receive::Save),
    /// Check in with the image server that the kernel's command line names, and do its job.
    Run(check_in::Command),
}

pub fn multios() -> ExitCode {
    run(async {
        match Multios::parse() {
            Multios::Extend(command) => occurrence::run(command.which, Act::Extend(command.by)).await,
            Multios::Release(which) => occurrence::run(which, Act::Release).await,
            Multios::Skip(which) => occurrence::run(which, Act::Skip).await,
            Multios::Plan(command) => plan::run(command),
            Multios::Usage(command) => usage::run(command).await,
            Multios::Image(command) => image::run(command).await,
            Multios::Node(command) => node::run(command).await,
            Multios::Serve(command) => serve::run(*command).await,
            Multios::Crds(command) => crds::run(command),
            Multios::Environment(command) => environment::run(command).await,
            Multios::Lab(command) => lab::run(command).await,
        }
    })
}

pub fn agent() -> ExitCode {
    if std::process::id() == 1 && std::env::args_os().next().is_some_and(|program| program == "/init") {
        crate::agent::init::run()
    }
    run(async {
        match Agent::parse() {
            Agent::Run(command) => check_in::run(command).await,
            Agent::Save(command) => receive::save(command).await,
            Agent::Receive(command) => receive::run(command).await,
        }
    })
}

fn run(work: impl Future<Output = anyhow::Result<()>>) -> ExitCode {
    let filter = EnvFilter::try_from_env("MULTIOS_LOG").unwrap_or_else(|_| "warn,multios=info".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(work);
        // A thread that is stuck on a dead disk must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
