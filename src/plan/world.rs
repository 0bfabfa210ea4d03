//! One snapshot of everything that decisions depend on.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;
use kube::ResourceExt;

use crate::{
    api::{
        ComputeCluster, ComputeNode, Deployment, Holder, Key, NodeAssignment, NodeAssignmentSpec, NodeImage,
        Objects, ProjectQuota, PropagationTree, Reported, Reservation, SAVE_OF_LABEL, Session, UsageRecord,
    },
    model::{Fault, ImageRef, Name, NodeName, Period, Reason},
};

#[derive(Clone, Default)]
pub struct World {
    pub now: Timestamp,
    /// Set while `now` cannot be trusted.
    pub clock_fault: Option<Fault>,
    /// Set while no image server is running.
    pub store_fault: Option<Fault>,
    /// By cluster: why a hook for grants fails.
    pub hook_faults: BTreeMap<Name, Fault>,
    /// The namespaces that are being deleted.
    pub leaving_projects: HashSet<String>,
    pub clusters: Arc<Objects<ComputeCluster>>,
    pub nodes: Arc<Objects<ComputeNode>>,
    pub records: Arc<Objects<NodeAssignment>>,
    pub images: Arc<Objects<NodeImage>>,
    pub reservations: Arc<Objects<Reservation>>,
    pub sessions: Arc<Objects<Session>>,
    pub trees: Arc<Objects<PropagationTree>>,
    pub quotas: Arc<Objects<ProjectQuota>>,
    pub usage: Arc<Objects<UsageRecord>>,
}

impl World {
    /// The verified image that `project` means by `name`.
    pub fn image(&self, name: &ImageRef, project: &Name) -> Result<Deployment, Fault> {
        let namespace = name.namespace.as_ref().unwrap_or(project);
        let key = Key::new(namespace, &name.name);
        // A private image reads as missing, so that nobody learns what others store.
        let Some(image) = self.images.get(&key).filter(|image| image.is_usable_by(project.as_str())) else {
            let or_shared = if namespace == project { "" } else { ", or it is not shared with this project" };
            return Err(Fault::new(Reason::ImageNotFound, format!("there is no NodeImage {key}{or_shared}")));
        };
        if let Some(stalled) = image.condition("Stalled") {
            return Err(Fault::new(
                Reason::ImageFailed,
                format!("NodeImage {key} failed: {}", stalled.message),
            ));
        }
        let waiting = || Fault::new(Reason::ImageNotReady, format!("NodeImage {key} is not imported yet"));
        Ok(Deployment {
            name: ImageRef { namespace: Some(namespace.clone()), name: name.name.clone() },
            stored: image.stored().ok_or_else(waiting)?,
            readiness_probe: image.spec.readiness_probe,
            boot_mode: image.spec.boot_mode,
        })
    }

    pub fn default_image(&self, cluster: &ComputeCluster) -> Result<Deployment, Fault> {
        self.shared_image(&cluster.spec.default_image)
    }

    /// An image that a cluster names, in whichever project it is.
    pub fn shared_image(&self, name: &ImageRef) -> Result<Deployment, Fault> {
        let unplaced = || Fault::new(Reason::InvalidSpec, "give defaultImage as NAMESPACE/NAME");
        self.image(name, name.namespace.as_ref().ok_or_else(unplaced)?)
    }

    pub fn session_image(&self, session: &Session) -> Result<Deployment, Fault> {
        let image = self.image(&session.spec.image, &project_of(session)?)?;
        if session.spec.image_digest.is_some_and(|granted| granted != image.stored.digest) {
            let message = format!("NodeImage {} is not the image that was granted: book again", image.name);
            return Err(Fault::new(Reason::ImageChanged, message));
        }
        Ok(image)
    }

    /// Whether the image server has found this image damaged.
    pub fn is_damaged(&self, image: &Deployment) -> bool {
        let found = self.images.get(&Key::of_image(&image.name, ""));
        found
            .is_some_and(|found| found.stored() == Some(image.stored) && found.condition("Stalled").is_some())
    }

