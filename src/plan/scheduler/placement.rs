//! Which of the free nodes a booking gets.

use std::{cmp::Reverse, ops::Range};

use super::demand::Demand;
use crate::plan::floor::{Floor, Nodes};

/// The nodes in rank order, `count` if possible and never more than `ceiling`. Nothing, if too few are free.
///
/// It keeps to the `preferred` sets, first to last, as far as each has enough. Within those it takes few
/// partitions, and in them the `warm` nodes, which hold the image.
pub fn choose(
    floor: &Floor,
    demand: &Demand,
    mut free: Nodes,
    [count, ceiling]: [usize; 2],
    preferred: &[&Nodes],
    warm: &Nodes,
) -> Option<Vec<usize>> {
    let count = count.min(ceiling).min(free.count_ones(..));
    if count < demand.least {
        return None;
    }
    let mut chosen = if demand.whole_partitions {
        whole_partitions(floor, demand, &free, count, ceiling)?
    } else {
        let mut chosen: Vec<_> = (&free & &demand.held).ones().take(count).collect();
        free.difference_with(&demand.held);
        let missing = count - chosen.len();
        for better in preferred {
            if free.intersection_count(better) >= missing {
                free.intersect_with(better);
            }
        }
        chosen.extend(gather(floor, free, missing, warm));
        chosen
    };
    chosen.sort_unstable();
    if !demand.ranked.is_empty() {
        let (set, named) = (floor.set(chosen.iter().copied()), floor.set(demand.ranked.iter().copied()));
        chosen.retain(|&number| !named.contains(number));
        chosen.splice(..0, demand.ranked.iter().copied().filter(|&number| set.contains(number)));
    }
    Some(chosen)
}

fn gather(floor: &Floor, mut free: Nodes, count: usize, warm: &Nodes) -> Vec<usize> {
    let warm = warm & &free;
    // Of those that hold the rest, the warmest and then the tightest, which leaves large gaps whole.
    let best_fit = |ranges: &mut dyn Iterator<Item = &Range<usize>>, free: &Nodes, missing: usize| {
        let sized = ranges.map(|range| (range.clone(), free.count_ones(range.clone())));
        sized.min_by_key(|(range, size)| {
            (missing.saturating_sub(*size), Reverse(warm.count_ones(range.clone()).min(missing)), *size)
        })
    };
    let hall = best_fit(&mut floor.halls.iter().map(|hall| &hall.nodes), &free, count);
    if let Some((hall, _)) = hall.filter(|&(_, size)| size >= count) {
        free.remove_range(..hall.start);
        free.remove_range(hall.end..);
    }
    let mut partitions: Vec<_> =
        floor.partitions().filter(|&range| free.contains_any_in_range(range.clone())).collect();
    let mut chosen = Vec::with_capacity(count);
    while let missing @ 1.. = count - chosen.len()
        && let Some((partition, _)) = best_fit(&mut partitions.iter().copied(), &free, missing)
    {
        let mut members: Vec<_> = partition.clone().filter(|&number| free.contains(number)).collect();
        members.sort_by_key(|&number| !warm.contains(number));
        chosen.extend(members.into_iter().take(missing));
        partitions.retain(|&other| *other != partition);
    }
    chosen
}

/// A partition is whole if all of its usable nodes are free for this demand.
fn whole_partitions(
    floor: &Floor,
    demand: &Demand,
    free: &Nodes,
    count: usize,
    ceiling: usize,
) -> Option<Vec<usize>> {
    let size = |range: &Range<usize>| floor.usable.count_ones(range.clone());
    let is_free = |range: &&Range<usize>| size(range) > 0 && free.count_ones((*range).clone()) == size(range);
    let mut partitions: Vec<_> = floor.partitions().filter(is_free).collect();
    let mut chosen = Vec::new();
    while let missing @ 1.. = count.saturating_sub(chosen.len()) {
        partitions.retain(|range| chosen.len() + size(range) <= ceiling);
        let cost = |place: &usize| {
            let range = partitions[*place];
            (
                !demand.held.contains_any_in_range(range.clone()),
                missing.saturating_sub(size(range)),
                size(range),
            )
        };
        let Some(best) = (0..partitions.len()).min_by_key(cost) else { break };
        chosen.extend(partitions.remove(best).clone().filter(|&number| free.contains(number)));
    }
    (chosen.len() >= demand.least).then_some(chosen)
}
