//! Manifests: what an image is made of. An image's digest is the hash of its encoded manifest.

use std::{io::Read, ops::Range};

use serde::{Deserialize, Serialize};

use super::{BlockHash, Error, PACK_BLOCKS, PACK_BYTES, PackRef, Place, SPAN_BLOCKS, Sketch, blocks_in};
use crate::model::{Digest, Rank, Size};

const MAGIC: &[u8] = b"MultiOS";
const VERSION: u8 = 1;
const MAX_DECODED: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Manifest {
    Disk(Layout),
    Snapshot(Snapshot),
}

/// One disk. Blocks that no extent covers are zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub size: Size,
    /// Known only if the disk has a GPT.
    pub sector_size: Option<Size>,
    pub partitioned: bool,
    /// The image whose packs this one shares. Nothing needs it to be in the store.
    pub parent: Option<Digest>,
    /// The parent's come first.
    pub packs: Vec<PackRef>,
    /// How many of the packs are the parent's.
    pub inherited: usize,
    /// In disk order.
    pub extents: Vec<Extent>,
    /// The spans that are not all zero, in disk order.
    pub spans: Vec<Span>,
    pub sketch: Sketch,
}

/// Consecutive blocks of the disk that come from one pack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub start: u64,
    pub blocks: u32,
    /// Where the first block is.
    pub place: Place,
    /// Whether the first block repeats. If not, the following slots follow it.
    pub repeats: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub number: u64,
    pub hash: BlockHash,
}

/// The disks of one Session's nodes. Each is a `Layout` of its own, so none is built on another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The image that the nodes were given.
    pub parent: Digest,
    /// The disk for ranks past the last.
    pub reference: Digest,
    pub ranks: Vec<RankDisk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankDisk {
    pub disk: Digest,
    /// The node was not saved, and this is the disk that it had been given.
    pub stale: bool,
}

impl Manifest {
    pub fn encode(&self) -> Result<Vec<u8>, Error> {
        let plain = postcard::to_vec(self).map_err(|error| Error::Compress(std::io::Error::other(error)))?;
        if plain.len() as u64 > MAX_DECODED {
            return Err(Error::TooLarge("its manifest is over 256 MiB"));
        }
        let packed = zstd::bulk::compress(&plain, 3).map_err(Error::Compress)?;
        Ok([MAGIC, &[VERSION], &packed].concat())
    }

    pub fn decode(digest: Digest, bytes: &[u8]) -> Result<Self, Error> {
        let damaged = || Error::Damaged(format!("manifest {} is damaged", digest.short()));
        let body = bytes.strip_prefix(MAGIC).filter(|_| Digest::of(bytes) == digest);
        let (&version, packed) = body.and_then(<[u8]>::split_first).ok_or_else(damaged)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        let mut plain = Vec::new();
        zstd::Decoder::with_buffer(packed)
            .and_then(|decoder| decoder.take(MAX_DECODED).read_to_end(&mut plain))
            .map_err(|_| damaged())?;
        match postcard::from_bytes(&plain).map_err(|_| damaged())? {
            Self::Disk(layout) if !layout.is_sound() => Err(damaged()),
            manifest => Ok(manifest),
        }
    }
}

impl Layout {
    pub const MAX_EXTENTS: usize = 4 << 20;

    /// Whether every number is in range, so that no user of a layout has to check.
    fn is_sound(&self) -> bool {
        let pack_is_sound = |pack: &PackRef| {
            usize::from(pack.blocks) <= PACK_BLOCKS && pack.frame_length as usize <= 2 * PACK_BYTES
        };
        let extent_is_sound = |extent: &Extent| {
            let slots = self.packs.get(extent.place.pack as usize).map_or(0, |pack| pack.blocks);
            let room = blocks_in(self.size).saturating_sub(extent.start);
            (1..=room).contains(&extent.blocks.into()) && extent.slots().end <= slots.into()
        };
        self.size.0 <= i64::MAX as u64
            && self.inherited <= self.packs.len()
            && self.packs.iter().all(pack_is_sound)
            && self.extents.iter().all(extent_is_sound)
            && self.extents.is_sorted_by(|a, b| a.range().end <= b.start)
            && self.spans.is_sorted_by(|a, b| a.number < b.number)
            && self.spans.iter().all(|span| span.number < blocks_in(self.size).div_ceil(SPAN_BLOCKS))
    }

    pub fn own_packs(&self) -> &[PackRef] {
        &self.packs[self.inherited..]
    }

