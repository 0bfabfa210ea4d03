//! The session (22.18, 22.19) and chassis (28) commands that ipmi-rs lacks.

use std::convert::Infallible;

use ipmi_rs::{
    app::auth::PrivilegeLevel,
    connection::{IpmiCommand, Message, NetFn, NotEnoughData},
};

use super::packet::SessionId;
use crate::model::BootMode;

const BOOT_FLAGS: u8 = 5;
const FLAGS_VALID: u8 = 0x80;
const FLAGS_EFI: u8 = 0x20;
const DEVICE_MASK: u8 = 0x3c;
const DEVICE_NETWORK: u8 = 0x04;

/// Commands whose completion code says it all.
macro_rules! without_output {
    ($($command:ty),*) => {$(
        impl IpmiCommand for $command {
            type Output = ();
            type Error = Infallible;

            fn parse_success_response(_: &[u8]) -> Result<(), Infallible> {
                Ok(())
            }
        }
    )*};
}
without_output!(SetSessionPrivilege, CloseSession, ChassisControl, SetBootOption);

pub struct SetSessionPrivilege(pub PrivilegeLevel);

impl From<SetSessionPrivilege> for Message {
    fn from(SetSessionPrivilege(level): SetSessionPrivilege) -> Self {
        Self::new_request(NetFn::App, 0x3b, vec![level.into()])
    }
}

pub struct CloseSession(pub SessionId);

impl From<CloseSession> for Message {
    fn from(CloseSession(id): CloseSession) -> Self {
        Self::new_request(NetFn::App, 0x3c, id.into())
    }
}

/// Get Chassis Status, of which only the power bit is read.
#[derive(Clone, Copy)]
pub struct GetPower;

impl From<GetPower> for Message {
    fn from(_: GetPower) -> Self {
        Self::new_request(NetFn::Chassis, 0x01, Vec::new())
    }
}

impl IpmiCommand for GetPower {
    type Output = bool;
    type Error = NotEnoughData;

    fn parse_success_response(data: &[u8]) -> Result<bool, NotEnoughData> {
        data.first().map(|state| state & 1 == 1).ok_or(NotEnoughData)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ChassisControl {
    PowerDown = 0,
    PowerUp = 1,
    SoftShutdown = 5,
}

impl From<ChassisControl> for Message {
    fn from(control: ChassisControl) -> Self {
        Self::new_request(NetFn::Chassis, 0x02, vec![control as u8])
    }
}

/// Table 28-14.
#[derive(Clone, Copy)]
pub enum SetBootOption {
    /// Stops the timer that drops an override after 60 seconds.
    NeverExpire,
    /// Marks the override as one that the firmware has yet to act on.
    UnseenByFirmware,
    NetworkOnce(BootMode),
}

impl From<SetBootOption> for Message {
    fn from(option: SetBootOption) -> Self {
        let data = match option {
            SetBootOption::NeverExpire => vec![3, 0x08],
            SetBootOption::UnseenByFirmware => vec![4, 0x01, 0x01],
            SetBootOption::NetworkOnce(mode) => {
                let firmware = if mode == BootMode::Uefi { FLAGS_EFI } else { 0 };
                vec![BOOT_FLAGS, FLAGS_VALID | firmware, DEVICE_NETWORK, 0, 0, 0]
            }
        };
        Self::new_request(NetFn::Chassis, 0x08, data)
    }
}

/// Reads only the device of the boot flags: not every BMC reports the valid and EFI bits back.
#[derive(Clone, Copy)]
pub struct GetBootDevice;

pub enum BootDevice {
    Network,
    Other,
}

impl From<GetBootDevice> for Message {
    fn from(_: GetBootDevice) -> Self {
        Self::new_request(NetFn::Chassis, 0x09, vec![BOOT_FLAGS, 0, 0])
    }
}

impl IpmiCommand for GetBootDevice {
    type Output = BootDevice;
    type Error = NotEnoughData;

    fn parse_success_response(data: &[u8]) -> Result<BootDevice, NotEnoughData> {
        let [_version, _parameter, _flags, device, ..] = data else { return Err(NotEnoughData) };
        Ok(if device & DEVICE_MASK == DEVICE_NETWORK { BootDevice::Network } else { BootDevice::Other })
    }
}