    pub fn images_of(&self, project: &str) -> impl Iterator<Item = &NodeImage> + use<'_> {
        let first = Key::new(project, "");
        self.images
            .range(first.clone()..)
            .take_while(move |(key, _)| key.namespace == first.namespace)
            .map(|(_, image)| &**image)
    }

    /// The latest, since a rank that is saved late makes a further one.
    pub fn save_of(&self, session: &Session) -> Option<&NodeImage> {
        let id = session.id().short();
        let images = self.images_of(session.metadata.namespace.as_deref()?);
        images
            .filter(|image| image.labels().get(SAVE_OF_LABEL) == Some(&id))
            .max_by_key(|image| image.creation_timestamp())
    }

    /// The nodes that have work of the Session's that is still to be saved.
    pub fn unsaved<'a>(
        &'a self,
        session: &'a Session,
    ) -> impl Iterator<Item = (&'a NodeName, &'a NodeAssignmentSpec)> {
        let id = session.id();
        self.records_of(session).filter(move |(_, record)| record.will_save(id))
    }

    pub fn records_of<'a>(
        &'a self,
        session: &'a Session,
    ) -> impl Iterator<Item = (&'a NodeName, &'a NodeAssignmentSpec)> {
        session.spec.nodes.iter().filter_map(|node| Some((node, &self.records.get(&Key::global(node))?.spec)))
    }

    pub fn is_leaving(&self, session: &Session) -> bool {
        session.metadata.namespace.as_ref().is_some_and(|project| self.leaving_projects.contains(project))
    }

    pub fn live_sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().map(|session| &**session).filter(|session| !session.is_over(self.now))
    }

    pub fn sessions_by_reservation(&self) -> HashMap<Key, Vec<&Session>> {
        let mut all = HashMap::<_, Vec<_>>::new();
        for (key, session) in
            self.sessions.values().filter_map(|session| Some((session.reservation()?, &**session)))
        {
            all.entry(key).or_default().push(session);
        }
        all
    }

    pub fn session_of(&self, holder: &Holder) -> Option<&Session> {
        let session = self.sessions.get(&Key::new(&holder.project, &holder.session));
        session.map(|session| &**session).filter(|session| session.id() == holder.id)
    }

    pub fn cluster_of(&self, node: &NodeName) -> Option<&ComputeCluster> {
        Some(self.clusters.get(&Key::global(&self.nodes.get(&Key::global(node))?.spec.cluster))?)
    }

    /// For a Session of an outside scheduler, that of its first node's cluster.
    pub fn changeover_of(&self, session: &Session) -> Period {
        let policy = || Some(self.cluster_of(session.spec.nodes.first()?)?.spec.policy.changeover_time);
        session.spec.changeover.or_else(policy).unwrap_or_default()
    }

    pub fn prepare_at(&self, session: &Session) -> Timestamp {
        let spec = &session.spec;
        spec.prepare_at.unwrap_or_else(|| self.changeover_of(session).before(spec.start)).min(spec.start)
    }

    /// The next time at which a decision may change although no object does.
    pub fn next_moment(&self) -> Option<Timestamp> {
        let sessions = self.live_sessions().flat_map(|session| {
            let joins = session.spec.partial.iter().flat_map(|part| part.from.into_iter().chain(part.until));
            [self.prepare_at(session), session.spec.start, session.spec.end].into_iter().chain(joins)
        });
        let records = self.records.values().flat_map(|record| {
            record.spec.deadline.into_iter().chain(record.spec.holder.as_ref().map(|holder| holder.end))
        });
        sessions.chain(records).filter(|&moment| moment > self.now).min()
    }
}

pub(super) fn project_of(object: &impl ResourceExt) -> Result<Name, Fault> {
    object.namespace().unwrap_or_default().parse().map_err(|error| Fault::new(Reason::InvalidSpec, error))
}
