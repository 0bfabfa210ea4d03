//! A disk that has been read once, for its save and for the write that follows.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use super::{
    Reuse,
    device::Device,
    scan::{Contents, spans_of},
    write_as,
};
use crate::{
    image::{BLOCK, BlockHash, Buffer, SPAN, Table},
    model::{Digest, Fault, Secret, Size, WriteReport},
    relay::{Donor, Member, Outline, blocking, offer},
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// The hash of every block of a disk. Nothing else may write the disk while this is kept.
pub struct Scan {
    path: PathBuf,
    table: Table,
    contents: Arc<Contents>,
    read: Size,
}

/// Reads a whole disk. `progress` gets the bytes read and their total.
pub async fn scan(disk: &Path, progress: impl Fn(Size, Size) + Send + Sync) -> Result<Scan, Fault> {
    let (stop, path) = (CancellationToken::new(), disk.to_owned());
    let _stop_on_drop = stop.clone().drop_guard();
    let (done, total) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let show = {
        let (done, total) = (done.clone(), total.clone());
        move || progress(Size(done.load(Relaxed)), Size(total.load(Relaxed)))
    };
    let mut job = std::pin::pin!(blocking(move || {
        let device = Device::open(&path, stop)?;
        let spans = spans_of(&device.used_ranges()?);
        total.store(spans.len() * SPAN as u64, Relaxed);
        let contents = Arc::new(Contents::read(&device, spans, |bytes| _ = done.fetch_add(bytes, Relaxed))?);
        let mut head = Buffer::new(2 * BLOCK);
        device.read(0, &mut head)?;
        Ok(Scan { path, table: Table::of(&head), contents, read: device.report().read })
    }));
    loop {
        match tokio::time::timeout(PROGRESS_INTERVAL, &mut job).await {
            Ok(outcome) => return outcome,
            Err(_) => show(),
        }
    }
}

impl Scan {
    /// Saves the disk to the hub that `key` admits to, and returns its digest once it is verified
    /// and durable there. It only reads the disk, and a further try goes on from what was stored.
    pub async fn save(&self, to: SocketAddr, key: &Secret) -> Result<Digest, Fault> {
        let path = self.path.clone();
        let device = blocking(move || Device::open(&path, CancellationToken::new())).await?;
        offer(to, key, Scanned { device, table: self.table.clone(), contents: self.contents.clone() }).await
    }

    /// Like [`super::write`], but the disk is not read again.
    pub async fn write(
        self,
        from: SocketAddr,
        key: &Secret,
        image: Option<Digest>,
        progress: impl Fn(Size, Size) + Send + Sync,
    ) -> Result<WriteReport, Fault> {
        let member = Member { hub: from, key: key.clone(), image, rank: None };
        let path = self.path.clone();
        let read = self.read;
        let report = write_as(member, &path, Reuse::Scanned(self), progress).await?;
        Ok(WriteReport { read: Size(report.read.0 + read.0), ..report })
    }

    pub(super) fn into_contents(self) -> Contents {
        Arc::unwrap_or_clone(self.contents)
    }
}

struct Scanned {
    device: Device,
    table: Table,
    contents: Arc<Contents>,
}

impl Donor for Scanned {
    fn outline(&self) -> Outline {
        Outline {
            size: self.device.size(),
            table: self.table.clone(),
            spans: self.contents.spans().collect(),
        }
    }

    fn hashes(&self, span: u64) -> &[BlockHash] {
        self.contents.hashes(span)
    }

    fn with_blocks<T>(&self, blocks: &[u64], consume: impl FnOnce(&[u8]) -> T) -> Result<T, Fault> {
        let mut buffer = Buffer::new(blocks.len() * BLOCK);
        self.device.gather(blocks, &mut buffer)?;
        Ok(consume(&buffer))
    }
}
