//! When each node is taken.

use std::collections::HashMap;

use jiff::Timestamp;

use super::World;
use crate::{
    api::Key,
    model::{NodeName, Period},
};

/// Includes its start and excludes its end, so windows may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Window {
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Length {
    For(Period),
    Until(Timestamp),
}

impl Length {
    pub fn from(self, start: Timestamp) -> Window {
        match self {
            Self::For(period) => Window { start, end: period.after(start) },
            Self::Until(end) => Window { start, end },
        }
    }

    /// The latest start that ends by `limit`.
    fn latest_start(self, limit: Timestamp) -> Option<Timestamp> {
        match self {
            Self::For(period) => Some(period.before(limit)),
            Self::Until(end) => (end <= limit).then(|| Period::from_secs(1).before(end)),
        }
    }
}

pub struct Booking {
    pub window: Window,
    pub session: Key,
}

/// Each node's bookings, by start.
#[derive(Default)]
pub struct Calendar(HashMap<NodeName, Vec<Booking>>);

impl Calendar {
    pub fn of(world: &World) -> Self {
        let mut calendar = Self::default();
        for (key, session) in world.sessions.iter().filter(|(_, session)| !session.is_over(world.now)) {
            calendar.book(
                &session.spec.nodes,
                Window { start: session.spec.start, end: session.spec.end },
                key,
            );
        }
        // A claim counts from the early preparation on, and also if its Session has gone missing.
        for (key, record) in world.records.iter() {
            if let (Ok(node), Some(holder)) =
                (key.name.parse(), super::claims::live_holder(world, &record.spec))
            {
                let window = Window { start: Timestamp::MIN, end: holder.end };
                calendar.book(&[node], window, &Key::new(&holder.project, &holder.session));
            }
        }
        calendar
    }

    pub fn book(&mut self, nodes: &[NodeName], window: Window, session: &Key) {
        for node in nodes {
            let bookings = self.0.entry(node.clone()).or_default();
            let place = bookings.partition_point(|booking| booking.window.start <= window.start);
            bookings.insert(place, Booking { window, session: session.clone() });
        }
    }

    fn bookings(&self, node: &NodeName) -> impl Iterator<Item = &Booking> {
        self.0.get(node).into_iter().flatten()
    }

    pub fn blocker(&self, node: &NodeName, window: Window) -> Option<&Booking> {
        self.bookings(node).find(|booking| booking.window.overlaps(window))
    }

    /// When the last booking before `start` gives the node up.
    pub fn vacated_before(&self, node: &NodeName, start: Timestamp) -> Option<Timestamp> {
        self.bookings(node).map(|booking| booking.window.end).filter(|&end| end <= start).max()
    }

    /// The first window from `earliest` on in which `count` of `nodes` are free.
    pub fn earliest_fit(
        &self,
        nodes: &[NodeName],
        count: usize,
        earliest: Timestamp,
        length: Length,
    ) -> Option<Window> {
        // A node's gap opens at its first possible start and closes just after its last.
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        enum Edge {
            Opens,
            Closes,
        }
        let mut edges = Vec::new();
        for node in nodes {
            let mut free_from = earliest;
            let forever = Window { start: Timestamp::MAX, end: Timestamp::MAX };
            for taken in self.bookings(node).map(|booking| booking.window).chain([forever]) {
                if let Some(latest) = length.latest_start(taken.start).filter(|&latest| latest >= free_from) {
                    edges.extend([(free_from, Edge::Opens), (latest, Edge::Closes)]);
                }
                free_from = free_from.max(taken.end);
            }
        }
        edges.sort_unstable();
        let mut free = 0;
        let (start, _) = edges.into_iter().find(|(_, edge)| {
            free = if *edge == Edge::Opens { free + 1 } else { free - 1 };
            free >= count
        })?;
        Some(length.from(start))
    }
}
