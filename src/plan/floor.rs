//! The nodes, numbered so that each cluster and each partition is one range of a bit set.

use std::{collections::HashMap, ops::Range};

use fixedbitset::FixedBitSet;

use super::{Node, Survey, World, pace};
use crate::{
    api::{ComputeCluster, ComputeNode, Key},
    model::{Fault, NodeName, NodeSet, Period, Reason},
};

/// Some of the floor's nodes, by number.
pub type Nodes = FixedBitSet;

pub struct Slot<'a> {
    pub name: &'a NodeName,
    pub machine: &'a ComputeNode,
    /// The node, if it can be booked.
    pub node: Result<Node<'a>, Fault>,
    pub changeover: Period,
}

pub struct Hall<'a> {
    pub cluster: &'a ComputeCluster,
    pub nodes: Range<usize>,
    /// The nodes that name no partition count as one.
    pub partitions: Vec<Range<usize>>,
}

pub struct Floor<'a> {
    pub slots: Vec<Slot<'a>>,
    pub halls: Vec<Hall<'a>>,
    pub usable: Nodes,
    numbers: HashMap<&'a NodeName, usize>,
}

impl<'a> Floor<'a> {
    pub fn of(world: &'a World, survey: &'a Survey<'a>) -> Self {
        let in_natural_order: NodeSet = survey.keys().cloned().collect();
        let slots = in_natural_order.iter().filter_map(|name| {
            let (name, node) = survey.get_key_value(name)?;
            let changeover = node.as_ref().map_or(Period::ZERO, pace::changeover_time);
            let node = node.clone().and_then(|node| check_usable(&node).map(|()| node));
            Some(Slot { name, machine: world.nodes.get(&Key::global(name))?, node, changeover })
        });
        let mut slots: Vec<_> = slots.collect();
        slots.sort_by_key(|slot| (&slot.machine.spec.cluster, &slot.machine.spec.partition));

        let (mut halls, mut next) = (Vec::new(), 0);
        for members in slots.chunk_by(|a, b| a.machine.spec.cluster == b.machine.spec.cluster) {
            let first = next;
            let partitions = members.chunk_by(|a, b| a.machine.spec.partition == b.machine.spec.partition);
            let partitions = partitions.map(|members| {
                next += members.len();
                next - members.len()..next
            });
            let partitions = partitions.collect();
            if let Some(cluster) = world.clusters.get(&Key::global(&members[0].machine.spec.cluster)) {
                halls.push(Hall { cluster, nodes: first..next, partitions });
            }
        }
        let numbers = slots.iter().enumerate().map(|(number, slot)| (slot.name, number)).collect();
        let mut floor = Self { slots, halls, usable: Nodes::new(), numbers };
        floor.usable = floor.matching(|slot| slot.node.is_ok());
        floor
    }

    pub fn none(&self) -> Nodes {
        Nodes::with_capacity(self.slots.len())
    }

    pub fn set(&self, numbers: impl IntoIterator<Item = usize>) -> Nodes {
        let mut nodes = self.none();
        numbers.into_iter().for_each(|number| nodes.insert(number));
        nodes
    }

    pub fn matching(&self, test: impl Fn(&Slot<'a>) -> bool) -> Nodes {
        self.set((0..self.slots.len()).filter(|&number| test(&self.slots[number])))
    }

    pub fn number(&self, name: &NodeName) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    /// Names that no node has are left out.
    pub fn named<'n>(&self, names: impl IntoIterator<Item = &'n NodeName>) -> Nodes {
        self.set(names.into_iter().filter_map(|name| self.number(name)))
    }

    pub fn names(&self, nodes: &Nodes) -> NodeSet {
        nodes.ones().map(|number| self.slots[number].name.clone()).collect()
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Range<usize>> {
        self.halls.iter().flat_map(|hall| &hall.partitions)
    }

    /// That of the slowest.
    pub fn changeover(&self, nodes: &Nodes) -> Period {
        nodes.ones().map(|number| self.slots[number].changeover).max().unwrap_or_default()
    }

    pub fn halls_of<'f>(&'f self, nodes: &'f Nodes) -> impl Iterator<Item = &'f Hall<'a>> {
        self.halls.iter().filter(|hall| nodes.contains_any_in_range(hall.nodes.clone()))
    }

    /// The longest that a cluster of these nodes asks for.
    pub fn notice(&self, nodes: &Nodes) -> Period {
        self.halls_of(nodes).map(|hall| hall.cluster.spec.policy.min_notice).max().unwrap_or_default()
    }
}

pub fn without(nodes: &Nodes, others: &Nodes) -> Nodes {
    let mut rest = nodes.clone();
    rest.difference_with(others);
    rest
}

fn check_usable(node: &Node) -> Result<(), Fault> {
    let record = &node.record.spec;
    if node.machine.metadata.deletion_timestamp.is_some() {
        return Err(Fault::new(Reason::NotEnoughNodes, "the node is being removed"));
    }
    node.check_online()?;
    match &record.fault {
        Some(fault) if record.is_dead() || fault.reason == Reason::StoreFailed => Err(fault.for_holder()),
        _ => Ok(()),
    }
}
