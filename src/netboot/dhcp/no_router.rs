//! Ends iPXE's wait for an IPv6 router, which is most of a boot on a network that has none.
//!
//! Any router advertisement ends that wait. Ours has a lifetime of zero, which means "not a router"
//! (RFC 4861, 4.2), and no prefix. It goes to one MAC address, and only while iPXE runs there.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
};

use socket2::{Domain, SockAddr, SockAddrStorage, Socket, Type};

use crate::model::MacAddress;

const ICMP_V6: u8 = 58;
const ROUTER_ADVERTISEMENT: u8 = 134;

/// A packet socket, so that the interface needs no IPv6 of its own.
pub struct NoRouter {
    socket: Socket,
    interface: u32,
    source: Ipv6Addr,
}

impl NoRouter {
    pub fn open(interface: &str, server: Ipv4Addr) -> io::Result<Self> {
        let socket = Socket::new(Domain::PACKET, Type::DGRAM.nonblocking(), None)?;
        let interface = rustix::net::netdevice::name_to_index(&socket, interface)?;
        Ok(Self { socket, interface, source: link_local(server.to_bits().into()) })
    }

    pub fn tell(&self, MacAddress(mac): MacAddress) -> io::Result<()> {
        let mut storage = SockAddrStorage::zeroed();
        // SAFETY: sockaddr_ll is one of the kernel's address types, and valid as zeros.
        let link = unsafe { storage.view_as::<libc::sockaddr_ll>() };
        link.sll_family = libc::AF_PACKET as u16;
        link.sll_protocol = (libc::ETH_P_IPV6 as u16).to_be();
        link.sll_ifindex = self.interface as i32;
        link.sll_halen = mac.len() as u8;
        link.sll_addr[..mac.len()].copy_from_slice(&mac);
        // SAFETY: the storage holds an address of this family and length.
        let address = unsafe { SockAddr::new(storage, size_of::<libc::sockaddr_ll>() as u32) };
        self.socket.send_to(&advertisement(self.source, address_of(mac)), &address).map(drop)
    }
}

fn link_local(interface_id: u64) -> Ipv6Addr {
    Ipv6Addr::from_bits(0xfe80 << 112 | u128::from(interface_id))
}

/// The address that iPXE gives itself (RFC 2464, 4).
fn address_of([a, b, c, d, e, f]: [u8; 6]) -> Ipv6Addr {
    link_local(u64::from_be_bytes([a ^ 2, b, c, 0xff, 0xfe, d, e, f]))
}

fn advertisement(source: Ipv6Addr, destination: Ipv6Addr) -> Vec<u8> {
    const LENGTH: u8 = 16;
    let mut message = [0; LENGTH as usize];
    message[0] = ROUTER_ADVERTISEMENT;
    let addresses = [source.octets(), destination.octets()].concat();
    let sum = checksum(&[&addresses[..], &[0, LENGTH, 0, ICMP_V6], &message].concat());
    message[2..4].copy_from_slice(&sum.to_be_bytes());
    [&[0x60, 0, 0, 0, 0, LENGTH, ICMP_V6, 255][..], &addresses, &message].concat()
}

/// RFC 1071.
fn checksum(bytes: &[u8]) -> u16 {
    let words = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes);
    !words.fold(0, |sum: u16, word| {
        let (sum, carry) = sum.overflowing_add(word);
        sum + u16::from(carry)
    })
}
