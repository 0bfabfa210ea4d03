//! The upper end of a hop: what is wanted below, and what waits for credit to go there.

use std::collections::VecDeque;

use super::{
    Stage, Wants,
    wire::{Down, Up},
};

/// The most bytes that are on their way along one hop.
pub const WINDOW: usize = 4 << 20;
/// Enough for 8 TiB of data.
const MAX_WANTED_ITEMS: usize = 1 << 20;

/// The other end of a hop broke the protocol.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Violation(pub &'static str);

#[derive(Default)]
pub struct Outlet {
    pub wants: Wants,
    pub stage: Stage,
    queue: VecDeque<Down>,
    queued: usize,
    credit: usize,
}

impl Outlet {
    pub fn handle(&mut self, message: &Up) -> Result<(), Violation> {
        match message {
            Up::Want { wants, stage, .. } => {
                self.wants.add_all(wants);
                self.stage = *stage;
            }
            Up::Credit(bytes) => self.credit += *bytes as usize,
        }
        match self.credit <= WINDOW && self.wants.len() <= MAX_WANTED_ITEMS {
            true => Ok(()),
            false => Err(Violation("the next member asks for too much")),
        }
    }

    pub fn push(&mut self, message: Down) {
        self.queued += cost(&message);
        self.queue.push_back(message);
    }

    /// The next message for which there is credit.
    pub fn poll(&mut self) -> Option<Down> {
        let cost = self.queue.front().map(cost).filter(|&cost| cost <= self.credit)?;
        self.credit -= cost;
        self.queued -= cost;
        self.queue.pop_front()
    }

    pub fn queued(&self) -> usize {
        self.queued
    }
}

fn cost(message: &Down) -> usize {
    if let Down::Chunk(bytes) = message { bytes.len() } else { 0 }
}
