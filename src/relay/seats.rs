//! Who has joined a tree, and how each is doing.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{transfer_fault, wire::Hello};
use crate::model::{Fault, MemberProgress, MemberState, Rank};

/// A member that has been gone for this long shows as failed. It may still come back.
const GRACE: Duration = Duration::from_secs(10);

/// Whom a key admits.
#[derive(Clone, Debug)]
pub enum Guests {
    One {
        name: String,
        rank: Rank,
    },
    /// Each is known by its address and disk, and gets the rank that it asks for or the first free one.
    Any {
        count: u32,
    },
}

/// Chains run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeatId {
    pub rank: Rank,
    pub admission: u64,
}

pub struct Seat {
    pub name: String,
    pub state: MemberState,
    /// When and why its connection ended before its work did.
    pub lost: Option<(Instant, String)>,
}

#[derive(Default)]
pub struct Seats(pub BTreeMap<SeatId, Seat>);

impl Seats {
    /// Seats a member. One that comes back gets the seat that it had.
    pub fn take(&mut self, admission: u64, guests: &Guests, hello: &Hello) -> Result<SeatId, Fault> {
        let (name, rank) = match guests {
            Guests::One { name, rank } => (name.clone(), *rank),
            Guests::Any { count } => {
                let name = format!(
                    "{}:{}",
                    hello.address.ip(),
                    hello.disk.escape_debug().take(200).collect::<String>()
                );
                let rank = self.free_rank(admission, *count, &name, hello.rank)?;
                (name, rank)
            }
        };
        let id = SeatId { rank, admission };
        self.0.insert(id, Seat { name, state: MemberState::Waiting, lost: None });
        Ok(id)
    }

    fn free_rank(
        &mut self,
        admission: u64,
        count: u32,
        name: &str,
        asked: Option<Rank>,
    ) -> Result<Rank, Fault> {
        let seated = || self.0.iter().filter(|(id, _)| id.admission == admission);
        let holder = |rank| self.0.get(&SeatId { rank, admission });
        let own = seated().find(|(_, seat)| seat.name == name);
        let vacated =
            || seated().filter(|(_, seat)| seat.is_vacated()).min_by_key(|(id, _)| Some(id.rank) != asked);
        let is_full = seated().count() >= count as usize;
        let replaced =
            own.or_else(|| vacated().filter(|(id, _)| is_full || Some(id.rank) == asked)).map(|(id, _)| *id);
        if is_full && replaced.is_none() {
            return Err(transfer_fault(format!("the sender already has its {count} nodes")));
        }
        let first_free = || (0..).map(Rank).find(|&rank| holder(rank).is_none());
        let rank = asked.or(replaced.map(|id| id.rank)).or_else(first_free).unwrap_or_default();
        if let Some(other) = holder(rank).filter(|_| replaced.is_none_or(|id| id.rank != rank)) {
            return Err(transfer_fault(format!("rank {rank} is taken by {}", other.name)));
        }
        replaced.map(|id| self.0.remove(&id));
        Ok(rank)
    }

    pub fn progress(&self, now: Instant) -> Vec<MemberProgress> {
        let state = |seat: &Seat| match &seat.lost {
            Some((since, why)) if now >= *since + GRACE => {
                MemberState::Failed(transfer_fault(format!("the node was lost: {why}")))
            }
            _ => seat.state.clone(),
        };
        self.0.values().map(|seat| MemberProgress { name: seat.name.clone(), state: state(seat) }).collect()
    }
}

impl Seat {
    fn is_vacated(&self) -> bool {
        self.lost.is_some() || matches!(self.state, MemberState::Failed(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_key_admits_its_number_of_nodes_and_their_replacements() {
        let mut seats = Seats::default();
        let take = |seats: &mut Seats, disk: &str, rank: Option<u32>| {
            let hello =
                Hello { address: "192.0.2.1:1".parse().unwrap(), disk: disk.into(), rank: rank.map(Rank) };
            seats
                .take(0, &Guests::Any { count: 2 }, &hello)
                .map(|id| id.rank.0)
                .map_err(|fault| fault.message)
        };
        assert_eq!(take(&mut seats, "a", Some(1)), Ok(1));
        assert_eq!(take(&mut seats, "b", Some(1)), Err("rank 1 is taken by 192.0.2.1:a".into()));
        assert_eq!(take(&mut seats, "b", None), Ok(0));
        assert_eq!(take(&mut seats, "a", None), Ok(1));
        assert_eq!(take(&mut seats, "c", None), Err("the sender already has its 2 nodes".into()));
        seats
            .0
            .values_mut()
            .for_each(|seat| seat.lost = seat.name.ends_with('a').then(|| (Instant::now(), "".into())));
        assert_eq!(take(&mut seats, "c", None), Ok(1));
        assert_eq!(seats.0.len(), 2);
    }
}
