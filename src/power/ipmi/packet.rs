//! The bytes on the wire (13.6 to 13.8). What does not parse is `None`, and counts as noise.

use ipmi_rs::connection::Message;

use super::cipher::Keys;

/// Version 1.0, no acknowledgement, class IPMI.
const RMCP_HEADER: [u8; 4] = [0x06, 0x00, 0xff, 0x07];
const FORMAT_UNAUTHENTICATED: u8 = 0x00;
const FORMAT_RMCP_PLUS: u8 = 0x06;
const SEALED_MESSAGE: u8 = 0xc0;
const NEXT_HEADER: u8 = 0x07;
const BMC_ADDRESS: u8 = 0x20;
const CONSOLE_ADDRESS: u8 = 0x81;

/// Each end of a session has its own id, which the other end puts in its packets.
pub type SessionId = [u8; 4];

/// A command, with the number that its reply will carry.
pub struct Request {
    message: Message,
    number: u8,
}

impl Request {
    /// Only six bits of the count are sent.
    pub fn new(message: Message, count: u8) -> Self {
        Self { message, number: count << 2 }
    }

    pub fn encode(&self) -> Vec<u8> {
        let head = [BMC_ADDRESS, self.message.netfn_raw() << 2];
        let body = [&[CONSOLE_ADDRESS, self.number, self.message.cmd()], self.message.data()].concat();
        [&head[..], &[checksum(&head)], &body, &[checksum(&body)]].concat()
    }

    /// The completion code and data, if this is the reply to this very request.
    pub fn reply(&self, bytes: &[u8]) -> Option<(u8, Vec<u8>)> {
        let [_, function, _, _, number, command, code, data @ .., _] = bytes else { return None };
        let is_intact = checksum(&bytes[..3]) == 0 && checksum(&bytes[3..]) == 0;
        let expected = (self.message.netfn().response_value(), self.number, self.message.cmd());
        (is_intact && (function >> 2, number & !3, *command) == expected).then(|| (*code, data.to_vec()))
    }
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_sub(*byte))
}

/// A message outside any session, in the IPMI 1.5 format that every BMC answers.
pub fn sessionless(message: &[u8]) -> Vec<u8> {
    [&RMCP_HEADER[..], &[FORMAT_UNAUTHENTICATED], &[0; 8], &[message.len() as u8], message].concat()
}

pub fn read_sessionless(packet: &[u8]) -> Option<&[u8]> {
    let ([FORMAT_UNAUTHENTICATED, .., length], rest) = body(packet)?.split_first_chunk::<10>()? else {
        return None;
    };
    rest.get(..usize::from(*length))
}

/// A step of the login, which is neither signed nor encrypted.
pub fn plain(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&RMCP_HEADER[..], &frame(kind, [0; 4], 0, payload)].concat()
}

pub fn read_plain(kind: u8, packet: &[u8]) -> Option<&[u8]> {
    read_frame(kind, body(packet)?).map(|(_, payload)| payload)
}

pub fn sealed(keys: &Keys, bmc: SessionId, sequence: u32, message: &[u8]) -> Vec<u8> {
    let mut signed = frame(SEALED_MESSAGE, bmc, sequence, &keys.encrypt(message));
    let padding = (signed.len() + 2).next_multiple_of(4) - (signed.len() + 2);
    signed.extend(std::iter::repeat_n(0xff, padding).chain([padding as u8, NEXT_HEADER]));
    [&RMCP_HEADER[..], &signed, &keys.sign(&signed)].concat()
}

pub fn read_sealed(keys: &Keys, console: SessionId, packet: &[u8]) -> Option<Vec<u8>> {
    let (session, payload) = read_frame(SEALED_MESSAGE, keys.verify(body(packet)?)?)?;
    (session == console).then(|| keys.decrypt(payload))?
}

fn body(packet: &[u8]) -> Option<&[u8]> {
    let ([0x06, _, _, 0x07], body) = packet.split_first_chunk()? else { return None };
    Some(body)
}

fn frame(kind: u8, session: SessionId, sequence: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u16).to_le_bytes();
    [&[FORMAT_RMCP_PLUS, kind][..], &session, &sequence.to_le_bytes(), &length, payload].concat()
}

fn read_frame(kind: u8, frame: &[u8]) -> Option<(SessionId, &[u8])> {
    let (session, rest) = frame.strip_prefix(&[FORMAT_RMCP_PLUS, kind])?.split_first_chunk()?;
    let (length, rest) = rest.get(4..)?.split_first_chunk()?;
    Some((*session, rest.get(..u16::from_le_bytes(*length).into())?))
}

#[cfg(test)]
mod tests {
    use ipmi_rs::connection::NetFn;

    use super::{super::cipher::Suite, *};

    #[test]
    fn a_reply_counts_only_for_its_own_request() {
        let request =
            |command, count| Request::new(Message::new_request(NetFn::Chassis, command, vec![]), count);
        let reply = [0x81, 0x04, 0x7b, 0x20, 0x14, 0x01, 0x00, 0x01, 0xca];
        assert_eq!(request(1, 5).reply(&reply), Some((0, vec![1])));
        assert_eq!(request(1, 6).reply(&reply), None);
        assert_eq!(request(2, 5).reply(&reply), None);
        for length in 0..reply.len() {
            assert_eq!(request(1, 5).reply(&reply[..length]), None);
        }
    }

    #[test]
    fn a_sealed_packet_that_is_cut_or_changed_is_ignored() {
        for (suite, length) in [(Suite::THREE, 15), (Suite::SEVENTEEN, 16)] {
            let (keys, session, message) = (Keys::derive(suite, b"key"), [1, 2, 3, 4], vec![7; length]);
            let packet = sealed(&keys, session, 1, &message);
            assert_eq!(read_sealed(&keys, session, &packet), Some(message));
            assert_eq!(read_sealed(&keys, [9; 4], &packet), None);
            for place in RMCP_HEADER.len()..packet.len() {
                let mut changed = packet.clone();
                changed[place] ^= 1;
                assert_eq!(read_sealed(&keys, session, &changed), None);
                assert_eq!(read_sealed(&keys, session, &packet[..place]), None);
            }
        }
    }
}
