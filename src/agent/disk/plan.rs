//! What must be done to a disk. Nothing here does I/O.

use std::{collections::HashMap, ops::Range};

use super::{
    moves::{Move, schedule},
    scan::Contents,
};
use crate::image::{BlockHash, Extent, Layout, PACK_BLOCKS, SPAN_BLOCKS, Span};

/// Moves come first, since fetching and zeroing may overwrite their sources.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub moves: Vec<Vec<Move>>,
    pub fetch: Vec<Extent>,
    pub zero: Vec<Range<u64>>,
}

/// The block hashes of some of a layout's packs, by their number in it.
pub type Indexes = HashMap<u32, Vec<BlockHash>>;

/// The packs whose indexes a plan needs: those of the spans that the disk does not already hold.
pub fn packs_to_compare(layout: &Layout, contents: &Contents) -> roaring::RoaringBitmap {
    let spans = differing(layout, contents).filter(|_| !contents.is_empty());
    spans.flat_map(|span| layout.extents_in(Span::blocks(span))).map(|extent| extent.place.pack).collect()
}

impl Plan {
    /// Only the `used` blocks of the disk can hold anything but zeros.
    pub fn new(layout: &Layout, used: &[Range<u64>], contents: Contents, indexes: Indexes) -> Self {
        let zero = uncovered(layout, &contents.dirty(used));
        if contents.is_empty() {
            return Self { moves: Vec::new(), fetch: layout.extents.clone(), zero };
        }
        let (moves, mut fetch) = find_sources(layout, &contents, &indexes);
        drop((contents, indexes));
        let schedule = schedule(&moves, PACK_BLOCKS);
        fetch.extend(schedule.cut.into_iter().flat_map(|block| layout.extents_in(block..block + 1)));
        Self { moves: schedule.batches, fetch, zero }
    }

    pub fn blocks(&self) -> u64 {
        let moved = self.moves.iter().map(|batch| batch.len() as u64);
        let fetched = self.fetch.iter().map(|extent| extent.blocks.into());
        moved.chain(fetched).chain(self.zero.iter().map(|blocks| blocks.end - blocks.start)).sum()
    }
}

fn differing(layout: &Layout, contents: &Contents) -> impl Iterator<Item = u64> {
    layout.spans.iter().filter(|span| !contents.has(span)).map(|span| span.number)
}

/// Sorts the blocks that are not in place into those that are elsewhere on the disk, and the rest.
fn find_sources(layout: &Layout, contents: &Contents, indexes: &Indexes) -> (Vec<Move>, Vec<Extent>) {
    let finder = contents.finder();
    let (mut moves, mut fetch): (Vec<Move>, _) = Default::default();
    for span in differing(layout, contents) {
        let present = contents.hashes(span);
        for (block, place) in layout.places_in_span(span) {
            let hash = indexes.get(&place.pack).and_then(|index| index.get(usize::from(place.slot)));
            if hash == Some(&present[(block % SPAN_BLOCKS) as usize]) {
                continue;
            }
            let likely = moves.last().map_or(block, |last| last.from + (block - last.to));
            match hash.and_then(|&hash| finder.find(hash, likely)) {
                Some(from) => moves.push(Move { from, to: block }),
                None => Extent::append(&mut fetch, block, place),
            }
        }
    }
    (moves, fetch)
}

/// The parts of `ranges` where the image is zero, or has ended.
fn uncovered(layout: &Layout, ranges: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut gaps = Vec::new();
    for blocks in ranges {
        let mut start = blocks.start;
        for covered in
            layout.extents_in(blocks.clone()).map(|extent| extent.range()).chain(Some(blocks.end..blocks.end))
        {
            gaps.extend((start < covered.start).then_some(start..covered.start));
            start = covered.end;
        }
    }
    gaps
}
