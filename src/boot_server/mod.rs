//! boot_server
