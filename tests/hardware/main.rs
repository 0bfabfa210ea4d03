//! Reset and network boot against real peers on loopback.

mod ipmi;
mod ipmi_sim;
