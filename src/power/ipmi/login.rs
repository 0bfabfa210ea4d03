//! The RAKP handshake (13.17 to 13.23, 13.31), in which each side proves that it knows the password.

use ipmi_rs::app::auth::PrivilegeLevel;

use super::{
    Error,
    cipher::{Keys, Suite},
    link::Link,
    packet::SessionId,
};
use crate::power::Credentials;

pub const PRIVILEGE: PrivilegeLevel = PrivilegeLevel::Administrator;

const OPEN_SESSION: u8 = 0x10;
pub const RAKP_1: u8 = 0x12;
const RAKP_3: u8 = 0x14;
const LOOK_UP_BY_NAME: u8 = 0x10;
const BAD_INTEGRITY_VALUE: u8 = 0x0f;
const MAX_USERNAME: usize = 16;
const MAX_PASSWORD: usize = 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the password is wrong")]
    WrongPassword,
    #[error("the BMC does not know the user name")]
    UnknownUser,
    #[error("the user is not an administrator of the BMC")]
    Privilege,
    #[error("the BMC has no free session; other programs may be logged in")]
    NoFreeSession,
    #[error("the BMC accepts neither cipher suite 17 nor 3")]
    CipherSuite,
    #[error("the BMC does not speak IPMI 2.0")]
    OldProtocol,
    #[error("the BMC derived another session key; clear its BMC key (Kg)")]
    SessionKey,
    #[error("IPMI allows a user name of {MAX_USERNAME} bytes and a password of {MAX_PASSWORD} at most")]
    TooLong,
    #[error("the BMC refused the login with RMCP+ status {0:#04x}")]
    Other(u8),
}

impl Refusal {
    /// Table 13-15.
    pub fn from_status(status: u8) -> Self {
        match status {
            0x01 | 0x0b => Self::NoFreeSession,
            0x04..=0x07 | 0x10 | 0x11 => Self::CipherSuite,
            0x09 | 0x0a => Self::Privilege,
            0x0c | 0x0d => Self::UnknownUser,
            BAD_INTEGRITY_VALUE => Self::WrongPassword,
            other => Self::Other(other),
        }
    }
}

/// A session that the BMC has set aside, and that nobody has logged in to yet.
pub struct Proposal {
    suite: Suite,
    pub console: SessionId,
    pub bmc: SessionId,
}

pub fn check_lengths(credentials: &Credentials) -> Result<(), Refusal> {
    let fit = credentials.username.len() <= MAX_USERNAME && credentials.password.len() <= MAX_PASSWORD;
    if fit { Ok(()) } else { Err(Refusal::TooLong) }
}

pub async fn propose(link: &mut Link, suite: Suite) -> Result<Proposal, Error> {
    let console = rand::random_range(1..=u32::MAX).to_le_bytes();
    let algorithms = (0..).zip(suite.algorithms).flat_map(|(kind, number)| [kind, 0, 0, 8, number, 0, 0, 0]);
    let request: Vec<u8> = [PRIVILEGE.into(), 0, 0].into_iter().chain(console).chain(algorithms).collect();
    let reply = link.login_step(OPEN_SESSION, &request).await?;
    let (bmc, chosen) = reply.split_first_chunk().ok_or(Error::Malformed)?;
    if !chosen.iter().skip(4).step_by(8).take(3).eq(&suite.algorithms) {
        return Err(Refusal::CipherSuite.into());
    }
    Ok(Proposal { suite, console, bmc: *bmc })
}

pub async fn authenticate(
    link: &mut Link,
    proposal: &Proposal,
    credentials: &Credentials,
) -> Result<Keys, Error> {
    let Proposal { suite, console, bmc } = proposal;
    let (name, password) = (credentials.username.as_bytes(), credentials.password.as_bytes());
    let (role, name_length) = (LOOK_UP_BY_NAME | u8::from(PRIVILEGE), name.len() as u8);
    let user = [&[role, name_length], name].concat();
    let our_nonce: [u8; 16] = rand::random();

    let request = [&[0; 3][..], bmc, &our_nonce, &[role, 0, 0, name_length], name].concat();
    let reply = link.login_step(RAKP_1, &request).await?;
    let (their_nonce, rest) = reply.split_first_chunk::<16>().ok_or(Error::Malformed)?;
    let (guid, their_proof) = rest.split_first_chunk::<16>().ok_or(Error::Malformed)?;
    if !their_proof.starts_with(&suite.hmac(password, &[console, bmc, &our_nonce, their_nonce, guid, &user]))
    {
        // This frees the BMC's session at once.
        link.abandon_login(RAKP_3, &[&[BAD_INTEGRITY_VALUE, 0, 0][..], bmc].concat()).await?;
        return Err(Refusal::WrongPassword.into());
    }

    let our_proof = suite.hmac(password, &[their_nonce, console, &user]);
    let reply = link.login_step(RAKP_3, &[&[0; 3][..], bmc, &our_proof].concat()).await?;
    let session_key = suite.hmac(password, &[&our_nonce, their_nonce, &user]);
    if !reply.starts_with(&suite.signature(&session_key, &[&our_nonce, bmc, guid])) {
        return Err(Refusal::SessionKey.into());
    }
    Ok(Keys::derive(*suite, &session_key))
}
