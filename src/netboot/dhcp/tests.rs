use dhcproto::{
    Decodable,
    v4::{DhcpOption, Message, OptionCode},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const SERVER: [u8; 4] = [198, 51, 100, 1];
const OWN: [u8; 4] = [198, 51, 100, 11];
const FOREIGN: [u8; 4] = [198, 51, 100, 99];
const CURRENT_ADDRESS: std::ops::Range<usize> = 12..16;
const RELAY_ADDRESS: std::ops::Range<usize> = 24..28;

type Options<'a> = &'a [(u8, &'a [u8])];
const DISCOVER: (u8, &[u8]) = (53, &[1]);
const REQUEST: (u8, &[u8]) = (53, &[3]);
const PXE: (u8, &[u8]) = (60, b"PXEClient:Arch:00000:UNDI:002001");
const UEFI: (u8, &[u8]) = (93, &[0, 7]);
const CALLED_IPXE: (u8, &[u8]) = (77, b"iPXE");
const HTTP_AND_BZIMAGE: (u8, &[u8]) = (175, &[19, 1, 1, 24, 1, 1]);

fn packet(options: Options) -> Vec<u8> {
    let mut bytes = vec![0; 236];
    bytes[..8].copy_from_slice(&[1, 1, 6, 0, 0xca, 0xfe, 0xba, 0xbe]);
    bytes[28..34].copy_from_slice(&[0x52, 0x54, 0, 0, 0, 1]);
    bytes.extend([99, 130, 83, 99]);
    bytes.extend(options.iter().flat_map(|(code, value)| [&[*code, value.len() as u8], *value].concat()));
    bytes.push(255);
    bytes
}

/// The reply as a client reads it, and where it is sent.
fn ask(packet: &[u8]) -> Option<(Message, String)> {
    let network = Network {
        server: SERVER.into(),
        subnet: "198.51.100.0/24".parse().unwrap(),
        gateway: Some(SERVER.into()),
        dns_servers: Vec::new(),
    };
    let host = Host { name: "node1".parse().unwrap(), address: OWN.into() };
    let reply = reply::decide(&Request::parse(packet)?, &network, &host)?;
    let bytes = reply.encode().unwrap();
    assert!(bytes.len() >= 300);
    Some((Message::from_bytes(&bytes).unwrap(), reply.to.to_string()))
}

#[test]
fn an_offer_has_the_address_the_name_and_the_network() {
    let (offer, to) = ask(&packet(&[DISCOVER])).unwrap();
    assert_eq!((offer.xid(), offer.yiaddr(), &*to), (0xcafe_babe, OWN.into(), "255.255.255.255:68"));
    let expected = [
        DhcpOption::SubnetMask([255, 255, 255, 0].into()),
        DhcpOption::Router(vec![SERVER.into()]),
        DhcpOption::Hostname("node1".into()),
        DhcpOption::AddressLeaseTime(2_592_000),
        DhcpOption::MessageType(MessageType::Offer),
        DhcpOption::ServerIdentifier(SERVER.into()),
    ];
    assert_eq!(offer.opts().iter().map(|(_, option)| option.clone()).collect::<Vec<_>>(), expected);
}

#[test]
fn the_boot_file_follows_from_what_the_client_can_do() {
    let (bios, uefi) = (Some("ipxe-bios.kpxe"), Some("ipxe-x86_64.efi"));
    let script = Some("http://198.51.100.1:7461/script/52:54:00:00:00:01");
    let cases: [(&str, Options, _); 10] = [
        ("an operating system", &[DISCOVER], None),
        ("BOOTP", &[], bios),
        ("BIOS", &[DISCOVER, PXE], bios),
        ("UEFI", &[DISCOVER, PXE, UEFI], uefi),
        ("UEFI, after an odd option", &[DISCOVER, (94, &[1]), (12, &[0xff]), PXE, (93, &[0, 9])], uefi),
        ("arm64", &[DISCOVER, PXE, (93, &[0, 11])], None),
        ("iPXE without bzImage", &[DISCOVER, PXE, CALLED_IPXE, (175, &[19, 1, 1])], bios),
        ("iPXE without EFI images", &[DISCOVER, PXE, UEFI, CALLED_IPXE, HTTP_AND_BZIMAGE], uefi),
        ("iPXE on BIOS", &[DISCOVER, PXE, CALLED_IPXE, HTTP_AND_BZIMAGE], script),
        ("iPXE on UEFI", &[DISCOVER, PXE, UEFI, CALLED_IPXE, (175, &[36, 1, 1, 19, 1, 1])], script),
    ];
    for (name, options, expected) in cases {
        let (offer, _) = ask(&packet(options)).unwrap();
        let file = offer.fname_str().map(|file| file.unwrap().trim_end_matches('\0'));
        assert_eq!((file, offer.yiaddr()), (expected, OWN.into()), "{name}");
        assert!(!offer.opts().contains(OptionCode::ClassIdentifier), "{name} would ask port 4011");
    }
}

#[test]
fn only_the_hosts_own_address_is_confirmed() {
    use MessageType::{Ack, Nak};
    let (everyone, itself) = ("255.255.255.255:68", "198.51.100.11:68");
    let cases: [(&str, Options, _, _); 8] = [
        ("takes our offer", &[REQUEST, (50, &OWN), (54, &SERVER)], [0; 4], Some((Ack, everyone))),
        ("takes another's offer", &[REQUEST, (50, &FOREIGN), (54, &FOREIGN)], [0; 4], None),
        ("brings a lease from its image", &[REQUEST, (50, &FOREIGN)], [0; 4], Some((Nak, everyone))),
        ("renews", &[REQUEST], OWN, Some((Ack, itself))),
        ("renews an old address", &[REQUEST], FOREIGN, Some((Nak, everyone))),
        ("wants only options", &[(53, &[8])], OWN, Some((Ack, itself))),
        ("releases", &[(53, &[7])], OWN, None),
        ("declines", &[(53, &[4]), (50, &OWN)], [0; 4], None),
    ];
    for (name, options, current, expected) in cases {
        let mut request = packet(options);
        request[CURRENT_ADDRESS].copy_from_slice(&current);
        let reply = ask(&request);
        let got = reply.as_ref().map(|(message, to)| (message.opts().msg_type().unwrap(), to.as_str()));
        assert_eq!(got, expected, "{name}");
    }
}

#[test]
fn only_a_relay_on_the_boot_network_is_answered() {
    for (relay, expected) in [(FOREIGN, Some("198.51.100.99:67")), ([192, 0, 2, 1], None)] {
        let mut request = packet(&[DISCOVER]);
        request[RELAY_ADDRESS].copy_from_slice(&relay);
        assert_eq!(ask(&request).map(|(_, to)| to).as_deref(), expected);
    }
}

#[test]
fn a_damaged_request_gets_silence_or_the_hosts_own_address() {
    let intact = packet(&[DISCOVER, PXE, UEFI, (61, &[1, 2, 3]), (50, &OWN), HTTP_AND_BZIMAGE]);
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let mut damaged = intact.clone();
        for place in [random.random_range(0..44), random.random_range(236..intact.len())] {
            damaged[place] = random.random();
        }
        damaged.truncate(random.random_range(200..2 * intact.len()));
        if let Some((reply, _)) = ask(&damaged) {
            assert!([OWN, [0; 4]].contains(&reply.yiaddr().octets()), "{damaged:?}");
        }
    }
}
