//! Requests and replies over UDP, which loses, delays and repeats them.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use tokio::{
    net::{UdpSocket, lookup_host},
    time::{Instant, timeout_at},
};

use super::{
    Error,
    login::{RAKP_1, Refusal},
    packet,
};
use crate::model::BmcAddress;

/// How long each copy of a request waits for its reply.
const WAITS: [Duration; 4] = [
    Duration::from_millis(400),
    Duration::from_millis(600),
    Duration::from_millis(1000),
    Duration::from_millis(1500),
];
const MAX_PACKET: usize = 1024;

pub struct Link {
    socket: UdpSocket,
    /// Counts the packets sent.
    sequence: u32,
}

impl Link {
    pub async fn connect(address: &BmcAddress) -> io::Result<Self> {
        let mut found = lookup_host(format!("{}:{}", address.host, address.port)).await?;
        let peer = found.next().ok_or_else(|| io::Error::other("the name has no address"))?;
        let any: IpAddr =
            if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0)).await?;
        socket.connect(peer).await?;
        Ok(Self { socket, sequence: 0 })
    }

    /// A session counts its packets from 1.
    pub fn restart_sequence(&mut self) {
        self.sequence = 0;
    }

    /// Sends until a reply is accepted. Both functions are given the number of the latest packet.
    pub async fn exchange<T>(
        &mut self,
        request: impl Fn(u32) -> Vec<u8>,
        accept: impl Fn(u32, &[u8]) -> Option<T>,
    ) -> Result<T, Error> {
        let mut buffer = [0; MAX_PACKET];
        for wait in WAITS {
            self.sequence = self.sequence.wrapping_add(1);
            self.socket.send(&request(self.sequence)).await?;
            let deadline = Instant::now() + wait;
            while let Ok(length) = timeout_at(deadline, self.socket.recv(&mut buffer)).await {
                if let Some(reply) = accept(self.sequence, &buffer[..length?]) {
                    return Ok(reply);
                }
            }
        }
        Err(Error::Silent)
    }

    /// Tags the request, and returns what follows the tag, status and session id of its reply.
    pub async fn login_step(&mut self, kind: u8, request: &[u8]) -> Result<Vec<u8>, Error> {
        let first = self.sequence + 1;
        let tagged = |tag| packet::plain(kind, &[&[tag as u8], request].concat());
        let accept = |latest, reply: &[u8]| {
            // The BMC draws a new nonce for each copy of RAKP 1, which voids its earlier replies.
            let oldest = if kind == RAKP_1 { latest } else { first };
            let (tag, rest) = packet::read_plain(kind + 1, reply)?.split_first()?;
            (oldest..=latest).contains(&(*tag).into()).then(|| rest.to_vec())
        };
        match self.exchange(tagged, accept).await?.as_slice() {
            [0, _, _, _, _, _, _, rest @ ..] => Ok(rest.to_vec()),
            [] | [0, ..] => Err(Error::Malformed),
            [status, ..] => Err(Refusal::from_status(*status).into()),
        }
    }

    /// Sends a login step that has no reply.
    pub async fn abandon_login(&self, kind: u8, request: &[u8]) -> io::Result<()> {
        self.socket.send(&packet::plain(kind, &[&[0], request].concat())).await.map(drop)
    }
}
