//! The operator role: fetch, ask `plan`, apply, report.

mod announcements;
mod bmc_task;
mod clock;
mod errands;
mod hooks;
mod leadership;
mod nodes;
mod reservations;
mod sessions;
mod stagger;
mod statuses;
mod trees;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Namespace, Secret};
use kube::Client;
use parking_lot::Mutex;

use self::{announcements::Announcer, leadership::Leadership, nodes::NodeController};
use crate::{
    api::{
        Changes, ComputeCluster, ComputeNode, Heartbeat, Key, Mirror, NodeAssignment, NodeImage, Pass,
        ProjectQuota, PropagationTree, Reservation, Session, UsageRecord, Writer,
    },
    model::{Fault, Name},
    plan::{Answer, World},
};

struct Context {
    namespace: String,
    writer: Writer,
    leadership: Leadership,
    changes: Changes,
    clusters: Mirror<ComputeCluster>,
    nodes: Mirror<ComputeNode>,
    records: Mirror<NodeAssignment>,
    images: Mirror<NodeImage>,
    reservations: Mirror<Reservation>,
    sessions: Mirror<Session>,
    trees: Mirror<PropagationTree>,
    secrets: Mirror<Secret>,
    projects: Mirror<Namespace>,
    quotas: Mirror<ProjectQuota>,
    usage: Mirror<UsageRecord>,
    image_server: Heartbeat,
    /// The scheduler's latest, by Reservation.
    answers: Mutex<Arc<BTreeMap<Key, Answer>>>,
    hook_faults: Mutex<BTreeMap<Name, Fault>>,
}

impl Context {
    /// Nothing, while another operator may have taken over.
    fn world(&self) -> Option<World> {
        let (now, projects) = (Timestamp::now(), self.projects.objects());
        let leaving = projects.iter().filter(|(_, project)| project.metadata.deletion_timestamp.is_some());
        self.leadership.is_held().then(|| World {
            now,
            store_fault: self.image_server.fault(now),
            leaving_projects: leaving.map(|(key, _)| key.name.clone()).collect(),
            clock_fault: self.leadership.clock_fault(),
            clusters: self.clusters.objects(),
            nodes: self.nodes.objects(),
            records: self.records.objects(),
            images: self.images.objects(),
            reservations: self.reservations.objects(),
            sessions: self.sessions.objects(),
            trees: self.trees.objects(),
            quotas: self.quotas.objects(),
            usage: self.usage.objects(),
            hook_faults: self.hook_faults.lock().clone(),
        })
    }
}

/// Waits for the Lease, and then runs until it is lost.
pub async fn run(client: Client, namespace: &str) -> anyhow::Result<()> {
    let changes = Changes::default();
    let (leadership, renewing) = Leadership::acquire(&client, namespace, &changes).await;
    tokio::select! {
        lost = renewing => lost,
        ended = lead(&client, namespace, leadership, changes.clone()) => ended,
    }
}

async fn lead(
    client: &Client,
    namespace: &str,
    leadership: Leadership,
    changes: Changes,
) -> anyhow::Result<()> {
    let context = Context {
        namespace: namespace.to_owned(),
        writer: Writer::new(client.clone(), "operator"),
        leadership,
        clusters: Mirror::all(client, &changes).await,
        nodes: Mirror::all(client, &changes).await,
        records: Mirror::all(client, &changes).await,
        images: Mirror::all(client, &changes).await,
        reservations: Mirror::all(client, &changes).await,
        sessions: Mirror::all(client, &changes).await,
        trees: Mirror::within(client, namespace, &changes).await,
        secrets: Mirror::within(client, namespace, &changes).await,
        projects: Mirror::all(client, &changes).await,
        quotas: Mirror::all(client, &changes).await,
        usage: Mirror::all(client, &changes).await,
        answers: Mutex::default(),
        hook_faults: Mutex::default(),
        image_server: Heartbeat::listen(client, namespace).await,
        changes,
    };
    tracing::info!("the operator leads");
    let (mut nodes, mut announcer) = (NodeController::default(), Announcer::default());
    // In one loop, each stage sees all that the last one wrote, so a grant and a claim cannot race.
    let deciding = Pass::repeat(&context.changes, async |pass| {
        reservations::reconcile(&context, pass).await;
        sessions::reconcile(&context, pass).await;
        announcer.reconcile(&context, pass).await;
        nodes.reconcile(&context, pass).await;
        trees::reconcile(&context, pass).await;
    });
    let reporting = Pass::repeat(&context.changes, async |pass| statuses::report(&context, pass).await);
    tokio::try_join!(deciding, reporting).map(drop)
}
