//! The lab's long-lived processes, each with a log and a pid file.

use std::{
    fmt,
    process::{Command, Stdio},
};

use anyhow::Context;

use super::{
    blueprint::{Node, SYSTEM_NAMESPACE, Shape},
    bmc,
    folder::{Folder, append_to},
    isolation::write_pid_file,
    kubernetes, programs,
};

/// The management environment's place in the private folder.
pub const ENVIRONMENT: &str = "environment";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Supervisor,
    Service(Service),
    /// A node's QEMU or stand-in firmware, while its power is on.
    Machine(Node),
}

/// What the supervisor restarts when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Etcd,
    ApiServer,
    ControllerManager,
    Images,
    Boot,
    Operator,
    Bmc(Node),
}

impl Part {
    pub fn all(shape: Shape) -> impl Iterator<Item = Self> {
        use Service::{ApiServer, Boot, ControllerManager, Etcd, Images, Operator};
        let services = [Etcd, ApiServer, ControllerManager, Images, Boot, Operator].map(Self::Service);
        let of_nodes =
            shape.nodes().flat_map(|node| [Self::Service(Service::Bmc(node)), Self::Machine(node)]);
        [Self::Supervisor].into_iter().chain(services).chain(of_nodes)
    }

    /// Gives `command` this part's log and the lab's surroundings.
    pub fn prepare(self, folder: &Folder, mut command: Command) -> anyhow::Result<Command> {
        let log = append_to(&folder.log(self))?;
        command.stdin(Stdio::piped()).stdout(log.try_clone()?).stderr(log);
        command
            .current_dir(folder.run())
            .env("KUBECONFIG", "../kubeconfig")
            .env("PATH", programs::search_path());
        Ok(command)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Supervisor => f.write_str("supervisor"),
            Self::Machine(node) => node.fmt(f),
            Self::Service(Service::Etcd) => f.write_str("etcd"),
            Self::Service(Service::ApiServer) => f.write_str("kube-apiserver"),
            Self::Service(Service::ControllerManager) => f.write_str("kube-controller-manager"),
            Self::Service(Service::Images) => f.write_str("images"),
            Self::Service(Service::Boot) => f.write_str("boot"),
            Self::Service(Service::Operator) => f.write_str("operator"),
            Self::Service(Service::Bmc(node)) => write!(f, "{node}-bmc"),
        }
    }
}

impl Service {
    pub fn runs_on_head(self) -> bool {
        matches!(self, Self::Boot | Self::Operator | Self::Bmc(_))
    }

    /// Runs it once, and says how it ended.
    pub fn run(self, folder: &Folder) -> anyhow::Result<String> {
        let part = Part::Service(self);
        let mut command = part.prepare(folder, self.command(folder)?)?;
        let mut child = command.spawn().with_context(|| format!("cannot start {part}"))?;
        // ipmi_sim would spin on a closed input.
        let _input = child.stdin.take();
        write_pid_file(&folder.pid_file(part), &child)?;
        Ok(format!("{part} ended ({})", child.wait()?))
    }

    fn command(self, folder: &Folder) -> anyhow::Result<Command> {
        let endpoints = folder.endpoints();
        let role = |flags: &str| {
            let mut command = programs::multios();
            command
                .args(["serve", "--namespace", SYSTEM_NAMESPACE, "--roles"])
                .args(flags.split_whitespace());
            Ok(command)
        };
        match self {
            Self::Etcd => kubernetes::etcd(endpoints),
            Self::ApiServer => kubernetes::api_server(endpoints),
            Self::ControllerManager => kubernetes::controller_manager(),
            Self::Bmc(node) => bmc::simulator(node),
            Self::Operator => role("operator"),
            Self::Boot => role(&format!("boot --environment {ENVIRONMENT}")),
            Self::Images => role(&format!(
                "images --store store --check-in-listen {} --relay-listen {}
                 --access-listen {access} --access-url https://{access}",
                endpoints.check_in,
                endpoints.relay,
                access = endpoints.access,
            )),
        }
    }
}
