//! How a disk travels through an AccessRequest, in either direction: as one zstd stream.

use std::io::{self, Read};

use bytes::Bytes;
use futures::Stream;
use tokio::sync::mpsc;

/// The header of a download that gives the disk's size in bytes.
pub const DISK_SIZE_HEADER: &str = "multios-disk-size";
/// Fast enough for any link. It is there to squeeze out a disk's empty space.
const LEVEL: i32 = 1;
const CHUNK_BYTES: u64 = 256 << 10;

/// A read error ends the stream inside its frame, so the other end cannot take it for whole.
pub fn compress_disk(disk: impl Read + Send + 'static) -> impl Stream<Item = io::Result<Bytes>> + Send {
    let (chunks, mut ready) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let pump = || {
            let mut wire = zstd::stream::read::Encoder::new(disk, LEVEL)?;
            loop {
                let mut chunk = Vec::new();
                let is_over = (&mut wire).take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0;
                if is_over || chunks.blocking_send(Ok(chunk.into())).is_err() {
                    return Ok(());
                }
            }
        };
        if let Err(error) = pump() {
            let _ = chunks.blocking_send(Err(error));
        }
    });
    futures::stream::poll_fn(move |context| ready.poll_recv(context))
}
