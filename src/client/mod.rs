//! What a user can do, with that user's own Kubernetes rights.

mod access;
mod adopt;
mod images;
mod manifests;
mod occurrences;
mod schema;
mod upload;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use kube::{Api, core::DeserializeGuard, runtime::wait::await_condition};

pub use adopt::adopt;
pub use images::{download, recover, share, verify};
pub use manifests::read_manifests;
pub use occurrences::{Act, change_occurrence};
pub use upload::{NewImage, upload};

use crate::api::{Key, Kind, Objects};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

/// The object, once a controller has made `is_answered` true of it.
async fn await_answer<K: Kind>(
    api: &Api<K>,
    name: &str,
    is_answered: impl Fn(&K) -> bool,
) -> anyhow::Result<K> {
    let answer = await_condition(api.clone(), name, |object: Option<&K>| object.is_none_or(&is_answered));
    let kind = K::kind(&());
    let silence =
        || format!("{kind} {name} got no answer in {ANSWER_TIMEOUT:?}: is `multios serve` running?");
    let object = tokio::time::timeout(ANSWER_TIMEOUT, answer).await.ok().with_context(silence)??;
    object.with_context(|| format!("{kind} {name} was deleted"))
}

/// Every object of a kind, in all namespaces. One that does not parse is left out.
pub async fn list_all<K: Kind>(client: &kube::Client) -> anyhow::Result<Arc<Objects<K>>> {
    let listed = Api::<DeserializeGuard<K>>::all(client.clone()).list(&Default::default()).await?;
    let parsed = listed.into_iter().filter_map(|object| object.0.ok());
    Ok(Arc::new(parsed.map(|object| (Key::of(object.meta()), Arc::new(object))).collect()))
}
