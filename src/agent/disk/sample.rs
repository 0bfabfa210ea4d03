//! Decides from a few reads which parts of a disk are worth reading in full.

use roaring::RoaringBitmap;

use super::device::Device;
use crate::{
    image::{BLOCK, BlockHash, Buffer, Layout, SPAN, SPAN_BLOCKS, hash_blocks},
    model::Fault,
};

const PROBE_BLOCKS: u64 = 32;
const MAX_PROBES: u64 = 48;
/// With this, at most a thirty-second of a part is sampled.
const SPANS_PER_PROBE: u64 = 4;
/// A part is read if at least one block in this many is of use.
const WORTHWHILE: usize = 5;

/// The `used` spans under the image's data are one part, and those in its gaps are another.
/// Nothing past the image's end is read.
pub fn worth_reading(
    layout: &Layout,
    device: &Device,
    mut used: RoaringBitmap,
) -> Result<RoaringBitmap, Fault> {
    used.remove_range(layout.size.0.div_ceil(SPAN as u64) as u32..);
    let data: RoaringBitmap = layout.spans.iter().map(|span| span.number as u32).collect();
    let mut worthwhile = RoaringBitmap::new();
    for part in [&used & &data, used - data] {
        if part.len() <= SPANS_PER_PROBE || is_of_use(layout, &probe(device, &part)?) {
            worthwhile |= part;
        }
    }
    Ok(worthwhile)
}

/// Hashes short runs of blocks, spread evenly over the spans.
fn probe(device: &Device, spans: &RoaringBitmap) -> Result<Vec<BlockHash>, Fault> {
    let probes = spans.len().div_ceil(SPANS_PER_PROBE).min(MAX_PROBES);
    let mut buffer = Buffer::new(PROBE_BLOCKS as usize * BLOCK);
    let mut hashes = Vec::new();
    for probe in 0..probes {
        let span = spans.select(((2 * probe + 1) * spans.len() / (2 * probes)) as u32).unwrap_or(0);
        device.read(u64::from(span) * SPAN_BLOCKS + probe * PROBE_BLOCKS % SPAN_BLOCKS, &mut buffer)?;
        hashes.extend(hash_blocks(&buffer));
    }
    Ok(hashes)
}

fn is_of_use(layout: &Layout, sample: &[BlockHash]) -> bool {
    let filled = || sample.iter().filter(|&&hash| hash != BlockHash::ZERO);
    let verdicts: Vec<bool> = filled().filter_map(|&hash| layout.sketch.has(hash)).collect();
    let useful = verdicts.iter().filter(|&&has| has).count();
    useful > 0 && useful * filled().count() * WORTHWHILE >= verdicts.len() * sample.len()
}
