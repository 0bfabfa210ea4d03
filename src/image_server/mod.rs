//! The images role: the store, imports, and the agents' end of every changeover.

mod access;
mod agents;
mod check_in;
mod checked_reader;
mod download;
mod images;
mod imports;
mod tls_listener;
mod trees;
mod upload;

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::Context as _;
use kube::Client;
use url::Url;

use self::{imports::Imports, tls_listener::TlsListener, trees::Trees};
use crate::{
    api::{
        AccessRequest, Changes, ComputeCluster, Identity, Mirror, NodeAssignment, NodeImage, Pass,
        PropagationTree, Session, Writer,
    },
    image::{self, Store},
    model::{CHECK_IN_NAME, Fault, Reason},
    relay::Hub,
};

pub struct Settings {
    pub store: PathBuf,
    pub check_in: SocketAddr,
    pub relay: SocketAddr,
    pub access: SocketAddr,
    /// Where users reach `access`.
    pub access_url: Url,
}

struct Context {
    store: Store,
    hub: Hub,
    identity: Identity,
    access_url: Url,
    writer: Writer,
    changes: Changes,
    imports: Imports,
    open_trees: Trees,
    access_requests: Mirror<AccessRequest>,
    clusters: Mirror<ComputeCluster>,
    images: Mirror<NodeImage>,
    records: Mirror<NodeAssignment>,
    sessions: Mirror<Session>,
    trees: Mirror<PropagationTree>,
}

pub async fn run(client: Client, namespace: &str, settings: Settings) -> anyhow::Result<()> {
    let changes = Changes::default();
    let identity = Identity::load_or_create(client.clone(), namespace).await?;
    let access_host =
        settings.access_url.host_str().context("the access URL has no host")?.trim_matches(['[', ']']);
    let access = TlsListener::bind(settings.access, identity.server_config(access_host)?).await?;
    let check_in = TlsListener::bind(settings.check_in, identity.server_config(CHECK_IN_NAME)?).await?;
    let context = Arc::new(Context {
        store: Store::open(&settings.store)?,
        hub: Hub::bind(settings.relay)
            .await
            .with_context(|| format!("cannot listen on {}", settings.relay))?,
        identity,
        access_url: settings.access_url,
        writer: Writer::new(client.clone(), "images"),
        imports: Imports::new(&changes),
        open_trees: Trees::default(),
        access_requests: Mirror::all(&client, &changes).await,
        clusters: Mirror::all(&client, &changes).await,
        images: Mirror::all(&client, &changes).await,
        records: Mirror::all(&client, &changes).await,
        sessions: Mirror::all(&client, &changes).await,
        trees: Mirror::within(&client, namespace, &changes).await,
        changes,
    });
    tracing::info!(store = %settings.store.display(), "the image server is up");
    tokio::try_join!(
        Pass::repeat(&context.changes, async |pass| images::reconcile(&context, pass).await),
        Pass::repeat(&context.changes, async |pass| access::reconcile(&context, pass).await),
        Pass::repeat(&context.changes, async |pass| trees::reconcile(&context, pass).await),
        agents::serve(context.clone(), check_in),
        upload::serve(context.clone(), access),
    )
    .map(drop)
}

/// Runs blocking work on the store.
async fn with_store<T: Send + 'static>(
    store: &Store,
    work: impl FnOnce(Store) -> Result<T, image::Error> + Send + 'static,
) -> Result<T, Fault> {
    let store = store.clone();
    let outcome = tokio::task::spawn_blocking(move || work(store)).await;
    Ok(outcome.map_err(|error| Fault::new(Reason::StoreFailed, error))??)
}
