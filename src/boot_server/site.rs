//! The servers of one boot network.

use std::{
    net::{IpAddr, UdpSocket},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use kube::Api;
use parking_lot::Mutex;
use tokio::{net::TcpListener, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::decide::{self, Hosts};
use crate::{
    api::{BootNetwork, Identity, NodeAssignment},
    model::MacAddress,
    netboot::{HTTP_PORT, dhcp, http, script, tftp},
};

const RETRY_AFTER: Duration = Duration::from_secs(2);
/// With the API server down, a node waits this long and then boots from its disk.
const READ_LIMIT: Duration = Duration::from_secs(5);

/// What all sites have in common.
pub struct Shared {
    pub identity: Identity,
    pub records: Api<NodeAssignment>,
    pub environment: PathBuf,
}

pub struct Site {
    state: Arc<State>,
    task: AbortOnDropHandle<()>,
}

impl Site {
    pub fn start(network: BootNetwork, shared: Arc<Shared>) -> Self {
        let state = Arc::new(State { network, shared, hosts: Mutex::default() });
        Self { task: AbortOnDropHandle::new(tokio::spawn(state.clone().keep_serving())), state }
    }

    pub fn network(&self) -> &BootNetwork {
        &self.state.network
    }

    pub fn set_hosts(&self, hosts: Hosts) {
        *self.state.hosts.lock() = hosts;
    }

    /// Returns once the ports are free.
    pub async fn stop(self) {
        self.task.abort();
        let _cancelled = self.task.await;
    }
}

struct State {
    network: BootNetwork,
    shared: Arc<Shared>,
    hosts: Mutex<Hosts>,
}

impl State {
    /// The interface or its address may come later, or come back.
    async fn keep_serving(self: Arc<Self>) {
        let mut last_complaint = String::new();
        while let Err(error) = self.serve().await {
            let complaint = format!("{error:#}");
            if complaint != last_complaint {
                tracing::error!(
                    interface = self.network.interface,
                    "nodes cannot boot; retrying: {complaint}"
                );
                last_complaint = complaint;
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    /// Takes all three ports first, so that DHCP never points at a server that is not there.
    async fn serve(self: &Arc<Self>) -> anyhow::Result<()> {
        let BootNetwork { interface, server_address: server, subnet, gateway, dns_servers, .. } =
            self.network.clone();
        let arguments: Arc<[script::Argument]> =
            self.network.kernel_arguments.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        let cannot_listen = |port| format!("cannot listen on {server}:{port}");
        let tftp_socket =
            UdpSocket::bind((server, tftp::TFTP_PORT)).context(cannot_listen(tftp::TFTP_PORT))?;
        let listener = TcpListener::bind((server, HTTP_PORT)).await.context(cannot_listen(HTTP_PORT))?;
        let dhcp = dhcp::Server::bind(&interface, dhcp::Network { server, subnet, gateway, dns_servers })
            .with_context(|| format!("cannot listen for DHCP on {interface}"))?;
        tracing::info!(interface, %server, "serving the boot network");

        let (state, environment) = (self.clone(), &self.shared.environment);
        let script_for = move |mac, peer| state.clone().script(mac, peer, arguments.clone());
        tokio::select! {
            ended = dhcp.serve(|mac| self.host(mac)) => ended.context("DHCP failed"),
            ended = tftp::serve(tftp_socket, environment) => ended.context("TFTP failed"),
            ended = http::serve(listener, environment, script_for) => ended.context("HTTP failed"),
        }
    }

    fn host(&self, mac: MacAddress) -> Option<dhcp::Host> {
        self.hosts.lock().get(&mac).cloned()
    }

    /// Reads the record afresh: a cached one could send a holder's reboot to the agent, or the reverse.
    async fn script(
        self: Arc<Self>,
        mac: MacAddress,
        peer: IpAddr,
        arguments: Arc<[script::Argument]>,
    ) -> Option<String> {
        let host = self.host(mac).filter(|host| host.address == peer)?;
        let read =
            async { anyhow::Ok(timeout(READ_LIMIT, self.shared.records.get(host.name.as_str())).await??) };
        let record = read
            .await
            .inspect_err(|error| tracing::warn!(node = %host.name, %error, "cannot read its record"));
        let ticket = record.ok().and_then(|record| {
            decide::ticket(mac, &host, &record.spec, &self.network, &self.shared.identity)
        });
        Some(match ticket {
            Some(ticket) => {
                tracing::info!(node = %host.name, epoch = %ticket.epoch, "booting the agent");
                script::agent(self.network.server_address, mac, &ticket, &arguments)
            }
            None => {
                tracing::info!(node = %host.name, "booting from the disk");
                script::local_boot(self.network.server_address)
            }
        })
    }
}
