//! Reads a disk and hashes its blocks.

use std::ops::Range;

use parking_lot::Mutex;
use roaring::RoaringBitmap;

use super::{device::Device, on_threads};
use crate::{
    image::{BlockHash, Buffer, SPAN, SPAN_BLOCKS, Span, hash_blocks, span_hash},
    model::Fault,
};

/// Spans in one read.
const BATCH: usize = 4;
const ZERO_SPAN: [BlockHash; SPAN_BLOCKS as usize] = [BlockHash::ZERO; SPAN_BLOCKS as usize];

/// What is known of a disk. It takes 4 MiB for each GiB of data, and nothing for zeros.
#[derive(Clone, Default)]
pub struct Contents {
    read: RoaringBitmap,
    /// Those that were read and are not all zero, in disk order.
    spans: Vec<(Span, Box<[BlockHash]>)>,
}

impl Contents {
    /// Reads the given spans. `advance` is told the bytes as they are read.
    pub fn read(device: &Device, spans: RoaringBitmap, advance: impl Fn(u64) + Sync) -> Result<Self, Fault> {
        let found = Mutex::new(Vec::new());
        let mut runs = spans.iter();
        let batches = Mutex::new(std::iter::from_fn(move || runs.next_range()).flat_map(|run| {
            let end = u64::from(*run.end()) + 1;
            run.step_by(BATCH).map(u64::from).map(move |first| first..end.min(first + BATCH as u64))
        }));
        let next = || batches.lock().next();
        on_threads(|_| {
            let mut buffer = Buffer::new(BATCH * SPAN);
            while let Some(batch) = next() {
                let bytes = &mut buffer[..(batch.end - batch.start) as usize * SPAN];
                device.read(batch.start * SPAN_BLOCKS, bytes)?;
                let hashed = batch.zip(bytes.chunks(SPAN)).map(|(number, bytes)| hashed(number, bytes));
                let hashed: Vec<_> = hashed.filter(|(span, _)| span.hash != BlockHash::ZERO).collect();
                found.lock().extend(hashed);
                advance(bytes.len() as u64);
            }
            Ok(())
        })?;
        let mut found = found.into_inner();
        found.sort_unstable_by_key(|(span, _)| span.number);
        Ok(Self { read: spans, spans: found })
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.spans.iter().map(|(span, _)| *span)
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Whether the disk is known to hold this very span.
    pub fn has(&self, span: &Span) -> bool {
        self.find(span.number).is_some_and(|(found, _)| found == span)
    }

    /// A span that was not read counts as zeros, which match no block of an image.
    pub fn hashes(&self, span: u64) -> &[BlockHash] {
        self.find(span).map_or(&ZERO_SPAN, |(_, hashes)| hashes)
    }

    /// Those of the `used` blocks that are not known to be zero.
    pub fn dirty(&self, used: &[Range<u64>]) -> Vec<Range<u64>> {
        let mut dirty: Vec<Range<u64>> = Vec::new();
        let mut add = |blocks: Range<u64>| match dirty.last_mut() {
            Some(last) if last.end == blocks.start => last.end = blocks.end,
            _ => dirty.push(blocks),
        };
        for used in used {
            for span in used.start / SPAN_BLOCKS..used.end.div_ceil(SPAN_BLOCKS) {
                let blocks = Span::blocks(span).start.max(used.start)..Span::blocks(span).end.min(used.end);
                if !self.read.contains(span as u32) {
                    add(blocks);
                } else if let Some((_, hashes)) = self.find(span) {
                    let filled =
                        blocks.filter(|block| hashes[(block % SPAN_BLOCKS) as usize] != BlockHash::ZERO);
                    filled.for_each(|block| add(block..block + 1));
                }
            }
        }
        dirty
    }

    pub fn finder(&self) -> Finder<'_> {
        let mut keys = Vec::with_capacity(self.spans.len() * SPAN_BLOCKS as usize);
        let hashes = self.spans.iter().flat_map(|(_, hashes)| hashes).zip(0..=u32::MAX);
        keys.extend(
            hashes
                .filter(|(hash, _)| **hash != BlockHash::ZERO)
                .map(|(hash, position)| (hash.prefix(), position)),
        );
        keys.sort_unstable();
        Finder { contents: self, keys }
    }

    fn find(&self, span: u64) -> Option<&(Span, Box<[BlockHash]>)> {
        self.spans.binary_search_by_key(&span, |(span, _)| span.number).ok().map(|index| &self.spans[index])
    }
}

fn hashed(number: u64, bytes: &[u8]) -> (Span, Box<[BlockHash]>) {
    let hashes = hash_blocks(bytes);
    (Span { number, hash: span_hash(&hashes) }, hashes.into())
}

/// The spans that overlap any of these blocks.
pub fn spans_of(blocks: &[Range<u64>]) -> RoaringBitmap {
    let mut spans = RoaringBitmap::new();
    for blocks in blocks {
        spans.insert_range((blocks.start / SPAN_BLOCKS) as u32..blocks.end.div_ceil(SPAN_BLOCKS) as u32);
    }
    spans
}

/// Finds blocks on the disk by their hash.
pub struct Finder<'a> {
    contents: &'a Contents,
    /// Each hash's prefix and its position among all hashes, sorted.
    keys: Vec<(u32, u32)>,
}

impl Finder<'_> {
    /// A block with this hash. It is the `likely` one if that will do.
    pub fn find(&self, hash: BlockHash, likely: u64) -> Option<u64> {
        if self.contents.hashes(likely / SPAN_BLOCKS)[(likely % SPAN_BLOCKS) as usize] == hash {
            return Some(likely);
        }
        let first = self.keys.partition_point(|&(prefix, _)| prefix < hash.prefix());
        self.keys[first..].iter().take_while(|&&(prefix, _)| prefix == hash.prefix()).find_map(
            |&(_, position)| {
                let (span, hashes) = &self.contents.spans[position as usize / SPAN_BLOCKS as usize];
                let within = u64::from(position) % SPAN_BLOCKS;
                (hashes[within as usize] == hash).then_some(span.number * SPAN_BLOCKS + within)
            },
        )
    }
}
