//! The boot role: DHCP, TFTP and HTTP on the boot network of each ComputeCluster.

mod decide;
mod site;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use kube::Api;

use crate::{
    api::{Changes, ComputeCluster, ComputeNode, Identity, Key, Mirror, NodeAssignment},
    netboot::environment,
};
use site::{Shared, Site};

/// Lets changes pile up, so that a large changeover does not keep us listing nodes.
const PAUSE_BETWEEN_PASSES: Duration = Duration::from_millis(50);

/// Follows the ComputeClusters for ever. It fails only at the start.
pub async fn run(client: kube::Client, system_namespace: &str, environment_dir: &Path) -> anyhow::Result<()> {
    environment::check(environment_dir)?;
    let shared = Arc::new(Shared {
        identity: Identity::load_or_create(client.clone(), system_namespace).await?,
        records: Api::all(client.clone()),
        environment: environment_dir.to_owned(),
    });
    let changes = Changes::default();
    let mut changed = changes.subscribe();
    let (clusters, nodes, records) = tokio::join!(
        Mirror::<ComputeCluster>::all(&client, &changes),
        Mirror::<ComputeNode>::all(&client, &changes),
        Mirror::<NodeAssignment>::all(&client, &changes),
    );
    let mut sites = BTreeMap::<Key, Site>::new();
    loop {
        let clusters = clusters.objects();
        let network_of = |cluster: &Key| clusters.get(cluster)?.spec.boot_network.as_ref();
        let outdated: Vec<_> =
            sites.extract_if(.., |key, site| network_of(key) != Some(site.network())).collect();
        for (_, site) in outdated {
            site.stop().await;
        }
        for (cluster, network) in clusters.keys().filter_map(|key| Some((key, network_of(key)?))) {
            let site =
                sites.entry(cluster.clone()).or_insert_with(|| Site::start(network.clone(), shared.clone()));
            site.set_hosts(decide::hosts(&cluster.name, &nodes.objects(), &records.objects()));
        }
        tokio::time::sleep(PAUSE_BETWEEN_PASSES).await;
        changed.changed().await?;
    }
}
