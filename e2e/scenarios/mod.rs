//! What researchers and admins do, on process nodes: everything is real but the firmware.

mod bad_input;
mod bookings;
mod calendar;
mod crashes;
mod hooks;
mod manifests;
pub mod project;
mod saves;
mod stores;
mod web_server;
