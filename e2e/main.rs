//! End-to-end tests: the real programs in a lab. They need root and `make setup`.

mod harness;
mod lab;
mod qemu;
mod scenarios;
