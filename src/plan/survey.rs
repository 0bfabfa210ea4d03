//! Which nodes may be acted on, and why the others may not.

use std::{
    collections::{BTreeMap, HashMap},
    hash::Hash,
    net::Ipv4Addr,
};

use super::World;
use crate::{
    api::{BootNetwork, ComputeCluster, ComputeNode, Key, NodeAssignment},
    model::{Fault, NodeName, Reason},
};

/// An adopted node whose record agrees with the inventory.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub machine: &'a ComputeNode,
    pub record: &'a NodeAssignment,
    pub cluster: &'a ComputeCluster,
    pub address: Ipv4Addr,
}

impl Node<'_> {
    pub fn check_online(&self) -> Result<(), Fault> {
        let offline = self.machine.spec.offline.as_ref();
        offline.map_or(Ok(()), |why| Err(Fault::new(Reason::Offline, format!("it is offline: {why}"))))
    }
}

/// Every ComputeNode. One with a fault is left exactly as it is.
pub type Survey<'a> = BTreeMap<NodeName, Result<Node<'a>, Fault>>;

pub fn survey(world: &World) -> Survey<'_> {
    let mut machines: Vec<_> = world
        .nodes
        .iter()
        .filter_map(|(key, machine)| Some((key.name.parse().ok()?, &**machine, world.records.get(key))))
        .collect();
    // Where two nodes clash, the one that was adopted first goes on working.
    machines.sort_by_key(|(_, _, record)| record.map(|record| record.spec.adopted_at));
    let mut ledger = Ledger::new(world);
    let entries = machines.into_iter().map(|(name, machine, record): (NodeName, _, _)| {
        let node = examine(world, &mut ledger, &name, machine, record.map(|record| &**record));
        (name, node)
    });
    entries.collect()
}

fn examine<'a>(
    world: &'a World,
    ledger: &mut Ledger,
    name: &NodeName,
    machine: &'a ComputeNode,
    record: Option<&'a NodeAssignment>,
) -> Result<Node<'a>, Fault> {
    let spec = &machine.spec;
    let adopt = format!("run `multios node adopt {name}`");
    let record =
        record.ok_or_else(|| Fault::new(Reason::NotAdopted, format!("the node has no record: {adopt}")))?;
    let hardware = &record.spec.hardware;
    if hardware.boot_mac_address != spec.boot_mac_address || hardware.bmc_address != spec.bmc.address {
        let message = format!("its MAC or BMC address is not the one that was adopted: {adopt}");
        return Err(Fault::new(Reason::HardwareChanged, message));
    }
    ledger.macs.take(spec.boot_mac_address, name, "bootMACAddress")?;
    ledger.bmcs.take(spec.bmc.address.clone(), name, "bmc.address")?;

    let no_cluster =
        |what| Fault::new(Reason::ClusterNotFound, format!("ComputeCluster {} {what}", spec.cluster));
    let cluster =
        world.clusters.get(&Key::global(&spec.cluster)).ok_or_else(|| no_cluster("does not exist"))?;
    let network = cluster.spec.boot_network.as_ref().ok_or_else(|| no_cluster("has no bootNetwork"))?;
    let address = ledger.address(name, spec.address, record.spec.address, network)?;
    if cluster.spec.paused {
        return Err(Fault::new(Reason::Paused, format!("ComputeCluster {} is paused", spec.cluster)));
    }
    match &world.clock_fault {
        Some(fault) => Err(fault.clone()),
        None => Ok(Node { machine, record, cluster, address }),
    }
}

/// Things that only one node can have.
struct Owners<T>(HashMap<T, NodeName>);

impl<T: Hash + Eq> Owners<T> {
    fn take(&mut self, thing: T, name: &NodeName, field: &str) -> Result<(), Fault> {
        match self.0.entry(thing).or_insert_with(|| name.clone()) {
            owner if owner == name => Ok(()),
            owner => Err(Fault::new(Reason::InvalidSpec, format!("{owner} has the same {field}"))),
        }
    }
}

struct Ledger {
    macs: Owners<crate::model::MacAddress>,
    bmcs: Owners<crate::model::BmcAddress>,
    addresses: Owners<Ipv4Addr>,
    /// By a pool's first address: where the search for a free one goes on.
    cursors: HashMap<Ipv4Addr, Ipv4Addr>,
}

