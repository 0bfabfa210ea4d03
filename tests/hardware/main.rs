//! Reset, boot files and the management environment, against real programs on loopback.

mod boot_files;
mod environment;
mod ipmi;
mod ipmi_sim;
mod suite_17;
