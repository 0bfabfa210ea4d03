//! A pack: a skippable zstd frame with the hash of each block (the *index*), then one zstd frame
//! with the blocks.

use serde::{Deserialize, Serialize};
use zstd::{
    bulk::{Compressor, Decompressor},
    zstd_safe::CParameter,
};

use super::{BLOCK, BlockHash, Error};
use crate::model::Digest;

pub const PACK_BLOCKS: usize = 2048;
pub const PACK_BYTES: usize = PACK_BLOCKS * BLOCK;
const SKIPPABLE_MAGIC: u32 = 0x184D_2A50;
const SKIPPABLE_HEADER: usize = 8;

/// All that is needed to find a pack and to check either half of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackRef {
    /// The hash of the frame with the blocks. It names the pack.
    pub frame: Digest,
    pub index: Digest,
    pub blocks: u16,
    pub frame_length: u32,
}

impl PackRef {
    /// Describes a frame, and returns the bytes that go before it in its file.
    pub(super) fn describe(hashes: &[BlockHash], frame: &[u8]) -> (Self, Vec<u8>) {
        let index: Vec<u8> = hashes.iter().flat_map(|hash| hash.0).collect();
        let pack = Self {
            frame: Digest::of(frame),
            index: Digest::of(&index),
            blocks: hashes.len() as u16,
            frame_length: frame.len() as u32,
        };
        (pack, [&SKIPPABLE_MAGIC.to_le_bytes()[..], &(index.len() as u32).to_le_bytes(), &index].concat())
    }

    pub(super) fn index_range(&self) -> std::ops::Range<usize> {
        SKIPPABLE_HEADER..SKIPPABLE_HEADER + usize::from(self.blocks) * size_of::<BlockHash>()
    }

    pub(super) fn frame_range(&self) -> std::ops::Range<usize> {
        let start = self.index_range().end;
        start..start + self.frame_length as usize
    }

    pub fn file_size(&self) -> u64 {
        self.frame_range().end as u64
    }
}

/// How much time to spend on compression.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    /// Somebody waits for this very frame.
    Quick,
    /// The frame is stored, and sent many times.
    Thorough,
}

pub struct Encoder(Compressor<'static>);

impl Encoder {
    pub fn new(effort: Effort) -> Result<Self, Error> {
        let level = match effort {
            Effort::Quick => 3,
            Effort::Thorough => 10,
        };
        let mut compressor = Compressor::new(level).map_err(Error::Compress)?;
        // Leaving out the shortest matches costs 1% in size, and every node decompresses 14% faster.
        for parameter in [CParameter::WindowLog(PACK_BYTES.ilog2()), CParameter::MinMatch(6)] {
            compressor.set_parameter(parameter).map_err(Error::Compress)?;
        }
        Ok(Self(compressor))
    }

    pub fn encode(&mut self, blocks: &[u8]) -> Result<Vec<u8>, Error> {
        self.0.compress(blocks).map_err(Error::Compress)
    }
}

/// Decompresses a frame that must hold exactly `blocks` blocks, into the start of `buffer`.
pub fn decode_frame<'a>(frame: &[u8], blocks: usize, buffer: &'a mut [u8]) -> Result<&'a mut [u8], Error> {
    let wrong = || Error::Damaged(format!("a frame does not hold the {blocks} blocks that it should"));
    let buffer = buffer.get_mut(..blocks * BLOCK).ok_or_else(wrong)?;
    match Decompressor::new().and_then(|mut zstd| zstd.decompress_to_buffer(frame, buffer)) {
        Ok(length) if length == buffer.len() => Ok(buffer),
        _ => Err(wrong()),
    }
}

pub fn decode_index(index: &[u8]) -> Vec<BlockHash> {
    index.as_chunks().0.iter().copied().map(BlockHash).collect()
}
