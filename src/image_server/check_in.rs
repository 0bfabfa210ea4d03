//! Whether a check-in is accepted.

use crate::{
    api::{BootTarget, Identity, NodeAssignment},
    model::CheckIn,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Admittance {
    /// The first key of this epoch. It is bound before anything else happens.
    First,
    Bound,
    /// The node has booted again, or someone else has its token. Either voids the epoch.
    SecondKey,
    Refused(&'static str),
}

pub fn judge(check_in: &CheckIn, record: &NodeAssignment, identity: &Identity) -> Admittance {
    if check_in.epoch != record.spec.epoch || check_in.token != identity.token(&check_in.node, &record.spec) {
        return Admittance::Refused("its token is not that of the node's current epoch");
    }
    if record.spec.boot_target() != BootTarget::Agent {
        return Admittance::Refused("the node's job is over");
    }
    match record.agent().and_then(|agent| agent.agent_key) {
        None => Admittance::First,
        Some(bound) if bound == check_in.key.fingerprint() => Admittance::Bound,
        Some(_) => Admittance::SecondKey,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{
        api::{NodeAssignmentSpec, NodeAssignmentStatus, Step},
        model::{Epoch, Secret},
    };

    fn booting(identity: &Identity) -> (NodeAssignment, CheckIn) {
        let machine = "{cluster: main, bootMACAddress: '52:54:00:00:00:01', bmc: {address: bmc1, credentialsName: bmc}}";
        let adopted = NodeAssignmentSpec::adopted(
            &serde_saphyr::from_str(machine).unwrap(),
            Epoch(7),
            Timestamp::now(),
        );
        let record = NodeAssignment::new("node1", NodeAssignmentSpec { step: Step::BootingAgent, ..adopted });
        let node = "node1".parse().unwrap();
        let token = identity.token(&node, &record.spec);
        (
            record,
            CheckIn { node, epoch: Epoch(7), token, key: Secret::generate(), inventory: Default::default() },
        )
    }

    #[test]
    fn a_token_binds_one_key() {
        let identity = Identity::generate().unwrap();
        let (mut record, check_in) = booting(&identity);
        assert_eq!(judge(&check_in, &record, &identity), Admittance::First);
        let agent_key = Some(check_in.key.fingerprint());
        record.status = Some(NodeAssignmentStatus { epoch: Some(Epoch(7)), agent_key, ..Default::default() });
        assert_eq!(judge(&check_in, &record, &identity), Admittance::Bound);
        assert_eq!(
            judge(&CheckIn { key: Secret::generate(), ..check_in }, &record, &identity),
            Admittance::SecondKey
        );
    }

    #[test]
    fn a_token_is_good_for_one_node_one_epoch_and_one_adoption() {
        let identity = Identity::generate().unwrap();
        let changes: [fn(&mut NodeAssignmentSpec, &mut CheckIn); 4] = [
            |_, check_in| check_in.node = "node2".parse().unwrap(),
            |record, check_in| (record.epoch, check_in.epoch) = (Epoch(8), Epoch(8)),
            |record, _| record.adopted_at = Timestamp::UNIX_EPOCH,
            |record, _| record.step = Step::Up,
        ];
        for change in changes {
            let (mut record, mut check_in) = booting(&identity);
            change(&mut record.spec, &mut check_in);
            assert!(matches!(judge(&check_in, &record, &identity), Admittance::Refused(_)));
        }
    }
}
