//! A disk while it is being written. Its boot sector and GPTs are zero all that time, so that a
//! half-written disk never boots. What belongs there is kept in memory until the commit.

use std::{io::IoSlice, ops::Range};

use parking_lot::Mutex;

use super::device::Device;
use crate::{
    image::{BLOCK, Buffer, blocks_in, is_zero},
    model::{Fault, Size},
};

/// Covers a GPT with 128 entries, at either sector size.
const EDGE_BLOCKS: u64 = 16;
/// The most pieces that Linux takes in one write.
const MAX_PIECES: usize = 1024;

pub struct Target<'a> {
    device: &'a Device,
    /// The start of the disk, the end of the image and the end of the disk, without overlap.
    edges: Vec<Edge>,
}

struct Edge {
    blocks: Range<u64>,
    bytes: Mutex<Buffer>,
}

impl<'a> Target<'a> {
    /// Makes the disk unbootable, durably. Reads through the target still see the old contents.
    pub fn disarm(device: &'a Device, image: Size) -> Result<Self, Fault> {
        let mut edges: Vec<Edge> = Vec::new();
        for end in [EDGE_BLOCKS, blocks_in(image).max(EDGE_BLOCKS), device.blocks()]
            .map(|end| end.min(device.blocks()))
        {
            let blocks =
                end.saturating_sub(EDGE_BLOCKS).max(edges.last().map_or(0, |edge| edge.blocks.end))..end;
            let mut bytes = Buffer::new((blocks.end - blocks.start) as usize * BLOCK);
            device.read(blocks.start, &mut bytes)?;
            edges.push(Edge { blocks, bytes: Mutex::new(bytes) });
        }
        let in_use: Vec<_> = edges.iter().filter(|edge| !is_zero(&edge.bytes.lock())).collect();
        in_use.iter().try_for_each(|edge| device.zero(edge.blocks.clone()))?;
        device.flush()?;
        Ok(Self { device, edges })
    }

    /// Reads these blocks into consecutive blocks of `buffer`.
    pub fn gather(&self, blocks: &[u64], buffer: &mut [u8]) -> Result<(), Fault> {
        self.device.gather(blocks, buffer)?;
        for (&block, bytes) in blocks.iter().zip(buffer.chunks_mut(BLOCK)) {
            if let Some(edge) = self.edge_of(block) {
                bytes.copy_from_slice(&edge.bytes.lock()[edge.bytes_of(block..block + 1)]);
            }
        }
        Ok(())
    }

    /// Writes blocks of `buffer`. Each pair is a block of the disk and a position in the buffer.
    pub fn scatter(&self, buffer: &[u8], blocks: impl Iterator<Item = (u64, usize)>) -> Result<(), Fault> {
        let mut run = 0..0;
        let mut pieces: Vec<Range<usize>> = Vec::new();
        let flush = |run: &Range<u64>, pieces: &mut Vec<Range<usize>>| {
            let mut slices: Vec<_> = pieces.drain(..).map(|piece| IoSlice::new(&buffer[piece])).collect();
            self.device.write(run.start, &mut slices)
        };
        for (block, position) in blocks {
            let piece = position * BLOCK..(position + 1) * BLOCK;
            if let Some(edge) = self.edge_of(block) {
                edge.bytes.lock()[edge.bytes_of(block..block + 1)].copy_from_slice(&buffer[piece]);
                continue;
            }
            if block != run.end || pieces.len() == MAX_PIECES {
                flush(&run, &mut pieces)?;
                run.start = block;
            }
            run.end = block + 1;
            match pieces.last_mut() {
                Some(last) if last.end == piece.start => last.end = piece.end,
                _ => pieces.push(piece),
            }
        }
        flush(&run, &mut pieces)
    }

    pub fn zero(&self, blocks: Range<u64>) -> Result<(), Fault> {
        for edge in &self.edges {
            edge.bytes.lock()[edge.bytes_of(blocks.clone())].fill(0);
        }
        self.device.zero(blocks)
    }

    /// Writes the GPTs and, last, the boot sector, each once all else is durable.
    pub fn commit(self) -> Result<(), Fault> {
        for Edge { blocks, bytes } in self.edges.into_iter().rev().filter(|edge| !edge.blocks.is_empty()) {
            let bytes = bytes.into_inner();
            self.device.flush()?;
            if !is_zero(&bytes) {
                self.device.write_clipped(blocks.start, &bytes)?;
            }
        }
        self.device.flush()
    }

    fn edge_of(&self, block: u64) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.blocks.contains(&block))
    }
}

impl Edge {
    /// Where those of the blocks that it holds are in its buffer.
    fn bytes_of(&self, blocks: Range<u64>) -> Range<usize> {
        let offset = |block: u64| {
            (block.clamp(self.blocks.start, self.blocks.end) - self.blocks.start) as usize * BLOCK
        };
        offset(blocks.start)..offset(blocks.end)
    }
}
