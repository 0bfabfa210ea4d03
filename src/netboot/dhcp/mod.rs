//! DHCP and BOOTP (RFC 951, 2131, 2132, 4578) for hosts with fixed addresses. It keeps no state.

mod no_router;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use std::{
    io,
    net::{Ipv4Addr, SocketAddrV4},
    time::Duration,
};

use dhcproto::v4::{MessageType, SERVER_PORT};
use ipnet::Ipv4Net;
use socket2::{Domain, Socket, Type};
use tokio::{net::UdpSocket, time::timeout};

use crate::model::{MacAddress, NodeName};
use no_router::NoRouter;
use request::Request;

const MAX_PACKET: usize = 1500;
/// Holds the requests of a few thousand nodes that start at once, where the kernel allows it.
const RECEIVE_BUFFER: usize = 4 << 20;
const INTERFACE_CHECK_PERIOD: Duration = Duration::from_secs(2);

/// What every host is told.
#[derive(Clone, Debug)]
pub struct Network {
    pub server: Ipv4Addr,
    pub subnet: Ipv4Net,
    pub gateway: Option<Ipv4Addr>,
    pub dns_servers: Vec<Ipv4Addr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub name: NodeName,
    pub address: Ipv4Addr,
}

pub struct Server {
    socket: UdpSocket,
    no_router: NoRouter,
    network: Network,
}

impl Server {
    /// Hears and answers on this interface only.
    pub fn bind(interface: &str, network: Network) -> io::Result<Self> {
        let socket = Socket::new(Domain::IPV4, Type::DGRAM.nonblocking(), None)?;
        socket.bind_device(Some(interface.as_bytes()))?;
        socket.set_broadcast(true)?;
        socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        socket.bind(&SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, SERVER_PORT).into())?;
        let no_router = NoRouter::open(interface, network.server)?;
        Ok(Self { socket: UdpSocket::from_std(socket.into())?, no_router, network })
    }

    /// Is silent to every MAC address that `find` does not know. Fails if the interface is deleted.
    pub async fn serve(self, find: impl Fn(MacAddress) -> Option<Host>) -> io::Result<()> {
        let mut buffer = [0; MAX_PACKET];
        loop {
            let Ok(length) = timeout(INTERFACE_CHECK_PERIOD, self.socket.recv(&mut buffer)).await else {
                // The socket of a deleted interface is silent for good, even if the name comes back.
                self.socket.device()?;
                continue;
            };
            let Some(request) = Request::parse(&buffer[..length?]) else { continue };
            let Some(host) = find(request.mac) else {
                tracing::debug!(mac = %request.mac, "ignoring DHCP from an unknown machine");
                continue;
            };
            if let Err(error) = self.answer(&request, &host).await {
                tracing::warn!(node = %host.name, %error, "cannot answer DHCP");
            }
        }
    }

    async fn answer(&self, request: &Request, host: &Host) -> anyhow::Result<()> {
        if request.kind == Some(MessageType::Decline) {
            tracing::warn!(node = %host.name, "another machine seems to use its address, {}", host.address);
        }
        let Some(reply) = reply::decide(request, &self.network, host) else { return Ok(()) };
        tracing::debug!(node = %host.name, kind = ?request.kind, client = ?request.client, "answering DHCP");
        self.socket.send_to(&reply.encode()?, reply.to).await?;
        if request.is_from_ipxe {
            self.no_router.tell(request.mac)?;
        }
        Ok(())
    }
}
