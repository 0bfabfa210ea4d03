//! image_server
