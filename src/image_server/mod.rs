//! The images role: the store, imports, and the agents' end of every changeover.

mod access;
mod agents;
mod check_in;
mod checked_reader;
mod download;
mod endpoint;
mod images;
mod imports;
mod jobs;
mod naming;
mod open_saves;
mod saves;
mod snapshots;
mod tls_listener;
mod trees;
mod upkeep;

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::Context as _;
use kube::Client;
use url::Url;

use self::{
    imports::Imports, open_saves::OpenSaves, tls_listener::TlsListener, trees::Trees, upkeep::Checks,
};
use crate::{
    api::{
        AccessRequest, Changes, ComputeCluster, Heartbeat, Identity, Mirror, NodeAssignment, NodeImage, Pass,
        PropagationTree, Session, Writer,
    },
    image::Store,
    model::{CHECK_IN_NAME, Fault},
    relay::{Hub, blocking},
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
    namespace: String,
    store: Store,
    hub: Hub,
    identity: Identity,
    access_url: Url,
    writer: Writer,
    changes: Changes,
    imports: Imports,
    open_trees: Trees,
    open_saves: OpenSaves,
    checks: Checks,
    /// Held while saved disks are joined into images.
    assembling: tokio::sync::Mutex<()>,
    disk_saved: tokio::sync::Notify,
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
        open_saves: OpenSaves::default(),
        checks: Checks::default(),
        assembling: Default::default(),
        disk_saved: Default::default(),
        namespace: namespace.to_owned(),
        access_requests: Mirror::all(&client, &changes).await,
        clusters: Mirror::all(&client, &changes).await,
        images: Mirror::all(&client, &changes).await,
        records: Mirror::all(&client, &changes).await,
        sessions: Mirror::all(&client, &changes).await,
        trees: Mirror::within(&client, namespace, &changes).await,
        changes,
    });
    // A beat can renew the Lease, but cannot make it.
    let mut lease = k8s_openapi::api::coordination::v1::Lease::default();
    lease.metadata.name = Some("multios-images".to_owned());
    let _ = kube::Api::namespaced(client.clone(), namespace).create(&Default::default(), &lease).await;
    jobs::forget_store_faults(&context).await;
    tracing::info!(store = %settings.store.display(), "the image server is up");
    tokio::try_join!(
        Pass::repeat(&context.changes, async |pass| images::reconcile(&context, pass).await),
        Pass::repeat(&context.changes, async |pass| access::reconcile(&context, pass).await),
        Pass::repeat(&context.changes, async |pass| trees::reconcile(&context, pass).await),
        Pass::repeat(&context.changes, async |_| open_saves::reconcile(&context).await),
        agents::serve(context.clone(), check_in),
        endpoint::serve(context.clone(), access),
        upkeep::finish_saves(&context),
        upkeep::collect_garbage(&context),
        Heartbeat::beat(client.clone(), namespace),
    )
    .map(drop)
}

/// Runs blocking work on the store.
async fn with_store<T: Send + 'static>(
    store: &Store,
    work: impl FnOnce(Store) -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let store = store.clone();
    blocking(move || work(store)).await
}
