//! What PXE firmware fetches: the iPXE loader, and nothing else.

use std::{
    net::{SocketAddr, UdpSocket},
    path::{Path, PathBuf},
    time::Duration,
};

use async_tftp::{
    packet::Error,
    server::{Handler, TftpServerBuilder},
};
use futures::io::{Cursor, Sink};

use super::files::OVER_TFTP;

pub const TFTP_PORT: u16 = 69;
/// Fills an Ethernet frame. Firmware may ask for more, but does not reassemble fragments reliably.
const MAX_BLOCK: u16 = 1468;
const MAX_WINDOW: u16 = 16;
const RESEND_AFTER: Duration = Duration::from_secs(1);
const MAX_RESENDS: u32 = 8;

pub async fn serve(socket: UdpSocket, environment: &Path) -> async_tftp::Result<()> {
    let server = TftpServerBuilder::with_handler(Loaders(environment.to_owned()))
        .std_socket(socket)?
        .block_size_limit(MAX_BLOCK)
        .window_size_limit(MAX_WINDOW)
        .timeout(RESEND_AFTER)
        .ignore_client_timeout()
        .max_send_retries(MAX_RESENDS);
    server.build().await?.serve().await
}

struct Loaders(PathBuf);

impl Handler for Loaders {
    type Reader = Cursor<Vec<u8>>;
    type Writer = Sink;

    async fn read_req_open(
        &mut self,
        _: &SocketAddr,
        path: &Path,
    ) -> Result<(Self::Reader, Option<u64>), Error> {
        let asked = path.strip_prefix("/").unwrap_or(path);
        let name = OVER_TFTP.into_iter().find(|name| asked == Path::new(name)).ok_or(Error::FileNotFound)?;
        let loader = tokio::fs::read(self.0.join(name)).await?;
        let size = loader.len() as u64;
        Ok((Cursor::new(loader), Some(size)))
    }

    async fn write_req_open(&mut self, _: &SocketAddr, _: &Path, _: Option<u64>) -> Result<Sink, Error> {
        Err(Error::PermissionDenied)
    }
}
