//! Writes to the API server. Each one has a time limit, and is checked against the version that was read.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client, Resource,
    api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
    core::{DeserializeGuard, Request, error_boundary::InvalidObject},
    runtime::events::{Event, EventType, Recorder},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{FINALIZER, Health, Key, Kind, Mirror, Reported, Standing, Verdict};
use crate::model::Reason;

const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The watch brings the newer state, and the next pass decides again.
    #[error("the object has changed or gone")]
    Stale,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error(transparent)]
    Api(kube::Error),
}

impl From<kube::Error> for WriteError {
    fn from(error: kube::Error) -> Self {
        match &error {
            kube::Error::Api(status) if matches!(status.code, 404 | 409) => Self::Stale,
            _ => Self::Api(error),
        }
    }
}

impl From<kube::core::request::Error> for WriteError {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Api(kube::Error::BuildRequest(error))
    }
}

type ObjectVersion = (String, Option<i64>);

#[derive(Clone)]
pub struct Writer {
    client: Client,
    events: Recorder,
    /// By UID and generation, since the status of such an object cannot be read back.
    reported_malformed: Arc<Mutex<HashSet<ObjectVersion>>>,
}

impl Writer {
    pub fn new(client: Client, role: &str) -> Self {
        Self {
            events: Recorder::new(client.clone(), format!("multios.dev/{role}").into()),
            client,
            reported_malformed: Arc::default(),
        }
    }

    pub async fn create<K: Kind>(&self, mirror: &Mirror<K>, object: &K) -> Result<(), WriteError> {
        let request = path::<K>(object.meta()).create(&PostParams::default(), body(object))?;
        within_limit(self.client.request(request)).await.map(|answer| mirror.wrote(answer))
    }

    /// For objects whose spec is ours.
    pub async fn replace<K: Kind>(&self, mirror: &Mirror<K>, object: &K) -> Result<(), WriteError> {
        let meta = object.meta();
        let request = path::<K>(meta).replace(&Key::of(meta).name, &PostParams::default(), body(object))?;
        within_limit(self.client.request(request)).await.map(|answer| mirror.wrote(answer))
    }

    pub async fn delete<K: Kind>(&self, meta: &ObjectMeta) -> Result<(), WriteError> {
        let preconditions = Some(Preconditions { uid: meta.uid.clone(), resource_version: None });
        let params = DeleteParams { preconditions, ..Default::default() };
        within_limit(self.client.request_text(path::<K>(meta).delete(&Key::of(meta).name, &params)?))
            .await
            .map(drop)
    }

    pub async fn annotate<K: Kind>(
        &self,
        mirror: &Mirror<K>,
        meta: &ObjectMeta,
        key: &str,
        value: impl ToString,
    ) -> Result<(), WriteError> {
        self.patch_metadata(mirror, meta, json!({"annotations": {key: value.to_string()}})).await
    }

    /// Adds or removes our finalizer, if that is a change.
    pub async fn set_finalizer<K: Kind>(
        &self,
        mirror: &Mirror<K>,
        meta: &ObjectMeta,
        held: bool,
    ) -> Result<(), WriteError> {
        let all = meta.finalizers.as_deref().unwrap_or_default().iter().map(String::as_str);
        if all.clone().any(|name| name == FINALIZER) == held {
            return Ok(());
        }
        let finalizers: Vec<_> =
            all.filter(|&name| name != FINALIZER).chain(held.then_some(FINALIZER)).collect();
        self.patch_metadata(mirror, meta, json!({"finalizers": finalizers})).await
    }

    async fn patch_metadata<K: Kind>(
        &self,
        mirror: &Mirror<K>,
        meta: &ObjectMeta,
        mut fields: Value,
    ) -> Result<(), WriteError> {
        fields["resourceVersion"] = json!(meta.resource_version);
        let patch = Patch::Merge(json!({"metadata": fields}));
        let request = path::<K>(meta).patch(&Key::of(meta).name, &PatchParams::default(), &patch)?;
        within_limit(self.client.request(request)).await.map(|answer| mirror.wrote(answer))
    }

    /// Writes `status` with `verdict` as its conditions, if that is a change. A new reason is also an event.
    pub async fn report<K: Kind + Reported>(
        &self,
        mirror: &Mirror<K>,
        object: &K,
        mut status: K::Status,
        verdict: &Verdict,
    ) -> Result<(), WriteError> {
        let meta = object.meta();
        let old = object.status().map(K::standing_of).cloned().unwrap_or_default();
        *K::standing_mut(&mut status) = old.updated(verdict, meta.generation.unwrap_or(0), Timestamp::now());
        if object.status() == Some(&status) {
            return Ok(());
        }
        self.replace_status(mirror, meta, json!(status)).await?;
        if old.condition("Ready").is_none_or(|ready| ready.reason != verdict.reason.to_string()) {
            self.announce(object.object_ref(&()), verdict);
        }
        Ok(())
    }

    /// Says in its status why an object does not parse.
    pub async fn report_malformed<K: Kind>(
        &self,
        mirror: &Mirror<K>,
        object: &InvalidObject,
    ) -> Result<(), WriteError> {
        let meta = &object.metadata;
        let since = meta.creation_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
        let verdict = Verdict::stalled(Reason::InvalidSpec, &object.error);
        let standing = Standing::default().updated(&verdict, meta.generation.unwrap_or(0), since);
        let version = (meta.uid.clone().unwrap_or_default(), meta.generation);
        if !self.reported_malformed.lock().contains(&version) {
            self.replace_status(mirror, meta, json!(standing)).await?;
            self.reported_malformed.lock().insert(version);
        }
        Ok(())
    }

    async fn replace_status<K: Kind>(
        &self,
        mirror: &Mirror<K>,
        meta: &ObjectMeta,
        status: Value,
    ) -> Result<(), WriteError> {
        // The status endpoint ignores everything else, so the user's spec is never sent back.
        let object = json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": {"name": meta.name, "namespace": meta.namespace, "resourceVersion": meta.resource_version},
            "status": status,
        });
        let (name, params) = (Key::of(meta).name, PostParams::default());
        let request = path::<K>(meta).replace_subresource("status", &name, &params, body(&object))?;
        let answer: DeserializeGuard<K> = within_limit(self.client.request(request)).await?;
        if answer.meta().resource_version != meta.resource_version {
            mirror.wrote(answer);
        }
        Ok(())
    }

    fn announce(&self, subject: ObjectReference, verdict: &Verdict) {
        // The API server refuses longer notes.
        const NOTE_BYTES: usize = 1024;
        let event = Event {
            type_: if verdict.health == Health::Stalled { EventType::Warning } else { EventType::Normal },
            reason: verdict.reason.to_string(),
            note: Some(verdict.message[..verdict.message.floor_char_boundary(NOTE_BYTES)].to_owned()),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        let events = self.events.clone();
        tokio::spawn(async move {
            if let Err(error) = within_limit(events.publish(&event, &subject)).await {
                tracing::debug!(%error, "an event was lost");
            }
        });
    }
}

fn path<K: Kind>(meta: &ObjectMeta) -> Request {
    Request::new(K::url_path(&(), meta.namespace.as_deref()))
}

fn body(object: &impl serde::Serialize) -> Vec<u8> {
    json!(object).to_string().into_bytes()
}

async fn within_limit<T>(call: impl Future<Output = kube::Result<T>>) -> Result<T, WriteError> {
    Ok(tokio::time::timeout(TIME_LIMIT, call).await.map_err(|_| WriteError::TimedOut)??)
}
