//! A block device or a file, as blocks. The last block may lie partly past the end.

use std::{
    fs::File,
    io::{self, IoSlice, Seek, SeekFrom},
    ops::Range,
    os::unix::fs::{FileExt, FileTypeExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        LazyLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use rustix::{
    fs::{FallocateFlags, OFlags},
    io::Errno,
};
use tokio_util::sync::CancellationToken;

use crate::{
    image::{BLOCK, Buffer, blocks_in},
    model::{Fault, Reason, Size, WriteReport},
};

pub const BLOCK_BYTES: u64 = BLOCK as u64;
/// A disk with a large cache then empties it while data still travels, and not all at the end.
const FLUSH_EVERY: u64 = 128 << 20;

static ZEROS: LazyLock<Buffer> = LazyLock::new(|| Buffer::new(8 << 20));

pub struct Device {
    path: PathBuf,
    /// Bypasses the page cache, and keeps other writers out.
    direct: File,
    /// For a last block that is not whole.
    cached: File,
    size: Size,
    sector_size: Option<Size>,
    stop: CancellationToken,
    can_punch: AtomicBool,
    read: AtomicU64,
    written: AtomicU64,
    zeroed: AtomicU64,
}

impl Device {
    /// Once `stop` is cancelled, no further I/O starts.
    pub fn open(path: &Path, stop: CancellationToken) -> Result<Self, Fault> {
        Self::try_open(path, stop).map_err(|error| {
            let path = path.display();
            match error.kind() {
                io::ErrorKind::NotFound => Fault::new(Reason::DiskNotFound, format!("{path} does not exist")),
                io::ErrorKind::ResourceBusy | io::ErrorKind::WouldBlock => {
                    Fault::new(Reason::DiskFailed, format!("{path} is mounted, or in use by another program"))
                }
                _ => Fault::new(Reason::DiskFailed, format!("cannot open {path}: {error}")),
            }
        })
    }

    fn try_open(path: &Path, stop: CancellationToken) -> io::Result<Self> {
        let kind = path.metadata()?.file_type();
        if !kind.is_file() && !kind.is_block_device() {
            return Err(io::Error::other("it is neither a block device nor a file"));
        }
        let open = |flags: OFlags| {
            File::options().read(true).write(true).custom_flags(flags.bits() as i32).open(path)
        };
        let direct = open(if kind.is_file() { OFlags::empty() } else { OFlags::EXCL })?;
        if kind.is_file() {
            direct.try_lock()?;
        }
        // A file system that has no direct I/O refuses this, and works without.
        let _ = rustix::fs::fcntl_setfl(&direct, OFlags::DIRECT);
        let sector_size = kind.is_block_device().then(|| rustix::fs::ioctl_blksszget(&direct)).transpose()?;
        Ok(Self {
            path: path.to_owned(),
            size: Size((&direct).seek(SeekFrom::End(0))?),
            sector_size: sector_size.map(|bytes| Size(bytes.into())),
            cached: open(OFlags::empty())?,
            direct,
            stop,
            can_punch: true.into(),
            read: 0.into(),
            written: 0.into(),
            zeroed: 0.into(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn blocks(&self) -> u64 {
        blocks_in(self.size)
    }

    /// A file has none, and takes any image.
    pub fn sector_size(&self) -> Option<Size> {
        self.sector_size
    }

    pub fn report(&self) -> WriteReport {
        let [read, written, zeroed] =
            [&self.read, &self.written, &self.zeroed].map(|bytes| Size(bytes.load(Relaxed)));
        WriteReport { read, written, zeroed, ..WriteReport::default() }
    }

    /// The blocks that may hold anything but zeros: all of a device, and all of a file but its holes.
    pub fn used_ranges(&self) -> Result<Vec<Range<u64>>, Fault> {
        use rustix::fs::{SeekFrom, seek};
        if self.sector_size.is_some() {
            return Ok(std::iter::once(0..self.blocks()).collect());
        }
        self.attempt("look for holes in", || {
            let mut ranges: Vec<Range<u64>> = Vec::new();
            loop {
                let from = ranges.last().map_or(0, |range| range.end * BLOCK_BYTES);
                let start = match seek(&self.direct, SeekFrom::Data(from)) {
                    Err(Errno::NXIO) => return Ok(ranges),
                    start => start?,
                };
                ranges.push(
                    start / BLOCK_BYTES..seek(&self.direct, SeekFrom::Hole(start))?.div_ceil(BLOCK_BYTES),
                );
            }
        })
    }

    /// Fills whole, aligned blocks. Bytes past the disk's end read as zeros.
    pub fn read(&self, block: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        let (offset, length) = self.clip(block, buffer.len() as u64);
        let (buffer, beyond) = buffer.split_at_mut(length as usize);
        let (whole, rest) = buffer.split_at_mut(buffer.len() / BLOCK * BLOCK);
        beyond.fill(0);
        self.read.fetch_add(length, Relaxed);
        self.attempt("read", || {
            self.direct.read_exact_at(whole, offset)?;
            self.cached.read_exact_at(rest, offset + whole.len() as u64)
        })
    }

    /// Reads these blocks into consecutive blocks of `buffer`.
    pub fn gather(&self, blocks: &[u64], mut buffer: &mut [u8]) -> Result<(), Fault> {
        for run in blocks.chunk_by(|a, b| a + 1 == *b) {
            let (bytes, rest) = buffer.split_at_mut(run.len() * BLOCK);
            self.read(run[0], bytes)?;
            buffer = rest;
        }
        Ok(())
    }

    /// Writes aligned pieces, each of whole blocks, one after the other. They must end before
    /// any block that is not whole.
    pub fn write(&self, block: u64, pieces: &mut [IoSlice]) -> Result<(), Fault> {
        let length = pieces.iter().map(|piece| piece.len() as u64).sum();
        let before = self.written.fetch_add(length, Relaxed);
        self.attempt("write", || self.write_pieces(block * BLOCK_BYTES, pieces))?;
        if before % FLUSH_EVERY + length >= FLUSH_EVERY { self.flush() } else { Ok(()) }
    }

    /// Writes aligned blocks that may reach past the disk's end.
    pub fn write_clipped(&self, block: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (offset, length) = self.clip(block, bytes.len() as u64);
        self.written.fetch_add(length, Relaxed);
        self.attempt("write", || self.write_bytes(offset, &bytes[..length as usize]))
    }

    pub fn zero(&self, blocks: Range<u64>) -> Result<(), Fault> {
        let (offset, length) = self.clip(blocks.start, (blocks.end - blocks.start) * BLOCK_BYTES);
        self.zeroed.fetch_add(length, Relaxed);
        if length == 0 || self.attempt("zero", || Ok(self.punch(offset, length)))? {
            return Ok(());
        }
        (0..length).step_by(ZEROS.len()).try_for_each(|done| {
            let zeros = &ZEROS[..(length - done).min(ZEROS.len() as u64) as usize];
            self.attempt("zero", || self.write_bytes(offset + done, zeros))
        })
    }

    pub fn flush(&self) -> Result<(), Fault> {
        self.attempt("flush", || self.direct.sync_data())
    }

    /// Unlike a discard, this promises zeros. Returns false if the disk cannot do it cheaply.
    fn punch(&self, offset: u64, length: u64) -> bool {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Any error counts as a no: some disks claim the command and then fail it.
        let done = self.can_punch.load(Relaxed)
            && rustix::fs::fallocate(&self.direct, flags, offset, length).is_ok();
        self.can_punch.fetch_and(done, Relaxed);
        done
    }

    fn write_bytes(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (whole, rest) = bytes.split_at(bytes.len() / BLOCK * BLOCK);
        self.direct.write_all_at(whole, offset)?;
        self.cached.write_all_at(rest, offset + whole.len() as u64)
    }

    fn write_pieces(&self, mut offset: u64, mut pieces: &mut [IoSlice]) -> io::Result<()> {
        while !pieces.is_empty() {
            match rustix::io::retry_on_intr(|| rustix::io::pwritev(&self.direct, pieces, offset))? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                length => {
                    offset += length as u64;
                    IoSlice::advance_slices(&mut pieces, length);
                }
            }
        }
        Ok(())
    }

    /// The offset of a block, and how many of `length` bytes from there are on the disk.
    fn clip(&self, block: u64, length: u64) -> (u64, u64) {
        let offset = block * BLOCK_BYTES;
        (offset, length.min(self.size.0.saturating_sub(offset)))
    }

    fn attempt<T>(&self, verb: &str, operation: impl FnOnce() -> io::Result<T>) -> Result<T, Fault> {
        let outcome =
            if self.stop.is_cancelled() { Err(io::Error::other("the job was stopped")) } else { operation() };
        outcome.map_err(|error| {
            Fault::new(Reason::DiskFailed, format!("cannot {verb} {}: {error}", self.path.display()))
        })
    }
}
