//! The Lease by which the operator tells an image server that is away from a node that is dead.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::json;

use super::{Changes, Key, Mirror};
use crate::model::{Fault, Reason};

const NAME: &str = "multios-images";
const BEAT_EVERY: Duration = Duration::from_secs(5);
/// Covers the difference that clocks may have, too.
const MISSED_AFTER: SignedDuration = SignedDuration::from_secs(45);

pub struct Heartbeat {
    leases: Mirror<Lease>,
    key: Key,
}

impl Heartbeat {
    /// For the image server. Never returns.
    pub async fn beat(client: Client, namespace: &str) -> anyhow::Result<()> {
        let leases = Api::<Lease>::namespaced(client, namespace);
        loop {
            let now = k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime(Timestamp::now());
            let lease =
                json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": {"renewTime": now}});
            let (params, patch) = (PatchParams::apply(NAME).force(), Patch::Apply(lease));
            if let Ok(Err(error)) =
                tokio::time::timeout(BEAT_EVERY, leases.patch(NAME, &params, &patch)).await
            {
                tracing::warn!(%error, "cannot write the Lease");
            }
            tokio::time::sleep(BEAT_EVERY).await;
        }
    }

    /// Beats wake no controller: passes come often enough to notice that they have stopped.
    pub async fn listen(client: &Client, namespace: &str) -> Self {
        Self {
            leases: Mirror::within(client, namespace, &Changes::default()).await,
            key: Key::new(namespace, NAME),
        }
    }

    pub fn fault(&self, now: Timestamp) -> Option<Fault> {
        let last =
            self.leases.get(&self.key).and_then(|lease| Some(lease.spec.as_ref()?.renew_time.as_ref()?.0));
        let is_missed = last.is_none_or(|last| now.duration_since(last) > MISSED_AFTER);
        is_missed.then(|| {
            Fault::new(Reason::StoreUnreachable, "no image server is running; work resumes once one is")
        })
    }
}
