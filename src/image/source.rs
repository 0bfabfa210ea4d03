//! Where the spans of a raw disk come from.

use std::{
    fs::File,
    io::{self, Read},
};

use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
};

use super::SPAN;

pub trait Source {
    /// Reads the span at `offset`, or a later one if only zeros lie between, and returns its offset.
    /// The first span is never skipped, and only the last is short.
    fn read_span(&mut self, offset: u64, span: &mut Vec<u8>) -> io::Result<u64>;
}

pub struct Stream<R>(pub R);

impl<R: Read> Source for Stream<R> {
    fn read_span(&mut self, offset: u64, span: &mut Vec<u8>) -> io::Result<u64> {
        self.0.by_ref().take(SPAN as u64).read_to_end(span).map(|_| offset)
    }
}

pub struct SparseFile<P> {
    pub file: File,
    pub progress: P,
}

impl<P> SparseFile<P> {
    fn skip_holes(&self, offset: u64) -> io::Result<u64> {
        let data = match seek(&self.file, SeekFrom::Data(offset)) {
            Ok(data) => data,
            Err(Errno::NXIO) => seek(&self.file, SeekFrom::End(0))?,
            // Pipes and devices know of no holes.
            Err(_) => return Ok(offset),
        };
        Ok(seek(&self.file, SeekFrom::Start((data - data % SPAN as u64).max(offset)))?)
    }
}

impl<P: Fn(u64)> Source for SparseFile<P> {
    fn read_span(&mut self, offset: u64, span: &mut Vec<u8>) -> io::Result<u64> {
        let offset = if offset == 0 { 0 } else { self.skip_holes(offset)? };
        (self.progress)(offset);
        Stream(&self.file).read_span(offset, span)
    }
}
