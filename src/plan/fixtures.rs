//! A machine room in memory, with the real decisions and hardware that does as it is told.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::de::DeserializeOwned;

use super::*;
use crate::{api::*, model::*};

pub const GIB: u64 = 1 << 30;
pub const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
const PROJECT: &str = "os-lab";

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn at(seconds: u64) -> Timestamp {
    Period::from_secs(seconds).after(START)
}

pub fn disk(name: &str, serial: &str) -> DiskInfo {
    DiskInfo {
        name: name.into(),
        serial_number: Some(serial.into()),
        size: Size(8 * GIB),
        sector_size: Size(512),
    }
}

fn yaml<T: DeserializeOwned>(text: &str) -> T {
    serde_saphyr::from_str(text).unwrap()
}

fn put<K: Kind>(objects: &mut Arc<Objects<K>>, object: K) {
    Arc::make_mut(objects).insert(Key::of(object.meta()), Arc::new(object));
}

fn edit<'a, K: Kind>(objects: &'a mut Arc<Objects<K>>, key: &Key) -> &'a mut K {
    Arc::make_mut(Arc::make_mut(objects).get_mut(key).unwrap())
}

pub struct Room {
    pub world: World,
}

impl Room {
    /// Nodes that were just adopted, with `public/default` and the project's own `mine`.
    pub fn adopted(nodes: u8) -> Self {
        let mut room = Self { world: World { now: START, ..Default::default() } };
        let cluster =
            "{defaultImage: public/default, bootNetwork: {interface: eth0, serverAddress: 198.51.100.1,
            subnet: 198.51.100.0/24, pool: {first: 198.51.100.0, last: 198.51.100.255}}}";
        put(&mut room.world.clusters, ComputeCluster::new("main", yaml(&cluster.replace('\n', " "))));
        room.import("public", "default", GIB);
        room.import(PROJECT, "mine", GIB);
        for n in 1..=nodes {
            let spec = format!(
                "{{cluster: main, bootMACAddress: '52:54:00:00:00:{n:02x}', bmc: {{address: 192.0.2.{n}, credentialsName: bmc}}}}"
            );
            put(&mut room.world.nodes, ComputeNode::new(&format!("node{n}"), yaml(&spec)));
            room.adopt(&format!("node{n}"));
        }
        room
    }

    /// Nodes that run the default image.
    pub fn settled(nodes: u8) -> Self {
        let mut room = Self::adopted(nodes);
        room.settle();
        room
    }

    pub fn advance(&mut self, seconds: u64) {
        self.world.now = Period::from_secs(seconds).after(self.world.now);
    }

    pub fn adopt(&mut self, node: &str) {
        self.try_adopt(node, true).unwrap();
    }

    pub fn try_adopt(&mut self, node: &str, erase: bool) -> Result<(), Fault> {
        let old = self.world.records.get(&Key::global(node)).map(|old| old.spec.clone());
        let spec = adopt(&name(node), self.machine(node), old, erase, self.world.now)?;
        put(&mut self.world.records, NodeAssignment::new(node, spec));
        Ok(())
    }

    /// A NodeImage of `session`, which the image server has marked as started.
    pub fn ask_for_snapshot(&mut self, project: &str, session: &str) {
        let mut image =
            NodeImage::new("snap", yaml(&format!("source: {{snapshot: {{session: {session}}}}}")));
        image.metadata.namespace = Some(project.into());
        let mark =
            serde_json::json!(SnapshotMark { session: self.session(session).id(), at: self.world.now });
        image.metadata.annotations =
            Some([(SNAPSHOT_STARTED_ANNOTATION.to_owned(), mark.to_string())].into());
        put(&mut self.world.images, image);
    }

    pub fn edit_session(&mut self, name: &str) -> &mut SessionSpec {
        &mut edit(&mut self.world.sessions, &Key::new(PROJECT, name)).spec
    }

    pub fn agent(&mut self, node: &str) -> &mut NodeAssignmentStatus {
        edit(&mut self.world.records, &Key::global(node)).status.as_mut().unwrap()
    }

    pub fn import(&mut self, namespace: &str, name: &str, size: u64) {
        let mut image = NodeImage::new(name, yaml("source: {upload: {}}"));
        image.metadata.namespace = Some(namespace.into());
        let stored = StoredImage {
            digest: Digest::of(format!("{name}{size}").as_bytes()),
            size: Size(size),
            sector_size: None,
        };
        image.status = Some(NodeImageStatus { stored: Some(stored), ..Default::default() });
        put(&mut self.world.images, image);
    }

    pub fn edit_image(&mut self, namespace: &str, name: &str) -> &mut NodeImage {
        edit(&mut self.world.images, &Key::new(namespace, name))
    }

    pub fn edit_cluster(&mut self) -> &mut ComputeClusterSpec {
        &mut edit(&mut self.world.clusters, &Key::global("main")).spec
    }

    pub fn machine(&self, node: &str) -> &ComputeNodeSpec {
        &self.world.nodes[&Key::global(node)].spec
    }

    pub fn edit_machine(&mut self, node: &str, change: impl FnOnce(&mut ComputeNodeSpec)) {
        change(&mut edit(&mut self.world.nodes, &Key::global(node)).spec);
    }

    pub fn record(&self, node: &str) -> &NodeAssignmentSpec {
        &self.world.records[&Key::global(node)].spec
    }

    pub fn forget_record(&mut self, node: &str) {
        Arc::make_mut(&mut self.world.records).remove(&Key::global(node));
    }

    /// The name of the image in the node's record.
    pub fn image_of(&self, node: &str) -> Option<&str> {
        Some(self.record(node).image.as_ref()?.name.name.as_str())
    }

    /// Applies a Reservation that discards `mine`, unless `fields` says otherwise, and runs the scheduler.
    pub fn reserve(&mut self, name: &str, fields: &str) -> Result<SessionSpec, Verdict> {
        let image = if fields.contains("image:") { "" } else { "image: mine, " };
        let on_end = if fields.contains("onEnd:") { "" } else { "onEnd: Discard, " };
        let mut reservation = Reservation::new(name, yaml(&format!("{{{image}{on_end}{fields}}}")));
        reservation.metadata.namespace = Some(PROJECT.into());
        let key = Key::of(&reservation.metadata);
        put(&mut self.world.reservations, reservation);
        let world = self.world.clone();
        let mut answers = schedule(&world, &survey(&world)).into_iter();
        match answers.find(|(reservation, _)| Key::of(&reservation.metadata) == key).unwrap().1 {
            Answer::Grant(session) => {
                put(&mut self.world.sessions, (*session).clone());
                Ok(session.spec)
            }
            Answer::Granted(session) => Ok(session.spec.clone()),
            Answer::Ungranted(verdict) => {
                Arc::make_mut(&mut self.world.reservations).remove(&key);
                Err(verdict)
            }
        }
    }

    pub fn session(&self, name: &str) -> &Session {
        &self.world.sessions[&Key::new(PROJECT, name)]
    }

    /// What an outside scheduler might do: a second Session on the same nodes.
    pub fn copy_session(&mut self, from: &str, to: &str) {
        let mut copy = self.session(from).clone();
        copy.metadata.name = Some(to.into());
        put(&mut self.world.sessions, copy);
    }

    pub fn delete_session(&mut self, name: &str) {
        edit(&mut self.world.sessions, &Key::new(PROJECT, name)).metadata.deletion_timestamp =
            Some(Time(self.world.now));
    }

    pub fn lose_session(&mut self, name: &str) {
        Arc::make_mut(&mut self.world.sessions).remove(&Key::new(PROJECT, name));
        Arc::make_mut(&mut self.world.reservations).remove(&Key::new(PROJECT, name));
    }

    pub fn verdict_on(&self, session: &str) -> Verdict {
        summarize_session(&self.world, &survey(&self.world), self.session(session)).1
    }

    pub fn errand(&self, node: &str) -> Option<Errand> {
        errand(survey(&self.world)[&name(node)].as_ref().ok()?)
    }

    /// One decision for one node. Returns the step that it is at then.
    pub fn decide(&mut self, node: &str, outcome: Outcome) -> Step {
        let world = self.world.clone();
        let claims = Claims::of(&world);
        let next = match &survey(&world)[&name(node)] {
            Ok(found) => next_record(&world, &claims, &name(node), found, &outcome),
            Err(_) => released(&world, &claims, self.record(node)),
        };
        edit(&mut self.world.records, &Key::global(node)).spec = next;
        self.record(node).step
    }

    pub fn check_in(&mut self, node: &str, disks: Vec<DiskInfo>) {
        let record = edit(&mut self.world.records, &Key::global(node));
        let inventory = Some(Inventory { system_uuid: Some(node.into()), disks });
        record.status =
            Some(NodeAssignmentStatus { epoch: Some(record.spec.epoch), inventory, ..Default::default() });
    }

    pub fn report(&mut self, node: &str, report: Report) {
        self.agent(node).report = Some(report);
    }

    /// Lets healthy hardware do what the record asks, and decides once.
    pub fn step(&mut self, node: &str) -> Step {
        match self.record(node).step {
            Step::BootingAgent => self.check_in(node, vec![disk("vda", node)]),
            Step::Saving => self.agent(node).saved = Some(Digest::of(node.as_bytes())),
            Step::Writing => self.report(node, Report::Written(WriteReport::default())),
            _ => {}
        }
        self.decide(node, Outcome::Done)
    }

    pub fn run_until(&mut self, node: &str, step: Step) {
        assert!((0..20).any(|_| self.step(node) == step), "{node} never got to {step:?}");
    }

    /// The steps that the node goes through until its record rests.
    pub fn trace(&mut self, node: &str) -> Vec<Step> {
        let changes = std::iter::from_fn(|| {
            let before = self.record(node).clone();
            let step = self.step(node);
            (*self.record(node) != before).then_some(step)
        });
        let steps: Vec<_> = changes.take(50).collect();
        assert!(steps.len() < 50, "{node} never rests");
        steps
    }

    pub fn settle(&mut self) {
        for key in self.world.records.clone().keys() {
            self.trace(&key.name);
        }
    }
}
