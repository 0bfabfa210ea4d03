//! A reader that fails at its end if the checksum is wrong, so that nothing unverified is ever stored.

use std::io::{self, Read};

use aws_lc_rs::digest;

use crate::model::{Checksum, Fault, Reason};

pub struct CheckedReader<R> {
    source: R,
    check: Option<(Checksum, digest::Context)>,
    length: u64,
}

impl<R> CheckedReader<R> {
    pub fn new(source: R, expected: Option<Checksum>) -> Self {
        Self {
            source,
            check: expected.map(|expected| (expected, digest::Context::new(expected.algorithm()))),
            length: 0,
        }
    }
}

impl<R: Read> Read for CheckedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.length += count as u64;
        if let Some((expected, hasher)) = &mut self.check {
            hasher.update(&buffer[..count]);
            if count == 0 && !buffer.is_empty() {
                let found = hasher.clone().finish();
                if found.as_ref() != expected.bytes() {
                    let (length, found) = (self.length, hex::encode(found));
                    let message = format!(
                        "the {length} bytes that came hash to {found}, not to {expected}: the file is cut short or \
                         another one, or the checksum is wrong"
                    );
                    return Err(io::Error::other(Fault::new(Reason::ChecksumMismatch, message)));
                }
            }
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> io::Result<Vec<u8>> {
        let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".parse().unwrap();
        let mut all = Vec::new();
        CheckedReader::new(bytes, Some(abc)).read_to_end(&mut all).map(|_| all)
    }

    #[test]
    fn only_the_very_bytes_read_to_their_end() {
        assert_eq!(read(b"abc").unwrap(), b"abc");
        for wrong in [&b"ab"[..], b"abd", b"abcd", b""] {
            assert_eq!(
                read(wrong).unwrap_err().downcast::<Fault>().unwrap().reason,
                Reason::ChecksumMismatch
            );
        }
    }
}
