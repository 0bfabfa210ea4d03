//! Turns a raw disk into packs and a manifest.

use std::{fs::File, io::Read, mem, thread};

use crossbeam_channel::{Receiver, Sender};

use super::{
    BLOCK, BlockHash, Catalog, Effort, Encoder, Error, Extent, LayoutBuilder, Manifest, PACK_BLOCKS,
    PACK_BYTES, PackRef, Packed, Pin, Place, SPAN, SPAN_BLOCKS, Store, hash_blocks, sniff,
    source::{Source, SparseFile, Stream},
};
use crate::model::{Digest, Size};

/// Each needs about 50 MB, so a third would take a large import past 256 MB.
const MAX_COMPRESSORS: usize = 2;
/// Within one disk, a shorter repeat is stored again. Sharing it would save next to nothing after
/// compression, and would cost every node a seek.
const SHORTEST_SHARED_RUN: usize = 8;

impl Store {
    /// Reads a raw disk to its end and stores the blocks that `base` does not have.
    pub fn pack(&self, source: impl Read, base: Option<Digest>) -> Result<Packed, Error> {
        self.pack_from(Stream(source), base)
    }

    /// The same for a file, whose holes are not read. `progress` is told how far it has got.
    pub fn pack_file(
        &self,
        file: File,
        base: Option<Digest>,
        progress: impl Fn(u64),
    ) -> Result<Packed, Error> {
        self.pack_from(SparseFile { file, progress }, base)
    }

    fn pack_from(&self, source: impl Source, base: Option<Digest>) -> Result<Packed, Error> {
        let _base = base.map(|image| self.lease(image)).transpose()?;
        let mut catalog = Catalog::new(self, base)?;
        let pin = self.temporary_pin()?;
        let (builder, size, table) = thread::scope(|scope| {
            let (full, queue) = crossbeam_channel::bounded(0);
            let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_COMPRESSORS);
            let pin = &pin;
            let compressors: Vec<_> = vec![queue; count]
                .into_iter()
                .map(|queue| scope.spawn(move || compress(pin, queue)))
                .collect();
            let open = OpenPack::new(catalog.reserve());
            let outcome = Splitter { catalog: &mut catalog, open, full }.split(source);
            for compressor in compressors {
                let packs = compressor.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                packs.into_iter().for_each(|(number, pack)| catalog.fill(number, pack));
            }
            outcome
        })?;
        self.packed(pin.put_manifest(&Manifest::Disk(builder.finish(size, &table, &catalog)))?)
    }
}

struct OpenPack {
    number: u32,
    hashes: Vec<BlockHash>,
    blocks: Vec<u8>,
}

impl OpenPack {
    fn new(number: u32) -> Self {
        Self { number, hashes: Vec::new(), blocks: Vec::with_capacity(PACK_BYTES) }
    }
}

fn compress(pin: &Pin, queue: Receiver<OpenPack>) -> Result<Vec<(u32, PackRef)>, Error> {
    let mut encoder = Encoder::new(Effort::Thorough)?;
    let store =
        |pack: OpenPack| Ok((pack.number, pin.put_pack(&pack.hashes, &encoder.encode(&pack.blocks)?)?));
    queue.into_iter().map(store).collect()
}

/// Sorts a disk's blocks into zeros, known blocks and new ones.
struct Splitter<'a> {
    catalog: &'a mut Catalog,
    open: OpenPack,
    full: Sender<OpenPack>,
}

impl Splitter<'_> {
    fn split(mut self, mut source: impl Source) -> Result<(LayoutBuilder, Size, sniff::Table), Error> {
        let (mut builder, mut size, mut table) = (LayoutBuilder::default(), 0, sniff::Table::default());
        let mut span = Vec::with_capacity(SPAN);
        loop {
            span.clear();
            let offset = source.read_span(size, &mut span).map_err(Error::Source)?;
            let (number, length) = (offset / SPAN as u64, span.len());
            if number == 0 {
                table = sniff::inspect(&span)?;
            }
            size = offset + length as u64;
            span.resize(length.next_multiple_of(BLOCK), 0);
            let hashes = hash_blocks(&span);
            builder.push_span(number, &hashes, |position, before| {
                let block = number * SPAN_BLOCKS + position as u64;
                match self.shared(block, &hashes[position..], before) {
                    Some(place) => Ok(place),
                    None => self.add(hashes[position], &span[position * BLOCK..][..BLOCK]),
                }
            })?;
            if length < SPAN {
                break;
            }
        }
        if table.claimed > size {
            return Err(Error::Truncated { claimed: table.claimed, size });
        }
        if !self.open.hashes.is_empty() {
            self.close_pack()?;
        }
        Ok((builder, Size(size), table))
    }

    /// Where the first of `ahead` is already stored, if it is worth sharing.
    fn shared(&self, block: u64, ahead: &[BlockHash], before: Option<Extent>) -> Option<Place> {
        let place = self.catalog.find(ahead[0])?;
        let starts_a_run = || {
            let mut rest = (block + 1..).zip(ahead.get(1..SHORTEST_SHARED_RUN)?);
            rest.try_fold(Extent::single(block, place), |run, (block, &hash)| {
                run.extended(block, self.catalog.find(hash)?)
            })
        };
        let worthwhile = self.catalog.is_inherited(place.pack)
            || before.and_then(|extent| extent.extended(block, place)).or_else(starts_a_run).is_some();
        worthwhile.then_some(place)
    }

    fn add(&mut self, hash: BlockHash, block: &[u8]) -> Result<Place, Error> {
        let place = Place { pack: self.open.number, slot: self.open.hashes.len() as u16 };
        self.catalog.remember(hash, place);
        self.open.hashes.push(hash);
        self.open.blocks.extend_from_slice(block);
        if self.open.hashes.len() == PACK_BLOCKS {
            self.close_pack()?;
        }
        Ok(place)
    }

    fn close_pack(&mut self) -> Result<(), Error> {
        let pack = mem::replace(&mut self.open, OpenPack::new(self.catalog.reserve()));
        // The compressors' own errors are reported in place of this one.
        self.full.send(pack).map_err(|_| Error::Compress(std::io::ErrorKind::BrokenPipe.into()))
    }
}
