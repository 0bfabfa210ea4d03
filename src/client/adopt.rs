//! Adoption: an admin's word that MultiOS may reset and write a machine.

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::{Api, Client, ResourceExt};

use crate::{
    api::{ComputeNode, NodeAssignment},
    model::NodeSet,
    plan,
};

const WRITES_AT_ONCE: usize = 16;

/// If one node cannot be adopted, none is.
pub async fn adopt(client: &Client, nodes: &NodeSet, erase: bool) -> anyhow::Result<()> {
    let api = Api::<NodeAssignment>::all(client.clone());
    let machines = Api::<ComputeNode>::all(client.clone());
    let now = Timestamp::now();
    let planned = stream::iter(nodes.iter()).map(async |name| {
        let machine = machines
            .get_opt(name.as_str())
            .await?
            .with_context(|| format!("there is no ComputeNode {name}"))?;
        let (metadata, old) = api.get_opt(name.as_str()).await?.map(|old| (old.metadata, old.spec)).unzip();
        let fresh = NodeAssignment::new(name.as_str(), plan::adopt(name, &machine.spec, old, erase, now)?);
        anyhow::Ok(NodeAssignment { metadata: metadata.unwrap_or(fresh.metadata), ..fresh })
    });
    let records: Vec<_> = planned.buffered(WRITES_AT_ONCE).try_collect().await?;

    let writes = stream::iter(&records).map(async |record| {
        let name = record.name_any();
        let written = match record.resource_version() {
            Some(_) => api.replace(&name, &Default::default(), record).await,
            None => api.create(&Default::default(), record).await,
        };
        written.map(drop).with_context(|| format!("cannot adopt {name}"))
    });
    writes.buffer_unordered(WRITES_AT_ONCE).try_collect().await
}
