//! A stand-in for a BMC that takes only cipher suite 17, which ipmi_sim lacks.
//!
//! It shares no code with our client, and ipmitool must accept it too.

use std::{
    net::{SocketAddr, UdpSocket},
    process::Command,
    sync::mpsc::{Receiver, Sender, channel},
    thread,
};

use aws_lc_rs::{
    cipher::{AES_128, DecryptingKey, DecryptionContext, EncryptingKey, EncryptionContext, UnboundCipherKey},
    hmac,
};
use multios::model::BootMode;

use crate::ipmi::admin;

const ID: [u8; 4] = [9, 8, 7, 6];
const NONCE: [u8; 16] = [0xaa; 16];
const GUID: [u8; 16] = [0xbb; 16];
const IV: [u8; 16] = [0xcc; 16];

fn sign(key: &[u8], bytes: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), bytes).as_ref().to_vec()
}

struct StandIn {
    console: Vec<u8>,
    console_nonce: Vec<u8>,
    user: Vec<u8>,
    chassis_requests: Sender<Vec<u8>>,
}

impl StandIn {
    /// Also returns the command and data of each chassis request.
    fn start() -> (SocketAddr, Receiver<Vec<u8>>) {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let (address, (chassis_requests, received)) = (socket.local_addr().unwrap(), channel());
        let mut bmc = Self { console: vec![], console_nonce: vec![], user: vec![], chassis_requests };
        thread::spawn(move || {
            let mut buffer = [0; 512];
            while let Ok((length, client)) = socket.recv_from(&mut buffer) {
                socket.send_to(&[&buffer[..4], &bmc.answer(&buffer[4..length])].concat(), client).unwrap();
            }
        });
        (address, received)
    }

    fn answer(&mut self, packet: &[u8]) -> Vec<u8> {
        if packet[0] == 0 {
            let reply = self.execute(&packet[10..]);
            return [&[0; 9][..], &[reply.len() as u8], &reply].concat();
        }
        let (kind, payload) = (packet[1], &packet[12..][..packet[10].into()]);
        if kind == 0xc0 {
            return self.answer_in_session(packet, payload);
        }
        let (privilege, rest) = self.log_in(kind, payload);
        let reply = [&[payload[0], 0, privilege, 0][..], &self.console, &rest].concat();
        [&[6, kind + 1][..], &[0; 8], &[reply.len() as u8, 0], &reply].concat()
    }

    fn log_in(&mut self, kind: u8, payload: &[u8]) -> (u8, Vec<u8>) {
        match kind {
            0x10 => {
                assert_eq!([payload[12], payload[20], payload[28]], [3, 4, 1]);
                self.console = payload[4..8].to_vec();
                (4, [&ID, &payload[8..]].concat())
            }
            0x12 => {
                self.console_nonce = payload[8..24].to_vec();
                self.user = [&payload[24..25], &payload[27..]].concat();
                let proven =
                    [&self.console[..], &ID, &self.console_nonce, &NONCE, &GUID, &self.user].concat();
                (0, [&NONCE[..], &GUID, &sign(b"secret", &proven)].concat())
            }
            _ => {
                assert_eq!(payload[8..], sign(b"secret", &[&NONCE[..], &self.console, &self.user].concat()));
                let proven = [&self.console_nonce[..], &ID, &GUID].concat();
                (0, sign(&self.session_key(), &proven)[..16].to_vec())
            }
        }
    }

    fn session_key(&self) -> Vec<u8> {
        sign(b"secret", &[&self.console_nonce[..], &NONCE, &self.user].concat())
    }

    fn answer_in_session(&self, packet: &[u8], payload: &[u8]) -> Vec<u8> {
        let (k1, k2) = (sign(&self.session_key(), &[1; 20]), sign(&self.session_key(), &[2; 20]));
        let aes = || UnboundCipherKey::new(&AES_128, &k2[..16]).unwrap();
        let (signed, signature) = packet.split_at(packet.len() - 16);
        assert_eq!((signature, signed.len() % 4), (&sign(&k1, signed)[..16], 0));

        let (iv, mut request) = (payload[..16].try_into().unwrap(), payload[16..].to_vec());
        DecryptingKey::cbc(aes()).unwrap().decrypt(&mut request, DecryptionContext::Iv128(iv)).unwrap();
        let padding = usize::from(request.pop().unwrap());
        let mut reply = self.execute(&request[..request.len() - padding]);
        let padding = 15 - reply.len() as u8 % 16;
        reply.extend((1..=padding).chain([padding]));
        let context = EncryptionContext::Iv128(IV.into());
        EncryptingKey::cbc(aes()).unwrap().less_safe_encrypt(&mut reply, context).unwrap();

        let header = [&[6, 0xc0][..], &self.console, &packet[6..10], &[16 + reply.len() as u8, 0]].concat();
        let signed = [&header[..], &IV, &reply, &[0xff, 0xff, 2, 7]].concat();
        [&signed, &sign(&k1, &signed)[..16]].concat()
    }

    fn execute(&self, request: &[u8]) -> Vec<u8> {
        let (function, command) = (request[1] >> 2, request[5]);
        let outcome: &[u8] = match (function, command) {
            (0, 0x01) => &[0, 1, 0, 0],
            (0, 0x08) | (6, 0x3c) => &[0],
            (0, 0x09) => &[0, 1, 5, 0x80, 0x04, 0, 0, 0],
            (6, 0x38) => &[0, 1, 0x80, 0x04, 0x02, 0, 0, 0, 0],
            (6, 0x3b) => &[0, 4],
            _ => &[0xc1],
        };
        if function == 0 {
            self.chassis_requests.send(request[5..request.len() - 1].to_vec()).unwrap();
        }
        let checked = |bytes: Vec<u8>| {
            let sum = bytes.iter().map(|byte| u32::from(*byte)).sum::<u32>();
            [bytes, vec![sum.wrapping_neg() as u8]].concat()
        };
        let body = [&[0x20, request[4], command], outcome].concat();
        [checked(vec![0x81, (function + 1) << 2]), checked(body)].concat()
    }
}

fn ipmitool(address: SocketAddr, command: &str) -> String {
    let login = format!("-I lanplus -C 17 -H 127.0.0.1 -p {} -U admin -P secret", address.port());
    let output = Command::new("ipmitool").args(login.split(' ')).args(command.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn suite_17_works_with_a_peer_that_ipmitool_accepts() {
    let (address, _requests) = StandIn::start();
    assert_eq!(ipmitool(address, "power status"), "Chassis Power is on\n");
    assert_eq!(admin(address).is_on().await, Ok(true));
}

#[tokio::test]
async fn the_override_does_not_expire_and_has_the_flags_that_ipmitool_sends() {
    for (mode, options) in [(BootMode::Uefi, " options=efiboot"), (BootMode::Legacy, "")] {
        let (address, requests) = StandIn::start();
        ipmitool(address, &format!("chassis bootdev pxe{options}"));
        let flags = requests.try_iter().find(|request| request.starts_with(&[0x08, 5])).unwrap();
        requests.try_iter().for_each(drop);

        admin(address).boot_from_network_once(mode).await.unwrap();
        let mut ours: Vec<_> = requests.try_iter().collect();
        ours.dedup();
        assert_eq!(ours, [vec![0x08, 3, 0x08], vec![0x08, 4, 1, 1], flags, vec![0x09, 5, 0, 0]]);
    }
}
