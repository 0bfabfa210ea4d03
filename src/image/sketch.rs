//! A sample of an image's blocks, chosen by their hashes. With it, a few reads tell how much of a
//! disk is of use, wherever its blocks lie.

use serde::{Deserialize, Serialize};

use super::BlockHash;

/// Of 256: one block in 4 for a small image, down to one in 32 for a large one.
const RATES: std::ops::RangeInclusive<usize> = 8..=64;
const USUAL_LENGTH: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sketch {
    /// A block is in the sample if its hash's last byte is below this.
    rate: u8,
    /// Sorted.
    prefixes: Vec<u32>,
}

impl Sketch {
    /// Whether the image has this block, if the sketch can tell.
    pub fn has(&self, hash: BlockHash) -> Option<bool> {
        (hash.0[15] < self.rate).then(|| self.prefixes.binary_search(&hash.prefix()).is_ok())
    }
}

#[derive(Default)]
pub(super) struct SketchBuilder(Vec<(u32, u8)>);

impl SketchBuilder {
    pub fn add(&mut self, hash: BlockHash) {
        if usize::from(hash.0[15]) < *RATES.end() && self.0.last() != Some(&(hash.prefix(), hash.0[15])) {
            self.0.push((hash.prefix(), hash.0[15]));
        }
    }

    pub fn finish(mut self) -> Sketch {
        self.0.sort_unstable();
        self.0.dedup();
        let rate =
            (RATES.end() * USUAL_LENGTH / self.0.len().max(1)).clamp(*RATES.start(), *RATES.end()) as u8;
        Sketch {
            rate,
            prefixes: self.0.into_iter().filter(|&(_, last)| last < rate).map(|(prefix, _)| prefix).collect(),
        }
    }
}
