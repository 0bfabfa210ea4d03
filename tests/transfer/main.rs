//! The data path on loopback: packing, writes, saves and collection, with real files and devices.

mod chains;
mod collection;
mod command_line;
mod damage;
mod kills;
mod machine;
mod programs;
mod rig;
mod saves;
mod writes;
