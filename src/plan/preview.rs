//! What the operator would make of a set of resources, worked out in memory.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    Answer, Change, Claims, Floor, World, schedule, summarize_cluster, summarize_reservation, survey,
};
use crate::{
    api::{
        AddressPool, BootNetwork, DiskState, FINALIZER, Health, Key, NodeAssignment, NodeAssignmentSpec,
        NodeImage, NodeImageSpec, NodeImageStatus, Objects, Session, Standing, Step, StoredImage, Verdict,
    },
    model::{Digest, Epoch, ImageRef, Reason, Size},
};

impl World {
    /// Carries a change out as the API server would.
    pub fn apply(&mut self, change: Change) {
        let holds_nodes =
            |session: &Session| self.records_of(session).any(|(_, record)| record.is_held_by(session.id()));
        let is_kept = matches!(&change, Change::Cancel(session) if holds_nodes(session));
        let sessions = Arc::make_mut(&mut self.sessions);
        let session = match change {
            Change::Edit(session) => session,
            Change::Create(mut session) => {
                session.metadata.creation_timestamp = Some(Time(self.now));
                session
            }
            // Its finalizer keeps it until its nodes have let go.
            Change::Cancel(mut session) if is_kept => {
                session.metadata.deletion_timestamp = Some(Time(self.now));
                session
            }
            Change::Cancel(session) => return drop(sessions.remove(&Key::of(&session.metadata))),
        };
        sessions.insert(Key::of(&session.metadata), Arc::new(session));
    }

    /// Runs the scheduler until it has nothing to change. Nothing, if it does not come to rest.
    pub fn settle_calendar(&mut self) -> Option<BTreeMap<Key, Answer>> {
        const MOST_PASSES: usize = 100;
        (0..MOST_PASSES).find_map(|_| {
            let plan = schedule(self, &Floor::of(self, &survey(self)));
            let is_at_rest = plan.changes.is_empty();
            plan.changes.into_iter().for_each(|change| self.apply(change));
            is_at_rest.then_some(plan.answers)
        })
    }

    /// Takes every node as adopted and idle, and every image as imported.
    ///
    /// A project that declares no image is taken to keep its images elsewhere, so any name of its will do.
    pub fn assume_ready(&mut self) {
        for cluster in Arc::make_mut(&mut self.clusters).values_mut().map(Arc::make_mut) {
            cluster.spec.boot_network.get_or_insert_with(any_network);
        }
        let records = self.nodes.iter().map(|(key, node)| {
            let adopted = NodeAssignmentSpec::adopted(&node.spec, Epoch(0), self.now);
            let spec = NodeAssignmentSpec { step: Step::Up, disk: DiskState::Unknown, ..adopted };
            (key.clone(), Arc::new(NodeAssignment::new(&key.name, spec)))
        });
        self.records = Arc::new(records.collect());
        for session in Arc::make_mut(&mut self.sessions).values_mut().map(Arc::make_mut) {
            // The images get made-up digests below.
            session.spec.image_digest = None;
            session.metadata.finalizers = Some(vec![FINALIZER.to_owned()]);
        }

        let saves = self.reservations.iter().flat_map(|(key, wish)| {
            [Some(key.clone()), wish.spec.save_as.as_ref().map(|name| Key::new(&key.namespace, name))]
        });
        let saves: Vec<_> = saves.flatten().collect();
        let mut images: Objects<NodeImage> = (*self.images).clone();
        for key in self.images_asked_for() {
            let is_save = || {
                saves.iter().any(|save| save.namespace == key.namespace && key.name.starts_with(&save.name))
            };
            if !images.contains_key(&key) && (self.images_of(&key.namespace).next().is_none() || is_save()) {
                let spec = NodeImageSpec {
                    source: Default::default(),
                    readiness_probe: None,
                    boot_mode: None,
                    shared_with: vec!["*".to_owned()],
                };
                let mut image = NodeImage::new(&key.name, spec);
                image.metadata.namespace = Some(key.namespace.clone());
                images.insert(key, Arc::new(image));
            }
        }
        for (key, image) in &mut images {
            let stored = StoredImage {
                digest: Digest::of(key.to_string().as_bytes()),
                size: Size(0),
                sector_size: None,
            };
            Arc::make_mut(image).status =
                Some(NodeImageStatus { stored: Some(stored), ..Default::default() });
        }
        self.images = Arc::new(images);
    }

    fn images_asked_for(&self) -> Vec<Key> {
        let booked = self.reservations.iter().flat_map(|(key, wish)| {
            let images =
                wish.spec.image.iter().chain(wish.spec.groups.iter().flatten().map(|group| &group.image));
            images.map(|image: &ImageRef| Key::of_image(image, &key.namespace))
        });
        booked
            .chain(self.clusters.values().map(|cluster| Key::of_image(&cluster.spec.default_image, "")))
            .collect()
    }
}

fn any_network() -> BootNetwork {
    let [first, last] = [[10, 0, 0, 2], [10, 255, 255, 254]].map(Into::into);
    BootNetwork {
        interface: "eth0".to_owned(),
        server_address: [10, 0, 0, 1].into(),
        subnet: ipnet::Ipv4Net::new_assert(first, 8),
        pool: Some(AddressPool { first, last }),
        gateway: None,
        dns_servers: Vec::new(),
        image_server: None,
        kernel_arguments: Vec::new(),
    }
}

/// Schedules `world`, gives each Reservation its status, and returns what is refused, in words.
pub fn preview(world: &mut World) -> Vec<String> {
    world.assume_ready();
    let Some(answers) = world.settle_calendar() else {
        return vec!["the calendar does not come to rest".to_owned()];
    };
    let seen = world.clone();
    let (survey, sessions) = (survey(&seen), seen.sessions_by_reservation());
    let floor = Floor::of(&seen, &survey);
    let claims = Claims::of(&seen, &floor);
    let mut refused = Vec::new();
    let mut note = |kind: &str, name: &dyn std::fmt::Display, verdict: &Verdict| {
        if verdict.health == Health::Stalled {
            refused.push(format!("{kind} {name}: {}: {}", verdict.reason, verdict.message));
        }
    };
    for (key, cluster) in seen.clusters.iter() {
        note("ComputeCluster", key, &summarize_cluster(&seen, &claims, cluster).1);
    }
    for (name, fault) in survey.iter().filter_map(|(name, node)| Some((name, node.as_ref().err()?))) {
        if fault.reason != Reason::Paused {
            note("ComputeNode", name, &fault.clone().into());
        }
    }
    for (key, reservation) in Arc::make_mut(&mut world.reservations) {
        let own = sessions.get(key).map_or(&[][..], Vec::as_slice);
        let (mut status, verdict) =
            summarize_reservation(&seen, reservation, own, &answers.get(key).cloned().unwrap_or_default());
        note("Reservation", key, &verdict);
        status.standing =
            Standing::default().updated(&verdict, reservation.metadata.generation.unwrap_or(1), seen.now);
        Arc::make_mut(reservation).status = Some(status);
    }
    // Sessions that were written by hand can clash with each other.
    if seen.sessions.values().any(|session| session.spec.grant.is_none()) {
        refused.extend(super::breaches(&seen));
    }
    refused
}
