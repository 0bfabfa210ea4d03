//! Which new blocks some node has been asked for, so that no other is.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::image::{BlockHash, PACK_BLOCKS};

/// After this long, another node is asked too. It bounds what a dead or lying node costs the others.
pub const CLAIM_TIME: Duration = Duration::from_secs(4);

/// When each claim lapses.
#[derive(Default)]
pub struct Claims(HashMap<BlockHash, Instant>);

impl Claims {
    /// Takes up to a pack of blocks out of `missing`, of those that nobody has a claim on.
    pub fn take(&mut self, missing: &mut Vec<(u64, BlockHash)>, now: Instant) -> Vec<(u64, BlockHash)> {
        let mut room = PACK_BLOCKS;
        let claim = |&mut (_, hash): &mut (u64, BlockHash)| {
            let is_free = room > 0 && self.0.get(&hash).is_none_or(|&until| until <= now);
            if is_free {
                self.0.insert(hash, now + CLAIM_TIME);
                room -= 1;
            }
            is_free
        };
        missing.extract_if(.., claim).collect()
    }

    pub fn release(&mut self, hashes: &[BlockHash]) {
        for hash in hashes {
            self.0.remove(hash);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_asked_of_one_node_until_its_claim_ends() {
        let [a, b] = [1, 2].map(|byte| (u64::from(byte), BlockHash([byte; 16])));
        let (mut claims, now) = (Claims::default(), Instant::now());
        assert_eq!(claims.take(&mut vec![a], now), [a]);
        let mut missing = vec![a, b];
        assert_eq!(claims.take(&mut missing, now), [b]);
        assert_eq!(claims.take(&mut missing, now), []);
        assert_eq!(claims.take(&mut missing, now + CLAIM_TIME), [a]);
        claims.release(&[a.1]);
        assert_eq!(claims.take(&mut vec![a], now + CLAIM_TIME), [a]);
    }
}
