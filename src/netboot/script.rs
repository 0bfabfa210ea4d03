//! The two iPXE scripts: one starts the agent, the other hands over to the disk.

use std::net::Ipv4Addr;

use super::{
    files::{DISK_STARTER, INITRAMFS, KERNEL},
    http::file_url,
};
use crate::model::{BootTicket, MacAddress};

/// `quiet` keeps the command line, and so the token, off the console.
/// With `scan=sync`, a SCSI driver has found its disks by the time that it is loaded.
const STANDARD_ARGUMENTS: &str = "quiet scsi_mod.scan=sync";

/// A kernel argument that iPXE passes on as it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument(String);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the kernel argument {0:?} may hold only letters, digits and -_.,:=/+@")]
pub struct BadArgument(String);

impl std::str::FromStr for Argument {
    type Err = BadArgument;

    fn from_str(text: &str) -> Result<Self, BadArgument> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:=/+@".contains(c));
        if is_plain { Ok(Self(text.to_owned())) } else { Err(BadArgument(text.to_owned())) }
    }
}

/// A BIOS goes on to its next boot device. UEFI firmware would first try its other network protocols,
/// for minutes, so there we try to start the disk ourselves. Failing that we report an error: UEFI
/// firmware takes success to mean that booting is over, and may open its menu.
pub fn local_boot(server: Ipv4Addr) -> String {
    let starter = file_url(server, DISK_STARTER);
    format!(
        "#!ipxe
echo MultiOS: booting from the disk
iseq ${{platform}} efi || exit 0
chain {starter} ||
exit 1
"
    )
}

/// Retries for ever: the disk must not boot in the agent's place, and the operator keeps the deadline.
pub fn agent(server: Ipv4Addr, mac: MacAddress, ticket: &BootTicket, further: &[Argument]) -> String {
    let (kernel, initramfs) = (file_url(server, KERNEL), file_url(server, INITRAMFS));
    let (interface, ticket) = (mac.to_string().replace(':', "-"), ticket.to_kernel_arguments());
    let further: String = further.iter().flat_map(|Argument(text)| [" ", text]).collect();
    format!(
        "#!ipxe
echo MultiOS: booting the agent
:load
kernel {kernel} initrd={INITRAMFS} {STANDARD_ARGUMENTS} BOOTIF=01-{interface} {ticket}{further} || goto retry
initrd {initramfs} || goto retry
boot ||
:retry
imgfree
sleep 3
goto load
"
    )
}

/// The command line that a script gives its kernel. The local-boot stub has none.
pub fn kernel_arguments(script: &str) -> Option<&str> {
    let (_url, rest) = script.lines().find_map(|line| line.strip_prefix("kernel "))?.split_once(' ')?;
    rest.split(" || ").next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_cannot_be_a_command_or_a_variable() {
        for bad in ["a b", "a\nshell", "${net0/ip}", "||", "#", "a\\", ";"] {
            assert!(bad.parse::<Argument>().is_err(), "{bad:?}");
        }
        assert!("console=ttyS0,115200".parse::<Argument>().is_ok());
    }
}
