//! What must be done to a disk. Nothing here does I/O.

use std::ops::Range;

use crate::image::{Extent, Layout};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The blocks that come over the network.
    pub fetch: Vec<Extent>,
    pub zero: Vec<Range<u64>>,
}

impl Plan {
    /// The plan for a disk of which nothing is known, but that only the `used` blocks can hold data.
    pub fn blind(layout: &Layout, used: &[Range<u64>]) -> Self {
        let mut zero = Vec::new();
        for blocks in used {
            let mut start = blocks.start;
            for extent in layout.extents_in(blocks.clone()) {
                zero.push(start..extent.start);
                start = extent.range().end;
            }
            zero.push(start..blocks.end);
        }
        zero.retain(|gap| !gap.is_empty());
        Self { fetch: layout.extents.clone(), zero }
    }
}
