//! Spaces out power-ons, which spares the room's fuses and the boot server.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::{model::Name, plan::Node};

/// Up to a second's worth of nodes may start together.
const BURST: Duration = Duration::from_secs(1);

/// For each cluster, the time by which the starts so far are paid for.
#[derive(Default)]
pub struct Stagger(HashMap<Name, Instant>);

impl Stagger {
    /// Counts one start, or says how long it must wait.
    pub fn admit(&mut self, node: &Node) -> Result<(), Duration> {
        let now = Instant::now();
        let paid_by = self.0.entry(node.machine.spec.cluster.clone()).or_insert(now);
        take_turn(paid_by, node.cluster.spec.policy.starts_per_second, now)
    }
}

fn take_turn(paid_by: &mut Instant, per_second: u32, now: Instant) -> Result<(), Duration> {
    let next = now.max(*paid_by) + BURST / per_second.max(1);
    if next > now + BURST {
        return Err(next - (now + BURST));
    }
    *paid_by = next;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_nodes_start_at_the_rate() {
        let now = Instant::now();
        let mut paid_by = now;
        assert_eq!((0..9).filter(|_| take_turn(&mut paid_by, 4, now).is_ok()).count(), 4);
        let wait = take_turn(&mut paid_by, 4, now).unwrap_err();
        assert_eq!(wait, Duration::from_millis(250));
        assert_eq!(take_turn(&mut paid_by, 4, now + wait), Ok(()));
    }
}
