//! The boot network: a bridge in the head's namespace, with no interface in the host's.

use std::{
    net::{Ipv4Addr, SocketAddr},
    os::unix::fs::symlink,
    time::Duration,
};

use tokio::net::{TcpListener, TcpStream};

use super::{
    blueprint::{BRIDGE, HEAD_ADDRESS, Node, SPARE_ADDRESS, SUBNET},
    folder::Folder,
    isolation::Network,
};

/// The machines of the lab that are not nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    /// An idle host on the boot network, whose interface is eth0.
    Spare,
    /// The host of the operator and the boot server. Only it reaches the BMCs.
    Head,
}

pub struct Wiring {
    pub head: Network,
    spare: Network,
}

impl Wiring {
    pub fn new(folder: &Folder) -> anyhow::Result<Self> {
        let wiring = Self { head: Network::new()?, spare: Network::new()? };
        let Self { head, spare } = &wiring;
        let prefix = SUBNET.prefix_len();
        // Without an address of its own, a bridge borrows one from whichever port it has.
        head.ip(&format!("link add name {BRIDGE} address 52:54:00:00:01:01 up type bridge"))?;
        head.ip(&format!("address add {HEAD_ADDRESS}/{prefix} broadcast + dev {BRIDGE}"))?;
        wiring.cable("spare", spare)?;
        spare.ip(&format!("address add {SPARE_ADDRESS}/{prefix} broadcast + dev eth0"))?;
        spare.ip("link set eth0 up")?;

        let endpoints = folder.endpoints();
        for (host, network) in [(Host::Head, head), (Host::Spare, spare)] {
            forward(network, Ipv4Addr::LOCALHOST, endpoints.api)?;
            symlink(network.path()?, folder.network(host))?;
        }
        forward(head, HEAD_ADDRESS, endpoints.check_in)?;
        forward(head, HEAD_ADDRESS, endpoints.relay)?;
        Ok(wiring)
    }

    /// A tap device with the node's name.
    pub fn add_tap(&self, node: Node) -> anyhow::Result<()> {
        self.head.ip(&format!("tuntap add dev {node} mode tap"))?;
        self.head.ip(&format!("link set {node} master {BRIDGE} up"))
    }

    /// A network whose eth0 has the node's MAC address, and is down.
    pub fn add_host(&self, node: Node) -> anyhow::Result<Network> {
        let network = Network::new()?;
        self.cable(&node.to_string(), &network)?;
        network.ip(&format!("link set eth0 address {}", node.mac()))?;
        Ok(network)
    }

    fn cable(&self, port: &str, to: &Network) -> anyhow::Result<()> {
        let peer = format!("peer name eth0 netns {}", to.path()?.display());
        self.head.ip(&format!("link add name {port} master {BRIDGE} up type veth {peer}"))
    }
}

/// Makes `target`, which is on the host, answer inside `network` at `address`, on the same port.
fn forward(network: &Network, address: Ipv4Addr, target: SocketAddr) -> anyhow::Result<()> {
    let listener = network.enter(|| Ok(std::net::TcpListener::bind((address, target.port()))?))?;
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((inside, _)) => drop(tokio::spawn(splice(inside, target))),
                Err(error) => {
                    tracing::warn!(%error, %target, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    });
    Ok(())
}

async fn splice(mut inside: TcpStream, target: SocketAddr) -> std::io::Result<(u64, u64)> {
    const BUFFER: usize = 64 << 10;
    let mut outside = TcpStream::connect(target).await?;
    inside.set_nodelay(true)?;
    outside.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut inside, &mut outside, BUFFER, BUFFER).await
}
