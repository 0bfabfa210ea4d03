//! One snapshot of everything that decisions depend on.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use kube::ResourceExt;

use crate::{
    api::{
        ComputeCluster, ComputeNode, Deployment, Key, NodeAssignment, NodeImage, Objects, PropagationTree,
        Reported, Reservation, Session,
    },
    model::{Fault, ImageRef, Name, Reason},
};

#[derive(Clone, Default)]
pub struct World {
    pub now: Timestamp,
    /// Set while `now` cannot be trusted.
    pub clock_fault: Option<Fault>,
    /// Set while no image server is running.
    pub store_fault: Option<Fault>,
    /// The namespaces that are being deleted.
    pub leaving_projects: HashSet<String>,
    pub clusters: Arc<Objects<ComputeCluster>>,
    pub nodes: Arc<Objects<ComputeNode>>,
    pub records: Arc<Objects<NodeAssignment>>,
    pub images: Arc<Objects<NodeImage>>,
    pub reservations: Arc<Objects<Reservation>>,
    pub sessions: Arc<Objects<Session>>,
    pub trees: Arc<Objects<PropagationTree>>,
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
        })
    }

    pub fn default_image(&self, cluster: &ComputeCluster) -> Result<Deployment, Fault> {
        let name = &cluster.spec.default_image;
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

    /// The next time at which a decision may change although no object does.
    pub fn next_moment(&self) -> Option<Timestamp> {
        let leads: Vec<_> =
            self.clusters.values().map(|cluster| cluster.spec.policy.changeover_time).collect();
        let sessions = self.sessions.values().flat_map(|session| {
            let spec = &session.spec;
            leads.iter().map(|lead| lead.before(spec.start)).chain([spec.start, spec.end])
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
