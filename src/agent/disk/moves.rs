//! Orders copies within one disk, so that no block is overwritten while it is still needed.
//!
//! Each block is the target of at most one move. So the moves form chains, which are done from
//! their ends, and simple cycles, which are done in one batch or else cut open.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: u64,
    pub to: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// Each is read whole, and then written, before the next.
    pub batches: Vec<Vec<Move>>,
    /// Targets that must be fetched instead: one for each cycle that is longer than a batch.
    pub cut: Vec<u64>,
}

/// `moves` are sorted by target.
pub fn schedule(moves: &[Move], batch_size: usize) -> Schedule {
    // The move that overwrites this one's source, and so must not come before it.
    let follower = |index: usize| moves.binary_search_by_key(&moves[index].from, |other| other.to).ok();
    let mut readers = vec![0_u32; moves.len()];
    (0..moves.len()).filter_map(follower).for_each(|index| readers[index] += 1);

    let mut schedule = Schedule::default();
    let mut ready: VecDeque<u32> =
        (0..).zip(&readers).filter(|(_, count)| **count == 0).map(|(index, _)| index).collect();
    while let Some(index) = ready.pop_front() {
        schedule.add(&[moves[index as usize]], batch_size);
        if let Some(next) = follower(index as usize) {
            readers[next] -= 1;
            ready.extend((readers[next] == 0).then_some(next as u32));
        }
    }
    for start in 0..moves.len() {
        let members = std::iter::successors(Some(start), |&index| follower(index));
        let cycle: Vec<Move> = members
            .take_while(|&index| std::mem::take(&mut readers[index]) > 0)
            .map(|index| moves[index])
            .collect();
        if cycle.len() <= batch_size {
            schedule.add(&cycle, batch_size);
        } else {
            schedule.cut.push(cycle[0].to);
            cycle[1..].iter().for_each(|&step| schedule.add(&[step], batch_size));
        }
    }
    schedule
}

impl Schedule {
    fn add(&mut self, together: &[Move], batch_size: usize) {
        match self.batches.last_mut() {
            Some(batch) if batch.len() + together.len() <= batch_size => batch.extend(together),
            _ => self.batches.push(together.to_vec()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn sources() -> impl Strategy<Value = Vec<u64>> {
        let permutation = Just((0..40).collect::<Vec<u64>>()).prop_shuffle();
        prop_oneof![permutation, proptest::collection::vec(0..40_u64, 40)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_block_gets_its_source_s_old_contents(sources in sources(), batch_size in 1..12_usize) {
            let moves: Vec<_> = (0..).zip(&sources).map(|(to, &from)| Move { from, to }).filter(|step| step.from != step.to).collect();
            let Schedule { batches, cut } = schedule(&moves, batch_size);
            let mut disk: Vec<u64> = (0..40).collect();
            for batch in batches {
                prop_assert!(batch.len() <= batch_size);
                let read: Vec<_> = batch.iter().map(|step| disk[step.from as usize]).collect();
                batch.iter().zip(read).for_each(|(step, contents)| disk[step.to as usize] = contents);
            }
            prop_assert!(cut.len() <= moves.len() / (batch_size + 1));
            cut.into_iter().for_each(|block| disk[block as usize] = sources[block as usize]);
            prop_assert_eq!(disk, sources);
        }
    }
}
