//! The options that say which cluster and project a command is for, as kubectl has them.

use std::path::PathBuf;

use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::model::Name;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long)]
    context: Option<String>,
    /// The project [default: the context's namespace]
    #[arg(short, long)]
    pub namespace: Option<Name>,
}

impl Connection {
    pub async fn client(&self) -> anyhow::Result<Client> {
        self.client_in(None).await
    }

    /// `project` outranks the options.
    pub async fn client_in(&self, project: Option<&Name>) -> anyhow::Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer().await.context("no cluster to talk to: set KUBECONFIG")?,
        };
        if let Some(namespace) = project.or(self.namespace.as_ref()) {
            config.default_namespace = namespace.to_string();
        }
        Ok(config.try_into()?)
    }
}
