//! Reads a stored disk as raw bytes.

use std::{collections::VecDeque, io};

use super::{BLOCK, Error, Layout, Lease, PACK_BYTES, Store, decode_frame};
use crate::model::{Digest, Fault, Rank, Size};

/// A patched disk takes turns between the packs of its base and its own.
const CACHED_PACKS: usize = 6;

/// A read fails with an `io::Error` that wraps a `Fault`.
pub struct ImageReader {
    store: Store,
    layout: Layout,
    position: u64,
    /// The most recently used is first.
    cache: VecDeque<(u32, Vec<u8>)>,
    _lease: Lease,
}

impl Store {
    /// Opens the disk that a rank gets. Without a rank, that is a snapshot's reference.
    pub fn read(&self, image: Digest, rank: Option<Rank>) -> Result<ImageReader, Error> {
        let _lease = self.lease(image)?;
        let layout = self.layout(image, rank)?;
        Ok(ImageReader { store: self.clone(), layout, position: 0, cache: VecDeque::new(), _lease })
    }
}

impl ImageReader {
    pub fn size(&self) -> Size {
        self.layout.size
    }

    fn blocks_of(&mut self, number: u32) -> Result<&[u8], Error> {
        let cached = self.cache.iter().position(|(cached, _)| *cached == number);
        let entry = match cached.and_then(|index| self.cache.remove(index)) {
            Some(entry) => entry,
            None => {
                let spare = (self.cache.len() == CACHED_PACKS).then(|| self.cache.pop_back()).flatten();
                let mut blocks = spare.map_or_else(|| vec![0; PACK_BYTES], |(_, blocks)| blocks);
                let pack = &self.layout.packs[number as usize];
                decode_frame(&self.store.read_frame(pack)?, pack.blocks.into(), &mut blocks)?;
                (number, blocks)
            }
        };
        self.cache.push_front(entry);
        Ok(&self.cache[0].1)
    }

    /// Fills the start of `out` from one extent or one gap.
    fn read_piece(&mut self, out: &mut [u8]) -> Result<usize, Error> {
        let (block, within) = (self.position / BLOCK as u64, self.position as usize % BLOCK);
        let next = self.layout.extents_in(block..u64::MAX).next();
        let Some(extent) = next.filter(|extent| extent.start == block) else {
            let gap = next.map_or(u64::MAX, |extent| extent.start * BLOCK as u64 - self.position);
            let length = gap.min(out.len() as u64) as usize;
            out[..length].fill(0);
            return Ok(length);
        };
        let slots = extent.slots();
        let bytes = &self.blocks_of(extent.place.pack)?
            [slots.start as usize * BLOCK + within..slots.end as usize * BLOCK];
        let length = bytes.len().min(out.len());
        out[..length].copy_from_slice(&bytes[..length]);
        Ok(length)
    }
}

impl io::Read for ImageReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.layout.size.0 - self.position).min(out.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let length = self.read_piece(&mut out[filled..wanted]);
            let length = length.map_err(|error| io::Error::other(Fault::from(error)))?;
            filled += length;
            self.position += length as u64;
        }
        Ok(filled)
    }
}
