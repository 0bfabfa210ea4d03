//! What to answer a known host.

use std::net::{Ipv4Addr, SocketAddrV4};

use dhcproto::{
    Encodable,
    error::EncodeResult,
    v4::{CLIENT_PORT, DhcpOption, Message, MessageType, Opcode, SERVER_PORT, UnknownOption},
};

use super::{
    Host, Network,
    request::{Client, IPXE_OPTIONS, Request},
};
use crate::netboot::{files, script_url};

/// Long, so that nodes keep their addresses while MultiOS is down.
const LEASE_SECONDS: u32 = 30 * 24 * 3600;
/// BOOTP clients and relays drop shorter packets.
const MIN_LENGTH: usize = 300;
/// Tells iPXE not to wait for a proxyDHCP server.
const NO_PROXY_DHCP: [u8; 3] = [176, 1, 1];

pub struct Reply {
    pub message: Message,
    pub to: SocketAddrV4,
}

impl Reply {
    pub fn encode(&self) -> EncodeResult<Vec<u8>> {
        let mut bytes = self.message.to_vec()?;
        bytes.resize(bytes.len().max(MIN_LENGTH), 0);
        Ok(bytes)
    }
}

pub fn decide(request: &Request, network: &Network, host: &Host) -> Option<Reply> {
    // The host's address is of no use behind a relay on another subnet.
    if request.relay.is_some_and(|relay| !network.subnet.contains(&relay)) {
        return None;
    }
    let has_its_address = request.current_address == Some(host.address);
    let kind = match request.kind {
        None => None,
        Some(MessageType::Discover) => Some(MessageType::Offer),
        Some(MessageType::Request) if request.chosen_server.is_none_or(|server| server == network.server) => {
            let is_right = request.wanted_address.or(request.current_address) == Some(host.address);
            Some(if is_right { MessageType::Ack } else { MessageType::Nak })
        }
        Some(MessageType::Inform) if has_its_address => Some(MessageType::Ack),
        Some(_) => return None,
    };

    let mut message = header(request);
    if let Some(kind) = kind {
        let identity = [DhcpOption::MessageType(kind), DhcpOption::ServerIdentifier(network.server)];
        add(
            &mut message,
            identity.into_iter().chain(request.client_id.clone().map(DhcpOption::ClientIdentifier)),
        );
    }
    let is_refusal = kind == Some(MessageType::Nak);
    if is_refusal {
        message.set_flags(request.flags.set_broadcast());
    } else {
        configure(&mut message, request, network, host);
    }
    let to = match request.relay {
        Some(relay) => SocketAddrV4::new(relay, SERVER_PORT),
        None if has_its_address && !is_refusal => SocketAddrV4::new(host.address, CLIENT_PORT),
        None => SocketAddrV4::new(Ipv4Addr::BROADCAST, CLIENT_PORT),
    };
    Some(Reply { message, to })
}

fn header(request: &Request) -> Message {
    let none = Ipv4Addr::UNSPECIFIED;
    let relay = request.relay.unwrap_or(none);
    let mut message = Message::new_with_id(request.transaction, none, none, none, relay, &request.mac.0);
    message.set_opcode(Opcode::BootReply).set_flags(request.flags);
    message
}

/// Leaves out the class `PXEClient`, which would send UEFI firmware to port 4011.
fn configure(message: &mut Message, request: &Request, network: &Network, host: &Host) {
    message.set_ciaddr(request.current_address.unwrap_or(Ipv4Addr::UNSPECIFIED));
    if request.kind != Some(MessageType::Inform) {
        message.set_yiaddr(host.address);
        add(message, request.kind.map(|_| DhcpOption::AddressLeaseTime(LEASE_SECONDS)));
    }
    let dns_servers = Some(network.dns_servers.clone()).filter(|servers| !servers.is_empty());
    add(
        message,
        [DhcpOption::SubnetMask(network.subnet.netmask()), DhcpOption::Hostname(host.name.to_string())],
    );
    add(message, network.gateway.map(|gateway| DhcpOption::Router(vec![gateway])));
    add(message, dns_servers.map(DhcpOption::DomainNameServer));
    if request.is_from_ipxe {
        add(message, [DhcpOption::Unknown(UnknownOption::new(IPXE_OPTIONS.into(), NO_PROXY_DHCP.into()))]);
    }
    let boot_file = match request.client {
        Client::Other => return,
        Client::BiosFirmware => files::BIOS_LOADER.to_owned(),
        Client::UefiFirmware => files::UEFI_LOADER.to_owned(),
        Client::CapableIpxe => script_url(network.server, request.mac).into(),
    };
    message.set_siaddr(network.server).set_fname_str(boot_file);
}

fn add(message: &mut Message, options: impl IntoIterator<Item = DhcpOption>) {
    for option in options {
        message.opts_mut().insert(option);
    }
}
