//! The boot entries of a UEFI node, in the variable store of OVMF.
//!
//! QEMU's own boot order names whole devices. OVMF would then try HTTP and IPv6 on the network
//! card before the disk, and wait minutes for them.

use anyhow::Context;

use super::machine::BootDevice;
use crate::model::MacAddress;

pub const DISK_SLOT: u8 = 2;
pub const NETWORK_SLOT: u8 = 3;

/// After the headers of the firmware volume and of the store.
const FIRST_VARIABLE: usize = 0x64;
/// EFI_GLOBAL_VARIABLE, 8be4df61-93ca-11d2-aa0d-00e098032b8c.
const GLOBAL_VENDOR: &[u8; 16] = b"\x61\xdf\xe4\x8b\xca\x93\xd2\x11\xaa\x0d\x00\xe0\x98\x03\x2b\x8c";

/// Fills an empty store. The firmware itself removes `BootNext` when it uses it.
pub fn fill(
    store: &mut [u8],
    mac: MacAddress,
    usual: BootDevice,
    next: Option<BootDevice>,
) -> anyhow::Result<()> {
    let number = |device| [u8::from(device == BootDevice::Disk), 0];
    let other = if usual == BootDevice::Disk { BootDevice::Network } else { BootDevice::Disk };
    let pxe = [path_node(3, 11, &[&mac.0[..], &[0; 26], &[1]].concat()), path_node(3, 12, &[0; 23])].concat();
    let variables = [
        variable("Boot0000", &load_option("PXE", NETWORK_SLOT, &pxe)),
        variable("Boot0001", &load_option("Disk", DISK_SLOT, &[])),
        variable("BootOrder", &[number(usual), number(other)].concat()),
        next.map(|device| variable("BootNext", &number(device))).unwrap_or_default(),
    ]
    .concat();
    let place = store.get_mut(FIRST_VARIABLE..FIRST_VARIABLE + variables.len());
    let free = place.filter(|bytes| bytes.iter().all(|&byte| byte == 0xff));
    free.context("OVMF's variable store is not an empty one")?.copy_from_slice(&variables);
    Ok(())
}

/// EDK II's AUTHENTICATED_VARIABLE_HEADER, then name and value.
fn variable(name: &str, value: &[u8]) -> Vec<u8> {
    const ADDED: [u8; 4] = [0xaa, 0x55, 0x3f, 0];
    const NON_VOLATILE_AND_VISIBLE: u32 = 7;
    const NO_AUTHENTICATION: [u8; 28] = [0; 28];
    let name = utf16(name);
    let [attributes, name_size, value_size] =
        [NON_VOLATILE_AND_VISIBLE, name.len() as u32, value.len() as u32].map(u32::to_le_bytes);
    let header = [&ADDED[..], &attributes, &NO_AUTHENTICATION, &name_size, &value_size, GLOBAL_VENDOR];
    let mut bytes = [&header.concat(), &name, value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0xff);
    bytes
}

/// EFI_LOAD_OPTION for the PCI device in `slot`, with further device path nodes `below` it.
fn load_option(description: &str, slot: u8, below: &[u8]) -> Vec<u8> {
    const ACTIVE: u32 = 1;
    let pci_root = path_node(2, 1, b"\xd0\x41\x03\x0a\0\0\0\0");
    let path = [&pci_root, &path_node(1, 1, &[0, slot]), below, &path_node(0x7f, 0xff, &[])].concat();
    [&ACTIVE.to_le_bytes()[..], &(path.len() as u16).to_le_bytes(), &utf16(description), &path].concat()
}

fn path_node(kind: u8, subtype: u8, data: &[u8]) -> Vec<u8> {
    [&[kind, subtype, 4 + data.len() as u8, 0], data].concat()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect()
}
