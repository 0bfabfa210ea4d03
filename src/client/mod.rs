//! What a user can do, with that user's own Kubernetes rights.

mod access;
mod adopt;
mod images;
mod upload;

use std::time::Duration;

use anyhow::Context;
use kube::{Api, runtime::wait::await_condition};

pub use adopt::adopt;
pub use images::{download, recover, share, verify};
pub use upload::{NewImage, upload};

use crate::api::Kind;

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