impl Ledger {
    /// An address in use outranks one that is asked for, which outranks the pool.
    fn new(world: &World) -> Self {
        let asked = world.nodes.iter().map(|(key, node)| (node.spec.address, key));
        let in_use = world.records.iter().map(|(key, record)| (record.spec.address, key));
        let addresses =
            asked.chain(in_use).filter_map(|(address, key)| Some((address?, key.name.parse().ok()?)));
        Self {
            macs: Owners(HashMap::new()),
            bmcs: Owners(HashMap::new()),
            addresses: Owners(addresses.collect()),
            cursors: HashMap::new(),
        }
    }

    fn address(
        &mut self,
        name: &NodeName,
        asked: Option<Ipv4Addr>,
        in_use: Option<Ipv4Addr>,
        network: &BootNetwork,
    ) -> Result<Ipv4Addr, Fault> {
        let subnet = network.subnet;
        let reserved =
            [Some(subnet.network()), Some(subnet.broadcast()), Some(network.server_address), network.gateway];
        let is_for_nodes =
            |address: &Ipv4Addr| subnet.contains(address) && !reserved.contains(&Some(*address));
        let unavailable = |why: String| Fault::new(Reason::AddressUnavailable, why);
        let address = match (asked.or(in_use.filter(is_for_nodes)), network.pool) {
            (Some(address), _) if is_for_nodes(&address) => address,
            (Some(address), _) => {
                return Err(unavailable(format!("{address} is not a node's address in {subnet}")));
            }
            (None, None) => {
                return Err(unavailable("give the node an address, or the cluster a pool".to_owned()));
            }
            (None, Some(pool)) => {
                let cursor = self.cursors.entry(pool.first).or_insert(pool.first.max(subnet.network()));
                let mut free = (*cursor..=pool.last.min(subnet.broadcast())).filter(is_for_nodes);
                let found = free.find(|address| !self.addresses.0.contains_key(address));
                *cursor = found.unwrap_or(pool.last);
                found.ok_or_else(|| unavailable(format!("the pool has no free address in {subnet}")))?
            }
        };
        self.addresses.take(address, name, "address")?;
        Ok(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::{Room, name};

    fn fault_of(room: &Room, node: &str) -> Option<Reason> {
        survey(&room.world)[&name(node)].as_ref().err().map(|fault| fault.reason)
    }

    #[test]
    fn a_node_without_a_record_is_left_alone() {
        let mut room = Room::settled(1);
        room.forget_record("node1");
        assert_eq!(fault_of(&room, "node1"), Some(Reason::NotAdopted));
    }

    #[test]
    fn a_node_whose_bmc_has_changed_is_left_alone() {
        let mut room = Room::settled(2);
        room.edit_machine("node1", |spec| spec.bmc.address = "192.0.2.99".parse().unwrap());
        assert_eq!(fault_of(&room, "node1"), Some(Reason::HardwareChanged));
        assert_eq!(fault_of(&room, "node2"), None);
    }

    #[test]
    fn a_newcomer_with_a_copied_bmc_address_cannot_reset_the_original() {
        let mut room = Room::settled(2);
        room.edit_machine("node1", |spec| spec.bmc.address = "192.0.2.2".parse().unwrap());
        room.advance(1);
        room.adopt("node1");
        assert_eq!(fault_of(&room, "node1"), Some(Reason::InvalidSpec));
        assert_eq!(fault_of(&room, "node2"), None);
    }

    #[test]
    fn pool_addresses_are_distinct_and_avoid_the_server_and_fixed_ones() {
        let mut room = Room::adopted(3);
        room.edit_machine("node3", |spec| spec.address = Some([198, 51, 100, 2].into()));
        let hosts: Vec<_> =
            survey(&room.world).into_values().map(|node| node.unwrap().address.octets()[3]).collect();
        assert_eq!(hosts, [3, 4, 2]);
    }

    #[test]
    fn an_address_in_use_is_not_given_to_a_second_node() {
        let mut room = Room::settled(2);
        let taken = room.record("node2").address;
        room.edit_machine("node1", |spec| spec.address = taken);
        assert_eq!(fault_of(&room, "node1"), Some(Reason::InvalidSpec));
        assert_eq!(fault_of(&room, "node2"), None);
    }
}
