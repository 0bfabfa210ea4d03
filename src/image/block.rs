//! Blocks, spans and their hashes.

use blake3::{IncrementCounter, platform::Platform};
use serde::{Deserialize, Serialize};

use crate::model::Size;

/// The unit in which equal content is found.
pub const BLOCK: usize = 4096;
pub const SPAN_BLOCKS: u64 = 256;
/// The unit in which a disk is first compared with an image.
pub const SPAN: usize = SPAN_BLOCKS as usize * BLOCK;

/// The first 128 bits of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockHash(pub [u8; 16]);

impl BlockHash {
    /// Stands for a block of zeros, which is never hashed, stored or sent.
    pub const ZERO: Self = Self([0; 16]);

    fn from_full(hash: &[u8; 32]) -> Self {
        Self(hash.as_chunks().0[0])
    }

    pub fn prefix(self) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[0])
    }
}

/// How many blocks cover `size`. The last may be padded with zeros.
pub fn blocks_in(size: Size) -> u64 {
    size.0.div_ceil(BLOCK as u64)
}

pub fn is_zero(bytes: &[u8]) -> bool {
    bytes.chunks(BLOCK).all(|chunk| chunk == &[0; BLOCK][..chunk.len()])
}

/// The hash of a span, from those of its blocks. Blocks that are not given count as zeros.
pub fn span_hash(blocks: &[BlockHash]) -> BlockHash {
    let mut list = [[0; 16]; SPAN_BLOCKS as usize];
    list.iter_mut().zip(blocks).for_each(|(entry, hash)| *entry = hash.0);
    match is_zero(list.as_flattened()) {
        true => BlockHash::ZERO,
        false => BlockHash::from_full(blake3::hash(list.as_flattened()).as_bytes()),
    }
}

/// The hash of each whole block in `bytes`.
pub fn hash_blocks(bytes: &[u8]) -> Vec<BlockHash> {
    let blocks = bytes.as_chunks::<BLOCK>().0;
    let mut hashes = vec![BlockHash::ZERO; blocks.len()];
    let mut used = (0..blocks.len()).filter(|&index| !is_zero(&blocks[index]));
    loop {
        let batch: Vec<usize> = used.by_ref().take(LANES).collect();
        if batch.is_empty() {
            return hashes;
        }
        let full = hash_side_by_side(&batch.iter().map(|&index| &blocks[index]).collect::<Vec<_>>());
        batch.iter().zip(&full).for_each(|(&index, hash)| hashes[index] = BlockHash::from_full(hash));
    }
}

const LANES: usize = 16;

/// Equals `blake3::hash` of each block. A block has only four BLAKE3 chunks, too few to fill
/// the vector registers, so this gives each lane a block of its own.
fn hash_side_by_side(blocks: &[&[u8; BLOCK]]) -> [[u8; 32]; LANES] {
    // The constants of the BLAKE3 specification.
    const IV: [u32; 8] =
        [0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19];
    const CHUNK_START: u8 = 1;
    const CHUNK_END: u8 = 2;
    const PARENT: u8 = 4;
    const ROOT: u8 = 8;

    let platform = Platform::detect();
    let lanes = || (0..LANES).map(|lane| blocks[lane.min(blocks.len() - 1)]);
    let leaves = |chunk: usize| {
        let inputs: Vec<&[u8; 1024]> = lanes().map(|block| &block.as_chunks().0[chunk]).collect();
        let mut out = [[0; 32]; LANES];
        let (counter, flat) = (chunk as u64, out.as_flattened_mut());
        platform.hash_many(&inputs, &IV, counter, IncrementCounter::No, 0, CHUNK_START, CHUNK_END, flat);
        out
    };
    let parents = |left: [[u8; 32]; LANES], right: [[u8; 32]; LANES], flags: u8| {
        let pairs: [[[u8; 32]; 2]; LANES] = std::array::from_fn(|lane| [left[lane], right[lane]]);
        let inputs: Vec<&[u8; 64]> = pairs.as_flattened().as_flattened().as_chunks().0.iter().collect();
        let mut out = [[0; 32]; LANES];
        platform.hash_many(&inputs, &IV, 0, IncrementCounter::No, flags, 0, 0, out.as_flattened_mut());
        out
    };
    parents(parents(leaves(0), leaves(1), PARENT), parents(leaves(2), leaves(3), PARENT), PARENT | ROOT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_hashes_are_plain_blake3() {
        let mut bytes = vec![0; 37 * BLOCK];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        bytes[5 * BLOCK..7 * BLOCK - 1].fill(0);
        let hashes = hash_blocks(&bytes);
        assert_eq!(hashes.len(), 37);
        for (index, (block, hash)) in bytes.chunks(BLOCK).zip(hashes).enumerate() {
            let plain = BlockHash::from_full(blake3::hash(block).as_bytes());
            assert_eq!(hash, if index == 5 { BlockHash::ZERO } else { plain }, "block {index}");
        }
    }

    #[test]
    fn a_span_is_padded_with_zeros() {
        let hash = BlockHash([7; 16]);
        assert_eq!(span_hash(&[hash]), span_hash(&[hash, BlockHash::ZERO]));
        assert_ne!(span_hash(&[hash]), span_hash(&[BlockHash::ZERO, hash]));
        assert_eq!(span_hash(&[BlockHash::ZERO]), BlockHash::ZERO);
    }
}