    /// The parts of the extents that lie in `blocks`.
    pub fn extents_in(&self, blocks: Range<u64>) -> impl Iterator<Item = Extent> {
        let first = self.extents.partition_point(|extent| extent.range().end <= blocks.start);
        self.extents[first..].iter().take_while(move |extent| extent.start < blocks.end).map(move |extent| {
            let (start, end) = (extent.start.max(blocks.start), extent.range().end.min(blocks.end));
            Extent { start, blocks: (end - start) as u32, place: extent.place_of(start), ..*extent }
        })
    }

    /// Each block of a span that is not zero, and where it is stored.
    pub fn places_in_span(&self, number: u64) -> impl Iterator<Item = (u64, Place)> {
        self.extents_in(Span::blocks(number)).flat_map(Extent::places)
    }

    pub fn span_hash(&self, number: u64) -> BlockHash {
        let found = self.spans.binary_search_by_key(&number, |span| span.number);
        found.map_or(BlockHash::ZERO, |index| self.spans[index].hash)
    }
}

impl Extent {
    pub fn single(block: u64, place: Place) -> Self {
        Self { start: block, blocks: 1, place, repeats: false }
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.start + u64::from(self.blocks)
    }

    pub fn slots(&self) -> Range<u32> {
        let first = u32::from(self.place.slot);
        first..first.saturating_add(if self.repeats { 1 } else { self.blocks })
    }

    fn place_of(&self, block: u64) -> Place {
        let step = if self.repeats { 0 } else { (block - self.start) as u16 };
        Place { slot: self.place.slot + step, ..self.place }
    }

    pub fn places(self) -> impl Iterator<Item = (u64, Place)> {
        self.range().map(move |block| (block, self.place_of(block)))
    }

    /// This extent with one more block, if that block continues it.
    pub fn extended(self, block: u64, place: Place) -> Option<Self> {
        let repeats = if self.blocks == 1 { place == self.place } else { self.repeats };
        let longer = Self { blocks: self.blocks.checked_add(1)?, repeats, ..self };
        (block == self.range().end && longer.place_of(block) == place).then_some(longer)
    }

    /// Adds a block to a list of extents.
    pub fn append(extents: &mut Vec<Self>, block: u64, place: Place) {
        match extents.last_mut().and_then(|last| Some((last.extended(block, place)?, last))) {
            Some((longer, last)) => *last = longer,
            None => extents.push(Self::single(block, place)),
        }
    }
}

impl Span {
    pub fn blocks(number: u64) -> Range<u64> {
        number * SPAN_BLOCKS..(number + 1) * SPAN_BLOCKS
    }
}

impl Snapshot {
    pub fn disk_of(&self, rank: Option<Rank>) -> Digest {
        rank.and_then(|rank| self.ranks.get(rank.0 as usize)).map_or(self.reference, |rank| rank.disk)
    }

    /// The reference, then each rank's disk.
    pub fn disks(&self) -> impl Iterator<Item = Digest> {
        [self.reference].into_iter().chain(self.ranks.iter().map(|rank| rank.disk))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(extents: &[(u64, u32, u16)]) -> Manifest {
        let (pack, _) = PackRef::describe(&[BlockHash([1; 16]); 4], b"frame");
        let extent =
            |&(start, blocks, slot)| Extent { start, blocks, place: Place { pack: 0, slot }, repeats: false };
        let extents = extents.iter().map(extent).collect();
        Manifest::Disk(Layout { size: Size(10 * 4096), packs: vec![pack], extents, ..Layout::default() })
    }

    fn decoded(bytes: &[u8]) -> Result<Manifest, Error> {
        Manifest::decode(Digest::of(bytes), bytes)
    }

    #[test]
    fn a_manifest_whose_numbers_are_out_of_range_is_refused() {
        let sound = layout(&[(0, 2, 0), (8, 2, 2)]);
        assert_eq!(decoded(&sound.encode().unwrap()).unwrap(), sound);
        let cases: [&[_]; 5] =
            [&[(9, 2, 0)], &[(0, 2, 3)], &[(0, 0, 0)], &[(0, 2, 0), (1, 1, 0)], &[(u64::MAX, 2, 0)]];
        for extents in cases {
            assert!(
                matches!(decoded(&layout(extents).encode().unwrap()), Err(Error::Damaged(_))),
                "{extents:?}"
            );
        }
    }

    #[test]
    fn a_later_format_is_named() {
        let mut bytes = layout(&[]).encode().unwrap();
        bytes[MAGIC.len()] = 2;
        assert!(matches!(decoded(&bytes), Err(Error::Version(2))));
    }
}
