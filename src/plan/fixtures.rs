//! A machine room in memory, with the real decisions and hardware that does as it is told.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde::de::DeserializeOwned;

use super::*;
use crate::{api::*, model::*};

pub const GIB: u64 = 1 << 30;
/// Friday, 2027-01-15 08:00 UTC.
pub const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
pub const PROJECT: &str = "os-lab";

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn key(name: &str) -> Key {
    let (project, name) = name.split_once('/').unwrap_or((PROJECT, name));
    Key::new(project, name)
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

pub fn yaml<T: DeserializeOwned>(text: &str) -> T {
    serde_saphyr::from_str(text).unwrap()
}

pub fn put<K: Kind>(objects: &mut Arc<Objects<K>>, object: K) {
    Arc::make_mut(objects).insert(Key::of(object.meta()), Arc::new(object));
}

pub fn edit<'a, K: Kind>(objects: &'a mut Arc<Objects<K>>, key: &Key) -> &'a mut K {
    Arc::make_mut(Arc::make_mut(objects).get_mut(key).unwrap())
}

pub struct Room {
    pub world: World,
    /// Otherwise every changeover is taken to need 10 minutes.
    is_learning: bool,
}

impl Room {
    /// Nodes that were just adopted, with `public/default` and the project's own `mine`.
    pub fn adopted(nodes: u8) -> Self {
        let mut room = Self { world: World { now: START, ..Default::default() }, is_learning: false };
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

    pub fn learning(self) -> Self {
        Self { is_learning: true, ..self }
    }

    /// Partitions `p1`, `p2`, … of `size` nodes each.
    pub fn partitioned(mut self, size: usize) -> Self {
        for n in 0..self.world.nodes.len() {
            self.edit_machine(&format!("node{}", n + 1), |spec| {
                spec.partition = Some(name(&format!("p{}", n / size + 1)))
            });
        }
        self
    }

    pub fn limit(&mut self, project: &str, fields: &str) {
        let mut quota = ProjectQuota::new("quota", yaml(&format!("{{{fields}}}")));
        quota.metadata.namespace = Some(project.into());
        put(&mut self.world.quotas, quota);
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
        let status = self.world.records.get(&Key::global(node)).and_then(|old| old.status.clone());
        put(&mut self.world.records, NodeAssignment { status, ..NodeAssignment::new(node, spec) });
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

    pub fn edit_record(&mut self, node: &str) -> &mut NodeAssignmentSpec {
        &mut edit(&mut self.world.records, &Key::global(node)).spec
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

    /// Applies a Reservation that discards `mine`, unless `fields` says otherwise. `name` may have a project.
    pub fn apply(&mut self, name: &str, fields: &str) {
        let image = if fields.contains("image:") { "" } else { "image: mine, " };
        let on_end = if fields.contains("onEnd:") { "" } else { "onEnd: Discard, " };
        let key = key(name);
        let mut reservation = Reservation::new(&key.name, yaml(&format!("{{{image}{on_end}{fields}}}")));
        reservation.metadata.namespace = Some(key.namespace.clone());
        reservation.metadata.creation_timestamp = Some(Time(self.world.now));
        if let Some(old) = self.world.reservations.get(&key) {
            reservation.metadata = old.metadata.clone();
        }
        put(&mut self.world.reservations, reservation);
    }

    pub fn annotate(&mut self, name: &str, annotation: &str, value: &str) {
        edit(&mut self.world.reservations, &key(name))
            .annotations_mut()
            .insert(annotation.into(), value.into());
    }

    /// Runs the scheduler, and returns what the Reservation says then.
    pub fn status(&mut self, name: &str) -> (ReservationStatus, Verdict) {
        let (key, answers) = (key(name), self.world.settle_calendar().expect("the calendar comes to rest"));
        let sessions = self.world.sessions_by_reservation().remove(&key).unwrap_or_default();
        let answer = answers.get(&key).cloned().unwrap_or_default();
        summarize_reservation(&self.world, &self.world.reservations[&key], &sessions, &answer)
    }

    /// Applies a Reservation and returns its first Session. One that gets none is taken back.
    pub fn reserve(&mut self, name: &str, fields: &str) -> Result<SessionSpec, Verdict> {
        self.apply(name, fields);
        let (status, verdict) = self.status(name);
        let Some(first) = status.sessions.first() else {
            Arc::make_mut(&mut self.world.reservations).remove(&key(name));
            return Err(verdict);
        };
        let session = self.world.sessions[&Key::new(key(name).namespace, first)].spec.clone();
        if verdict.health == Health::Stalled { Err(verdict) } else { Ok(session) }
    }

    /// What the operator does besides scheduling and driving nodes.
    pub fn keep_books(&mut self) {
        for (key, session) in self.world.sessions.clone().iter() {
            while let Some(mark) = mark_due(&self.world, &self.world.sessions[key]) {
                let now = self.world.now.to_string();
                edit(&mut self.world.sessions, key).annotations_mut().insert(mark.into(), now);
            }
            if let Some(record) = record_due(&self.world, &self.world.sessions[key]) {
                put(&mut self.world.usage, record);
            }
            if session.metadata.deletion_timestamp.is_some() && may_let_go(&self.world, session) {
                Arc::make_mut(&mut self.world.sessions).remove(key);
            }
        }
        let world = self.world.clone();
        for (key, sessions) in world.sessions_by_reservation() {
            if let Some(start) =
                world.reservations.get(&key).and_then(|reservation| start_due(&world, reservation, &sessions))
            {
                self.annotate(&key.to_string(), STARTED_ANNOTATION, &start.to_string());
            }
        }
    }

    /// Lets `seconds` pass at once, and everything come to rest.
    pub fn live(&mut self, seconds: u64) {
        self.advance(seconds);
        for _ in 0..2 {
            self.keep_books();
            self.world.settle_calendar().expect("the calendar comes to rest");
            self.settle();
        }
        self.keep_books();
    }

    /// What the image server makes of a Session's saved disks.
    pub fn publish_save(&mut self, session: &str) -> &mut NodeImage {
        let (id, series) = (self.session(session).id().short(), self.session(session).spec.series().cloned());
        self.import(PROJECT, session, GIB);
        let now = self.world.now;
        let image = self.edit_image(PROJECT, session);
        image.metadata.creation_timestamp = Some(Time(now));
        image.labels_mut().insert(SAVE_OF_LABEL.into(), id);
        image.labels_mut().extend(series.map(|series| (SERIES_LABEL.to_owned(), series.to_string())));
        image
    }

    pub fn holder_of(&self, node: &str) -> Option<&str> {
        Some(self.record(node).holder.as_ref()?.session.as_str())
    }

    pub fn with_claims<T>(&self, ask: impl FnOnce(&Survey, &Claims) -> T) -> T {
        let survey = survey(&self.world);
        ask(&survey, &Claims::of(&self.world, &Floor::of(&self.world, &survey)))
    }

    pub fn session(&self, name: &str) -> &Session {
        &self.world.sessions[&key(name)]
    }

    /// What an outside scheduler might do: a second Session on the same nodes.
    pub fn copy_session(&mut self, from: &str, to: &str) {
        let mut copy = self.session(from).clone();
        (copy.metadata.name, copy.metadata.labels, copy.spec.grant) = (Some(to.into()), None, None);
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
        self.with_claims(|survey, claims| {
            summarize_session(&self.world, survey, claims, self.session(session)).1
        })
    }

    pub fn errand(&self, node: &str) -> Option<Errand> {
        errand(survey(&self.world)[&name(node)].as_ref().ok()?)
    }

    /// One decision for one node. Returns the step that it is at then.
    pub fn decide(&mut self, node: &str, outcome: Outcome) -> Step {
        let mut next = self.with_claims(|survey, claims| match &survey[&name(node)] {
            Ok(found) => next_record(&self.world, claims, &name(node), found, &outcome),
            Err(_) => updated(&self.world, claims, &name(node), self.record(node)),
        });
        if !self.is_learning {
            next.pace = Pace::default();
        }
        *self.edit_record(node) = next;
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
