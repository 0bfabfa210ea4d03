//! Switches nodes on and off through their BMCs.

mod ipmi;

use std::{fmt, time::Duration};

use crate::model::{BmcAddress, BootMode, Fault, Reason};
use ipmi::{ChassisControl, Error, GetBootDevice, GetPower, SetBootOption};

/// The most that one call of [`Bmc`] takes, logins and retries included.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

/// One node's BMC. Each call logs in if it must, and is safe to cancel and to repeat.
///
/// A BMC accepts a change of power before it has made it. Only [`Bmc::is_on`] confirms one.
pub struct Bmc {
    address: BmcAddress,
    client: ipmi::Client,
}

impl Bmc {
    pub fn new(address: BmcAddress, credentials: Credentials) -> Self {
        Self { client: ipmi::Client::new(address.clone(), credentials), address }
    }

    pub async fn is_on(&mut self) -> Result<bool, Fault> {
        attempt(&self.address, "read the power state", self.client.call(GetPower)).await
    }

    pub async fn power_on(&mut self) -> Result<(), Fault> {
        attempt(&self.address, "power on", switch(&mut self.client, ChassisControl::PowerUp)).await
    }

    /// Cuts the power, whatever the node runs.
    pub async fn power_off(&mut self) -> Result<(), Fault> {
        attempt(&self.address, "power off", switch(&mut self.client, ChassisControl::PowerDown)).await
    }

    /// Presses the ACPI power button, which the node's system is free to ignore.
    pub async fn shut_down(&mut self) -> Result<(), Fault> {
        attempt(&self.address, "shut down", switch(&mut self.client, ChassisControl::SoftShutdown)).await
    }

    /// Overrides the boot order for the next start. Call it just before [`Bmc::power_on`].
    pub async fn boot_from_network_once(&mut self, mode: BootMode) -> Result<(), Fault> {
        attempt(&self.address, "select network boot", select_network(&mut self.client, mode)).await
    }

    /// Frees the session. A BMC has only a few, and holds an abandoned one for a minute.
    pub async fn log_out(&mut self) -> Result<(), Fault> {
        attempt(&self.address, "log out", self.client.log_out()).await
    }
}

async fn attempt<T>(
    address: &BmcAddress,
    action: &str,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Fault> {
    tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or(Err(Error::Silent)).map_err(|error| {
        let reason = match error {
            Error::Silent | Error::Network(_) => Reason::BmcUnreachable,
            Error::Login(_) => Reason::BmcLoginRefused,
            Error::Refused(_) | Error::Malformed | Error::OverrideLost => Reason::BmcCommandFailed,
        };
        Fault::new(reason, format_args!("cannot {action} through {address}: {error}"))
    })
}

/// Some BMCs refuse to switch to the state that they are in, which may also be reached meanwhile.
async fn switch(client: &mut ipmi::Client, control: ChassisControl) -> Result<(), Error> {
    let wanted = control == ChassisControl::PowerUp;
    if client.call(GetPower).await? == wanted {
        return Ok(());
    }
    match client.call(control).await {
        Err(Error::Refused(_)) if client.call(GetPower).await? == wanted => Ok(()),
        outcome => outcome,
    }
}

async fn select_network(client: &mut ipmi::Client, mode: BootMode) -> Result<(), Error> {
    for optional in [SetBootOption::NeverExpire, SetBootOption::UnseenByFirmware] {
        match client.call(optional).await {
            Ok(()) | Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    client.call(SetBootOption::NetworkOnce(mode)).await?;
    match client.call(GetBootDevice).await? {
        ipmi::BootDevice::Network => Ok(()),
        ipmi::BootDevice::Other => Err(Error::OverrideLost),
    }
}
