//! Who is answered, and who gets the agent.

use std::collections::{HashMap, HashSet};

use crate::{
    api::{BootNetwork, BootTarget, ComputeNode, Identity, NodeAssignment, NodeAssignmentSpec, Objects},
    model::{BootTicket, MacAddress},
    netboot::dhcp::Host,
};

pub type Hosts = HashMap<MacAddress, Host>;

/// The adopted nodes of a cluster that have an address. A MAC address that two of them claim names neither.
pub fn hosts(cluster: &str, nodes: &Objects<ComputeNode>, records: &Objects<NodeAssignment>) -> Hosts {
    let known =
        nodes.iter().filter(|(_, node)| node.spec.cluster.as_str() == cluster).filter_map(|(key, node)| {
            let (mac, record) = (node.spec.boot_mac_address, &records.get(key)?.spec);
            let host = Host { name: key.name.parse().ok()?, address: record.address? };
            (record.hardware.boot_mac_address == mac).then_some((mac, host))
        });
    let (mut hosts, mut clashing) = (Hosts::new(), HashSet::new());
    for (mac, host) in known {
        if hosts.insert(mac, host).is_some() {
            clashing.insert(mac);
        }
    }
    hosts.retain(|mac, _| !clashing.contains(mac));
    hosts
}

/// The agent's ticket, if the record asks for the agent and still describes the machine that is asking.
pub fn ticket(
    mac: MacAddress,
    host: &Host,
    record: &NodeAssignmentSpec,
    network: &BootNetwork,
    identity: &Identity,
) -> Option<BootTicket> {
    let is_same_machine = record.hardware.boot_mac_address == mac && record.address == Some(host.address);
    (is_same_machine && record.boot_target() == BootTarget::Agent).then(|| BootTicket {
        server: network.image_server(),
        ca: identity.ca_hash(),
        node: host.name.clone(),
        epoch: record.epoch,
        token: identity.token(&host.name, record),
    })
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use serde_json::{from_value, json};

    use super::*;
    use crate::{
        api::{ComputeNodeSpec, Key, Step},
        model::Epoch,
        netboot::script,
    };

    const ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 11);

    fn mac(number: u8) -> MacAddress {
        MacAddress([0x52, 0x54, 0, 0, 0, number])
    }

    fn node(cluster: &str, number: u8) -> ComputeNodeSpec {
        let bmc = json!({"address": "192.0.2.1", "credentialsName": "bmc"});
        from_value(json!({"cluster": cluster, "bootMACAddress": mac(number), "bmc": bmc})).unwrap()
    }

    fn record(number: u8, step: Step) -> NodeAssignmentSpec {
        let adopted =
            NodeAssignmentSpec::adopted(&node("main", number), Epoch(7), jiff::Timestamp::UNIX_EPOCH);
        NodeAssignmentSpec { address: Some(ADDRESS), step, ..adopted }
    }

    #[test]
    fn only_the_adopted_nodes_of_the_cluster_are_known() {
        let cases = [
            ("known", node("main", 1), Some(record(1, Step::Up))),
            ("not-adopted", node("main", 2), None),
            ("elsewhere", node("other", 3), Some(record(3, Step::Up))),
            ("new-card", node("main", 4), Some(record(5, Step::Up))),
            (
                "no-address",
                node("main", 6),
                Some(NodeAssignmentSpec { address: None, ..record(6, Step::Up) }),
            ),
            ("twin-a", node("main", 7), Some(record(7, Step::Up))),
            ("twin-b", node("main", 7), Some(record(7, Step::Up))),
        ];
        let (mut nodes, mut records) = (Objects::new(), Objects::new());
        for (name, node, record) in cases {
            nodes.insert(Key::global(name), ComputeNode::new(name, node).into());
            records
                .extend(record.map(|record| (Key::global(name), NodeAssignment::new(name, record).into())));
        }
        let known = Host { name: "known".parse().unwrap(), address: ADDRESS };
        assert_eq!(hosts("main", &nodes, &records), Hosts::from([(mac(1), known)]));
    }

    #[test]
    fn a_ticket_goes_only_to_the_machine_that_was_reset_for_the_agent() {
        let network =
            json!({"interface": "eth0", "serverAddress": "198.51.100.1", "subnet": "198.51.100.0/24"});
        let (network, identity) = (from_value(network).unwrap(), Identity::generate().unwrap());
        let host = Host { name: "node1".parse().unwrap(), address: ADDRESS };
        let decide = |record: &_| ticket(mac(1), &host, record, &network, &identity);

        let booting = record(1, Step::BootingAgent);
        let moved = NodeAssignmentSpec { address: Some(Ipv4Addr::new(198, 51, 100, 12)), ..booting.clone() };
        for other in [record(1, Step::Up), record(1, Step::PoweringOff), record(2, Step::BootingAgent), moved]
        {
            assert_eq!(decide(&other), None, "{other:?}");
        }
        let granted = decide(&booting).unwrap();
        assert_eq!((granted.epoch, &granted.token), (Epoch(7), &identity.token(&host.name, &booting)));

        let script =
            script::agent(network.server_address, mac(1), &granted, &["console=ttyS0".parse().unwrap()]);
        let arguments = script::kernel_arguments(&script).unwrap();
        assert_eq!(BootTicket::from_kernel_arguments(arguments), Ok(granted));
        assert!(arguments.contains(" BOOTIF=01-52-54-00-00-00-01 ") && arguments.ends_with(" console=ttyS0"));
        assert_eq!(script::kernel_arguments(&script::local_boot(network.server_address)), None);
    }
}
