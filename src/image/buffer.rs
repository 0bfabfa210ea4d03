//! Memory for direct I/O.

use std::ops::{Deref, DerefMut, Range};

use rustix::mm::{Advice, madvise};

/// Zeroed bytes that start on a page boundary.
pub struct Buffer {
    memory: Vec<u8>,
    used: Range<usize>,
}

impl Buffer {
    const HUGE_PAGE: usize = 2 << 20;

    pub fn new(length: usize) -> Self {
        let mut memory = vec![0; length + Self::HUGE_PAGE];
        let start = memory.as_ptr().align_offset(Self::HUGE_PAGE);
        // Huge pages make each transfer a few long segments. The kernel is free to decline.
        // SAFETY: the range lies inside `memory`, and this advice changes no contents.
        let _ = unsafe { madvise(memory[start..].as_mut_ptr().cast(), length, Advice::LinuxHugepage) };
        Self { memory, used: start..start + length }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.used.clone()]
    }
}
