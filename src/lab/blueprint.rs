//! What a lab consists of: its nodes, addresses and ports.

use std::{
    fmt, io,
    net::{Ipv4Addr, SocketAddr},
};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use crate::model::{BootMode, MacAddress};

pub const SYSTEM_NAMESPACE: &str = "multios-system";
pub const BRIDGE: &str = "boot0";
/// From the range that is set aside for tests. Each lab has a network of its own, so all can use it.
pub const SUBNET: Ipv4Net = Ipv4Net::new_assert(address(0), 24);
pub const HEAD_ADDRESS: Ipv4Addr = address(1);
pub const SPARE_ADDRESS: Ipv4Addr = address(2);

const fn address(host: u8) -> Ipv4Addr {
    Ipv4Addr::new(198, 18, 0, host)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Kind {
    /// QEMU guests, which boot from the network and from their disks.
    Vm,
    /// The agent as a plain process on a disk file. Quick, but no image is booted.
    Process,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Kubernetes and the resource definitions, and nothing that acts on them.
    ControlPlane,
    Cluster {
        kind: Kind,
        nodes: u8,
    },
}

impl Shape {
    pub fn nodes(self) -> impl Iterator<Item = Node> {
        let count = match self {
            Self::ControlPlane => 0,
            Self::Cluster { nodes, .. } => nodes,
        };
        (1..=count).map(Node)
    }
}

/// A node by its number, from 1 to [`Node::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub u8);

impl Node {
    pub const MAX: u8 = 150;

    pub fn address(self) -> Ipv4Addr {
        address(100 + self.0)
    }

    /// On the head's loopback interface, which no node can reach.
    pub fn bmc_address(self) -> Ipv4Addr {
        Ipv4Addr::new(127, 0, 1, self.0)
    }

    pub fn mac(self) -> MacAddress {
        MacAddress([0x52, 0x54, 0, 0, 0, self.0])
    }

    pub fn uuid(self) -> String {
        format!("6d756c74-696f-4073-8000-{:012}", self.0)
    }

    pub fn boot_mode(self) -> BootMode {
        if self.0.is_multiple_of(2) { BootMode::Uefi } else { BootMode::Legacy }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "node{}", self.0)
    }
}

/// Where the lab listens on the host's loopback interface.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Endpoints {
    pub etcd: SocketAddr,
    pub etcd_peer: SocketAddr,
    pub api: SocketAddr,
    pub check_in: SocketAddr,
    pub relay: SocketAddr,
    pub access: SocketAddr,
}

impl Endpoints {
    /// Picks free ports, which stay reserved for as long as the sockets live.
    pub fn choose() -> io::Result<(Self, Vec<Socket>)> {
        let mut sockets = Vec::new();
        let mut free = || {
            let socket = reserve((Ipv4Addr::LOCALHOST, 0).into())?;
            let address = socket.local_addr()?.as_socket().ok_or(io::ErrorKind::AddrNotAvailable)?;
            sockets.push(socket);
            io::Result::Ok(address)
        };
        let endpoints = Self {
            etcd: free()?,
            etcd_peer: free()?,
            api: free()?,
            check_in: free()?,
            relay: free()?,
            access: free()?,
        };
        Ok((endpoints, sockets))
    }

    pub fn reserve(&self) -> io::Result<Vec<Socket>> {
        let Self { etcd, etcd_peer, api, check_in, relay, access } = *self;
        [etcd, etcd_peer, api, check_in, relay, access].into_iter().map(reserve).collect()
    }
}

/// The kernel hands a bound port to nobody who asks for a free one, yet a server that names it
/// can listen there. So a service finds its port free again after a restart.
fn reserve(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}
