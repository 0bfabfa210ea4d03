//! IPMI 2.0 over RMCP+. Section numbers refer to the IPMI specification, version 2.0, revision 1.1.

mod cipher;
mod commands;
mod link;
mod login;
mod packet;
mod session;

use std::{
    io,
    time::{Duration, Instant},
};

use ipmi_rs::connection::{CompletionErrorCode, IpmiCommand};

use super::Credentials;
use crate::model::BmcAddress;
use cipher::Suite;
pub use commands::{BootDevice, ChassisControl, GetBootDevice, GetPower, SetBootOption};
use login::Refusal;
use session::Session;

/// BMCs drop a session after about a minute without a request, and do not say so.
const SESSION_LIFE: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the BMC does not answer; check its address, and that IPMI over LAN is switched on")]
    Silent,
    #[error("{0}; check the BMC's address, and that IPMI over LAN is switched on")]
    Network(#[from] io::Error),
    #[error(transparent)]
    Login(#[from] Refusal),
    #[error("the BMC refused the command ({0:?})")]
    Refused(CompletionErrorCode),
    #[error("the BMC's answer is malformed")]
    Malformed,
    #[error("the BMC accepted the boot override but did not keep it")]
    OverrideLost,
}

/// Keeps one session with a BMC, and replaces it when it is lost.
pub struct Client {
    address: BmcAddress,
    credentials: Credentials,
    /// In the order to try them. The one that last worked is first.
    suites: [Suite; 2],
    session: Option<Session>,
    last_answer: Instant,
}

impl Client {
    pub fn new(address: BmcAddress, credentials: Credentials) -> Self {
        let suites = [Suite::SEVENTEEN, Suite::THREE];
        Self { address, credentials, suites, session: None, last_answer: Instant::now() }
    }

    /// The command may reach the BMC more than once.
    pub async fn call<C: IpmiCommand + Clone>(&mut self, command: C) -> Result<C::Output, Error> {
        let mut outcome = match self.live_session() {
            Some(session) => session.call(command.clone()).await,
            None => Err(Error::Silent),
        };
        if is_session_lost(&outcome) {
            self.session = None;
            let session = Session::open(&self.address, &self.credentials, &mut self.suites).await?;
            outcome = self.session.insert(session).call(command).await;
        }
        self.last_answer = Instant::now();
        outcome
    }

    pub async fn log_out(&mut self) -> Result<(), Error> {
        self.live_session();
        match self.session.take() {
            Some(session) => session.close().await,
            None => Ok(()),
        }
    }

    fn live_session(&mut self) -> Option<&mut Session> {
        self.session.take_if(|_| self.last_answer.elapsed() > SESSION_LIFE);
        self.session.as_mut()
    }
}

/// Some BMCs answer in an expired session, but with no privilege left.
fn is_session_lost<T>(outcome: &Result<T, Error>) -> bool {
    use CompletionErrorCode::InsufficientPrivilege;
    matches!(outcome, Err(Error::Silent | Error::Network(_) | Error::Refused(InsufficientPrivilege)))
}
