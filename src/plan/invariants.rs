//! What must be true of any calendar. It is slow and plain, and shares no logic with the scheduler.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{World, usage::period_at};
use crate::{
    api::{Key, Session},
    model::{NodeName, Window},
};

/// Each breach in words, from now on.
pub fn breaches(world: &World) -> Vec<String> {
    let mut found = double_bookings(world);
    found.extend(broken_quotas(world));
    found.extend(broken_default_rules(world));
    found
}

/// The Sessions of `before` that `after` has made worse. The caller leaves out those that were edited.
pub fn delays<'a>(before: impl IntoIterator<Item = &'a Session>, after: &World) -> Vec<String> {
    let firm = before.into_iter().filter(|old| !old.spec.is_best_effort() && !old.is_over(after.now));
    let worse = firm.filter(|old| {
        after.sessions.get(&Key::of(&old.metadata)).is_none_or(|new| {
            let is_shorter = new.spec.window().length() < old.spec.window().length();
            new.spec.start > old.spec.start
                || is_shorter
                || new.spec.nodes.len() < old.spec.nodes.len() && new.spec.start == old.spec.start
        })
    });
    worse.map(|old| format!("{} is delayed or cut", Key::of(&old.metadata))).collect()
}

fn held(world: &World) -> impl Iterator<Item = (&Session, &NodeName, Window)> {
    let seats = world
        .live_sessions()
        .flat_map(|session| session.spec.seats().map(move |seat| (session, seat.node, seat.window)));
    seats.filter(|(.., window)| window.end > world.now && !window.is_empty())
}

fn double_bookings(world: &World) -> Vec<String> {
    let mut seats: Vec<_> = held(world).collect();
    seats.sort_by_key(|&(_, node, window)| (node, window.start));
    let clashes = seats.windows(2).filter(|pair| pair[0].1 == pair[1].1 && pair[1].2.start < pair[0].2.end);
    clashes
        .map(|pair| {
            format!(
                "{} is booked by {} and {}",
                pair[0].1,
                Key::of(&pair[0].0.metadata),
                Key::of(&pair[1].0.metadata)
            )
        })
        .collect()
}

fn broken_quotas(world: &World) -> Vec<String> {
    let mut found = Vec::new();
    for (key, quota) in world.quotas.iter() {
        let own: Vec<_> = held(world)
            .filter(|(session, ..)| session.metadata.namespace.as_ref() == Some(&key.namespace))
            .collect();
        let mut edges: Vec<_> =
            own.iter().flat_map(|(.., window)| [(window.start, 1), (window.end, -1)]).collect();
        edges.sort();
        let peak = edges.iter().scan(0, |sum, (_, step)| {
            *sum += step;
            Some(*sum)
        });
        if peak.max().zip(quota.spec.nodes_at_once).is_some_and(|(peak, most)| peak > i64::from(most)) {
            found.push(format!("{key}: too many nodes at once"));
        }
        if own.iter().any(|(session, ..)| {
            quota.spec.longest_booking.is_some_and(|most| session.spec.window().length() > most)
        }) {
            found.push(format!("{key}: a booking is too long"));
        }
        let records = world.usage.values().filter(|record| record.spec.project == key.namespace);
        let past =
            records.flat_map(|record| &record.spec.charges).map(|charge| (charge.nodes, charge.window()));
        let all: Vec<_> = past.chain(own.iter().map(|&(.., window)| (1, window))).collect();
        let periods: BTreeSet<_> =
            edges.iter().map(|&(moment, _)| period_at(quota.spec.period, moment).start).collect();
        for period in periods.into_iter().map(|start| period_at(quota.spec.period, start)) {
            let seconds: u64 = all
                .iter()
                .map(|&(nodes, window)| u64::from(nodes) * window.within(period).length().seconds())
                .sum();
            if quota.spec.node_hours.is_some_and(|most| seconds > u64::from(most) * 3600) {
                found.push(format!("{key}: too many node-hours from {}", period.start));
            }
        }
    }
    found
}

/// It takes all nodes as usable.
fn broken_default_rules(world: &World) -> Vec<String> {
    let mut found = Vec::new();
    for (key, cluster) in
        world.clusters.iter().filter(|(_, cluster)| cluster.spec.policy.min_default_partitions > 0)
    {
        let members = world.nodes.iter().filter(|(_, node)| node.spec.cluster.as_str() == key.name);
        let partition_of: BTreeMap<_, _> =
            members.map(|(key, node)| (key.name.as_str(), &node.spec.partition)).collect();
        let mut away: BTreeMap<_, i32> = partition_of.values().map(|&partition| (partition, 0)).collect();
        let mut edges: Vec<(Timestamp, i32, _)> = Vec::new();
        for (session, node, window) in held(world) {
            let leaves =
                if window.start == session.spec.start { world.prepare_at(session) } else { window.start };
            let is_back = world.changeover_of(session).after(window.end);
            edges.extend(
                partition_of
                    .get(node.as_str())
                    .into_iter()
                    .flat_map(|&partition| [(leaves.max(world.now), 1, partition), (is_back, -1, partition)]),
            );
        }
        edges.sort();
        for (moment, step, partition) in edges {
            *away.entry(partition).or_default() += step;
            if away.values().filter(|&&nodes| nodes == 0).count()
                < cluster.spec.policy.min_default_partitions as usize
            {
                found.push(format!("{key}: too few default partitions at {moment}"));
                break;
            }
        }
    }
    found
}
