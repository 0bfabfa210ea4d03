//! `multios serve`.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::Context;
use futures::future::try_join_all;
use tokio::signal::unix::{SignalKind, signal};
use url::Url;

use super::connection::Connection;
use crate::{boot_server, image_server, model::Name, operator};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Role {
    /// The scheduler and the controllers, which reset nodes
    Operator,
    /// DHCP, TFTP and HTTP boot
    Boot,
    /// The store, imports and transfers
    Images,
}

#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help("The system namespace [default: multios-system]")))]
pub struct Command {
    /// The roles that this process runs
    #[arg(long, value_delimiter = ',', default_value = "operator,boot,images")]
    roles: Vec<Role>,
    /// boot: the output of `multios environment build`
    #[arg(long, value_name = "DIR", default_value = "/var/lib/multios/environment")]
    environment: PathBuf,
    /// images: the store
    #[arg(long, value_name = "DIR", default_value = "/var/lib/multios/store")]
    store: PathBuf,
    /// images: where agents check in
    #[arg(long, value_name = "ADDR:PORT", default_value = "0.0.0.0:7460")]
    check_in_listen: SocketAddr,
    /// images: where agents get images; they use the address of their check-in with this port
    #[arg(long, value_name = "ADDR:PORT", default_value = "0.0.0.0:7462")]
    relay_listen: SocketAddr,
    /// images: where users upload
    #[arg(long, value_name = "ADDR:PORT", default_value = "0.0.0.0:7463")]
    access_listen: SocketAddr,
    /// images: how users reach --access-listen [default: this host's name with that port]
    #[arg(long, value_name = "URL")]
    access_url: Option<Url>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let client = command.connection.client().await?;
    let namespace = command.connection.namespace.as_ref().map_or("multios-system", Name::as_str);
    let roles =
        [Role::Operator, Role::Boot, Role::Images].into_iter().filter(|role| command.roles.contains(role));
    let running = try_join_all(roles.map(async |role| {
        match role {
            Role::Operator => operator::run(client.clone(), namespace).await.context("the operator stopped"),
            Role::Boot => boot_server::run(client.clone(), namespace, &command.environment)
                .await
                .context("the boot server stopped"),
            Role::Images => image_server::run(client.clone(), namespace, command.image_settings()?)
                .await
                .context("the image server stopped"),
        }
    }));
    // Every step is saved before it is taken, so there is nothing to wind down. Process 1 needs the handler.
    let mut terminated = signal(SignalKind::terminate())?;
    tokio::select! {
        ended = running => ended.map(drop),
        _ = terminated.recv() => Ok(()),
    }
}

impl Command {
    fn image_settings(&self) -> anyhow::Result<image_server::Settings> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let access_url = match &self.access_url {
            Some(url) => url.clone(),
            None => format!("https://{host}:{}", self.access_listen.port()).parse()?,
        };
        anyhow::ensure!(access_url.scheme() == "https", "--access-url must start with https://");
        Ok(image_server::Settings {
            store: self.store.clone(),
            check_in: self.check_in_listen,
            relay: self.relay_listen,
            access: self.access_listen,
            access_url,
        })
    }
}
