//! The rule that `minDefaultPartitions` whole partitions run the default image at every moment.

use std::ops::Range;

use super::{
    calendar::{Calendar, Layer},
    floor::{Floor, Nodes},
};
use crate::model::Window;

/// The nodes to leave alone, if others are to be `away` from the default image for that long.
///
/// It picks the partitions that hold none of the `named` nodes, and then the fewest of the `wanted` ones.
/// A node that cannot be used does not count as a member of its partition, unless it is booked.
pub fn spared(floor: &Floor, calendar: &Calendar, away: Window, wanted: &Nodes, named: &Nodes) -> Nodes {
    let mut spared = floor.none();
    for hall in floor.halls_of(wanted) {
        let least = hall.cluster.spec.policy.min_default_partitions as usize;
        if least == 0 {
            continue;
        }
        let mut partitions = hall.partitions.to_vec();
        partitions.retain(|partition| floor.usable.contains_any_in_range(partition.clone()));
        partitions.sort_by_cached_key(|partition| {
            let cost = |nodes: &Nodes| nodes.count_ones(partition.clone());
            (cost(named), cost(wanted), std::cmp::Reverse(partition.start))
        });
        // One that is whole throughout serves every moment at once.
        let ever_away = calendar.taken(Layer::Away, away);
        let is_whole =
            |away: &Nodes, partition: &Range<usize>| !away.contains_any_in_range(partition.clone());
        let mut kept: Vec<_> = partitions
            .iter()
            .filter(|partition| is_whole(&ever_away, partition) && is_whole(named, partition))
            .take(least)
            .collect();
        if kept.len() < least {
            for (_, gone) in calendar.layer(Layer::Away).backwards(away) {
                let missing = least.saturating_sub(kept.iter().filter(|kept| is_whole(gone, kept)).count());
                let more = partitions.iter().filter(|other| !kept.contains(other) && is_whole(gone, other));
                if missing > 0 {
                    kept.extend(more.take(missing).collect::<Vec<_>>());
                }
            }
        }
        kept.into_iter().for_each(|partition| spared.insert_range(partition.clone()));
    }
    spared
}

/// Takes out of `free` the partitions that no booking can have while the nodes in `gone` are away.
pub fn remove_last_whole(floor: &Floor, gone: &Nodes, free: &mut Nodes) {
    for hall in &floor.halls {
        let least = hall.cluster.spec.policy.min_default_partitions as usize;
        let whole = hall.partitions.iter().filter(|&partition| {
            !gone.contains_any_in_range(partition.clone())
                && floor.usable.contains_any_in_range(partition.clone())
        });
        if least > 0 && whole.clone().nth(least).is_none() {
            whole.for_each(|partition| free.remove_range(partition.clone()));
        }
    }
}
