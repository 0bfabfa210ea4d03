//! What a client asks, and what kind of client it is.

use std::{collections::BTreeMap, net::Ipv4Addr};

use dhcproto::v4::{
    Flags, HType, MessageType, Opcode, OptionCode,
    borrowed::{DhcpOptionIterator, Message},
};

use crate::model::MacAddress;

/// iPXE's own options, which are nested in this one.
pub const IPXE_OPTIONS: u8 = 175;
const FEATURE_HTTP: u8 = 19;
const FEATURE_BZIMAGE: u8 = 24;
const FEATURE_EFI: u8 = 36;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    /// An operating system, or firmware that we have no loader for.
    Other,
    BiosFirmware,
    UefiFirmware,
    /// An iPXE that can run our scripts.
    CapableIpxe,
}

#[derive(Debug)]
pub struct Request {
    /// BOOTP has none.
    pub kind: Option<MessageType>,
    pub mac: MacAddress,
    pub transaction: u32,
    pub flags: Flags,
    pub current_address: Option<Ipv4Addr>,
    pub wanted_address: Option<Ipv4Addr>,
    pub chosen_server: Option<Ipv4Addr>,
    pub relay: Option<Ipv4Addr>,
    pub client_id: Option<Vec<u8>>,
    pub client: Client,
    pub is_from_ipxe: bool,
}

impl Request {
    /// Options are read as bytes: dhcproto's typed decoder gives up, or panics, at one odd option.
    pub fn parse(packet: &[u8]) -> Option<Self> {
        let message = Message::new(packet).ok()?;
        if (message.opcode(), message.htype(), message.hlen()) != (Opcode::BootRequest, HType::Eth, 6) {
            return None;
        }
        let options: BTreeMap<_, _> =
            message.opts().map(|option| (option.code(), option.data().to_vec())).collect();
        let option = |code| options.get(&code).map(Vec::as_slice);
        let address = |code| option(code)?.first_chunk().copied().map(Ipv4Addr::from);
        let given = |address: Ipv4Addr| (!address.is_unspecified()).then_some(address);

        let kind = match option(OptionCode::MessageType) {
            Some(value) => Some(MessageType::from(*value.first()?)),
            None => None,
        };
        let ipxe = option(IPXE_OPTIONS.into());
        let is_pxe = option(OptionCode::ClassIdentifier).is_some_and(|class| class.starts_with(b"PXEClient"));
        let architecture = option(OptionCode::ClientSystemArchitecture).and_then(<[u8]>::first_chunk);
        let client = if is_pxe || ipxe.is_some() || kind.is_none() {
            classify(architecture.copied().map_or(0, u16::from_be_bytes), ipxe.unwrap_or_default())
        } else {
            Client::Other
        };
        Some(Self {
            kind,
            mac: MacAddress(message.chaddr().try_into().ok()?),
            transaction: message.xid(),
            flags: message.flags(),
            current_address: given(message.ciaddr()),
            wanted_address: address(OptionCode::RequestedIpAddress),
            chosen_server: address(OptionCode::ServerIdentifier),
            relay: given(message.giaddr()),
            client_id: option(OptionCode::ClientIdentifier).map(Vec::from),
            client,
            is_from_ipxe: ipxe.is_some(),
        })
    }
}

/// Cut-down ROMs call themselves iPXE too, so only the features count.
/// The loader that we hand out has them all, which ends the chain.
fn classify(architecture: u16, ipxe_options: &[u8]) -> Client {
    let (firmware, starts_linux) = match architecture {
        0 => (Client::BiosFirmware, FEATURE_BZIMAGE),
        // RFC 4578 and its erratum disagree on the number of x86-64, and firmware uses both.
        7 | 9 => (Client::UefiFirmware, FEATURE_EFI),
        _ => return Client::Other,
    };
    let has =
        |feature: u8| DhcpOptionIterator::new(ipxe_options).any(|option| option.code() == feature.into());
    if has(FEATURE_HTTP) && has(starts_linux) { Client::CapableIpxe } else { firmware }
}
