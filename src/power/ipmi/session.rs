//! One login to a BMC.

use ipmi_rs::{
    app::auth::GetChannelAuthenticationCapabilities,
    connection::{Channel, CompletionErrorCode, IpmiCommand},
};

use super::{
    Error,
    cipher::{Keys, Suite},
    commands::{CloseSession, SetSessionPrivilege},
    link::Link,
    login::{self, PRIVILEGE, Proposal, Refusal},
    packet::{self, Request, SessionId},
};
use crate::{model::BmcAddress, power::Credentials};

pub struct Session {
    link: Link,
    keys: Keys,
    console: SessionId,
    bmc: SessionId,
    requests: u8,
}

impl Session {
    /// Moves the suite that the BMC takes to the front of `suites`.
    pub async fn open(
        address: &BmcAddress,
        credentials: &Credentials,
        suites: &mut [Suite; 2],
    ) -> Result<Self, Error> {
        login::check_lengths(credentials)?;
        let mut link = Link::connect(address).await?;
        greet(&mut link).await?;
        let mut proposal = negotiate(&mut link, suites).await?;
        let keys = match login::authenticate(&mut link, &proposal, credentials).await {
            // If its last reply is lost, the BMC counts the login as done and ignores repeats.
            Err(Error::Silent) => {
                proposal = login::propose(&mut link, suites[0]).await?;
                login::authenticate(&mut link, &proposal, credentials).await?
            }
            keys => keys?,
        };
        link.restart_sequence();
        let mut session = Self { link, keys, console: proposal.console, bmc: proposal.bmc, requests: 0 };
        // Every session starts at the user level, which may not switch the power.
        match session.call(SetSessionPrivilege(PRIVILEGE)).await {
            Err(Error::Refused(_)) => session.close().await.and(Err(Refusal::Privilege.into())),
            raised => raised.map(|()| session),
        }
    }

    pub async fn call<C: IpmiCommand>(&mut self, command: C) -> Result<C::Output, Error> {
        self.requests = self.requests.wrapping_add(1);
        let request = Request::new(command.into(), self.requests);
        let reply = self.link.exchange(
            |sequence| packet::sealed(&self.keys, self.bmc, sequence, &request.encode()),
            |_, reply| request.reply(&packet::read_sealed(&self.keys, self.console, reply)?),
        );
        parse::<C>(reply.await?)
    }

    pub async fn close(mut self) -> Result<(), Error> {
        match self.call(CloseSession(self.bmc)).await {
            // A session that is closed or has expired answers nothing.
            Err(Error::Silent) => Ok(()),
            closed => closed,
        }
    }
}

/// Tells a BMC that is absent from one that is silent about a cipher suite. Some also insist on it.
async fn greet(link: &mut Link) -> Result<(), Error> {
    let request =
        Request::new(GetChannelAuthenticationCapabilities::new(Channel::Current, PRIVILEGE).into(), 0);
    let reply = link.exchange(
        |_| packet::sessionless(&request.encode()),
        |_, reply| request.reply(packet::read_sessionless(reply)?),
    );
    match parse::<GetChannelAuthenticationCapabilities>(reply.await?) {
        Ok(capabilities) if capabilities.ipmi2_connections_supported => Ok(()),
        Ok(_) | Err(Error::Refused(CompletionErrorCode::InvalidDataFieldInRequest)) => {
            Err(Refusal::OldProtocol.into())
        }
        Err(error) => Err(error),
    }
}

/// BMCs turn a suite down with all kinds of status, or with silence.
async fn negotiate(link: &mut Link, suites: &mut [Suite; 2]) -> Result<Proposal, Error> {
    let first_error = match login::propose(link, suites[0]).await {
        Ok(proposal) => return Ok(proposal),
        Err(error) => error,
    };
    match login::propose(link, suites[1]).await {
        Ok(proposal) => {
            suites.reverse();
            Ok(proposal)
        }
        Err(Error::Login(Refusal::CipherSuite)) => Err(first_error),
        Err(error) => Err(error),
    }
}

fn parse<C: IpmiCommand>((code, data): (u8, Vec<u8>)) -> Result<C::Output, Error> {
    match CompletionErrorCode::try_from(code) {
        Ok(refusal) => Err(Error::Refused(refusal)),
        Err(()) => C::parse_success_response(&data).map_err(|_| Error::Malformed),
    }
}
