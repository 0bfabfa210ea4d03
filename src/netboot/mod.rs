//! Network boot: DHCP, TFTP, HTTP, iPXE scripts, and the management environment that they deliver.

pub mod dhcp;
pub mod environment;
pub mod http;
pub mod script;
pub mod tftp;

pub use http::{HTTP_PORT, script_url};
pub use script::kernel_arguments;

/// The files of an environment's folder. They are served under the same names.
pub mod files {
    pub const KERNEL: &str = "kernel";
    pub const INITRAMFS: &str = "initramfs";
    pub const BIOS_LOADER: &str = "ipxe-bios.kpxe";
    pub const UEFI_LOADER: &str = "ipxe-x86_64.efi";
    pub const DISK_STARTER: &str = "disk-x86_64.efi";

    pub const OVER_TFTP: [&str; 2] = [BIOS_LOADER, UEFI_LOADER];
    pub const OVER_HTTP: [&str; 3] = [KERNEL, INITRAMFS, DISK_STARTER];
}
