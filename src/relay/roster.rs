//! Who follows whom. This is the hub's part in the protocol, without I/O.

use std::time::{Duration, Instant};

use super::wire::HopId;

/// However members trickle in, a cohort starts after this many gather times.
const MAX_GATHERS: u32 = 10;

/// A member's neighbours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position<M> {
    /// The hop that feeds it.
    pub hop: HopId,
    /// `None` is the hub.
    pub above: Option<M>,
    pub below: Option<HopId>,
}

pub struct Roster<M> {
    /// How many members are worth waiting for, counting those in chains.
    pub expected: usize,
    pub gather: Duration,
    waiting: Vec<(M, Instant)>,
    /// Each member with the hop that feeds it.
    chains: Vec<Vec<(M, HopId)>>,
    hops: u64,
}

impl<M: Clone + Ord> Roster<M> {
    pub fn new(gather: Duration) -> Self {
        Self { expected: 0, gather, waiting: Vec::new(), chains: Vec::new(), hops: 0 }
    }

    pub fn join(&mut self, member: M, now: Instant) {
        self.leave(&member);
        self.waiting.push((member, now));
    }

    /// Closes the gap. Returns whether the member was in a chain.
    pub fn leave(&mut self, member: &M) -> bool {
        self.waiting.retain(|(waiting, _)| waiting != member);
        let Some((chain, index)) = self.find(member) else { return false };
        let hop = self.new_hop();
        self.chains[chain].remove(index);
        if let Some(follower) = self.chains[chain].get_mut(index) {
            follower.1 = hop;
        }
        self.chains.retain(|chain| !chain.is_empty());
        true
    }

    /// If this hop still feeds the member, the hub feeds it and those below it from now on.
    pub fn break_hop(&mut self, member: &M, hop: HopId) {
        if let Some((chain, index)) =
            self.find(member).filter(|&(chain, index)| self.chains[chain][index].1 == hop)
        {
            let mut rest = self.chains[chain].split_off(index);
            rest[0].1 = self.new_hop();
            self.chains.push(rest);
            self.chains.retain(|chain| !chain.is_empty());
        }
    }

    /// Gives a member a chain of its own, where it holds up nobody.
    pub fn set_aside(&mut self, member: &M) {
        if self.find(member).is_some_and(|(chain, _)| self.chains[chain].len() > 1) {
            self.leave(member);
            self.add_chain(vec![member.clone()]);
        }
    }

    /// When those who wait go on without the rest.
    pub fn deadline(&self) -> Option<Instant> {
        let (first, last) = (self.waiting.first()?.1, self.waiting.last()?.1);
        Some((last + self.gather).min(first + self.gather * MAX_GATHERS))
    }

    /// Makes a chain of those who wait, if all are there or the time is up.
    pub fn start_cohort(&mut self, now: Instant) {
        let present = self.waiting.len() + self.chains.iter().map(Vec::len).sum::<usize>();
        if self.deadline().is_some_and(|deadline| present >= self.expected || now >= deadline) {
            let mut cohort: Vec<M> = self.waiting.drain(..).map(|(member, _)| member).collect();
            cohort.sort();
            self.add_chain(cohort);
        }
    }

    pub fn chains(&self) -> impl Iterator<Item = impl Iterator<Item = &M>> {
        self.chains.iter().map(|chain| chain.iter().map(|(member, _)| member))
    }

    pub fn positions(&self) -> impl Iterator<Item = (&M, Position<&M>)> {
        self.chains.iter().flat_map(|chain| {
            chain.iter().enumerate().map(|(index, (member, hop))| {
                let above = index.checked_sub(1).map(|index| &chain[index].0);
                (member, Position { hop: *hop, above, below: chain.get(index + 1).map(|(_, hop)| *hop) })
            })
        })
    }

    fn add_chain(&mut self, members: Vec<M>) {
        let chain = members.into_iter().map(|member| (member, self.new_hop())).collect();
        self.chains.push(chain);
    }

    fn find(&self, member: &M) -> Option<(usize, usize)> {
        let index_in = |chain: &Vec<(M, HopId)>| chain.iter().position(|(other, _)| other == member);
        self.chains.iter().enumerate().find_map(|(number, chain)| Some((number, index_in(chain)?)))
    }

    fn new_hop(&mut self) -> HopId {
        self.hops += 1;
        HopId(self.hops)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GATHER: Duration = Duration::from_secs(3);

    fn shape(roster: &Roster<char>) -> Vec<String> {
        roster.chains().map(Iterator::collect).collect()
    }

    fn hop_of(roster: &Roster<char>, member: char) -> HopId {
        roster.positions().find(|(other, _)| **other == member).unwrap().1.hop
    }

    fn gathered(members: &str, expected: usize, now: Instant) -> Roster<char> {
        let mut roster = Roster { expected, ..Roster::new(GATHER) };
        members.chars().for_each(|member| roster.join(member, now));
        roster.start_cohort(now);
        roster
    }

    #[test]
    fn a_cohort_starts_when_all_are_there_or_the_time_is_up() {
        let now = Instant::now();
        assert_eq!(shape(&gathered("bca", 3, now)), ["abc"]);
        let mut roster = gathered("ba", 3, now);
        assert!(shape(&roster).is_empty());
        roster.start_cohort(now + GATHER);
        roster.join('c', now + GATHER);
        roster.start_cohort(now + GATHER);
        assert_eq!(shape(&roster), ["ab", "c"]);
    }

    #[test]
    fn a_complaint_about_a_hop_that_was_mended_is_ignored() {
        let mut roster = gathered("abcd", 4, Instant::now());
        let old = hop_of(&roster, 'c');
        roster.leave(&'b');
        roster.break_hop(&'c', old);
        assert_eq!(shape(&roster), ["acd"]);
        roster.break_hop(&'c', hop_of(&roster, 'c'));
        assert_eq!(shape(&roster), ["a", "cd"]);
        roster.set_aside(&'c');
        assert_eq!(shape(&roster), ["a", "d", "c"]);
    }
}
