//! Adoption: an admin's word that MultiOS may reset and write a machine.

use anyhow::{Context, bail};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::{Api, Client, ResourceExt};

use crate::{
    api::{ComputeNode, NodeAssignment, NodeAssignmentSpec, Step},
    model::{Epoch, NodeSet},
};

const WRITES_AT_ONCE: usize = 16;

/// Adopts the nodes and lets their disks be erased. If one cannot be adopted, none is.
pub async fn adopt(client: &Client, nodes: &NodeSet) -> anyhow::Result<()> {
    let api = Api::<NodeAssignment>::all(client.clone());
    let machines = Api::<ComputeNode>::all(client.clone());
    let now = Timestamp::now();
    let planned = stream::iter(nodes.iter()).map(async |name| {
        let machine = machines
            .get_opt(name.as_str())
            .await?
            .with_context(|| format!("there is no ComputeNode {name}"))?;
        fresh_record(&machine, api.get_opt(name.as_str()).await?, now)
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

fn fresh_record(
    machine: &ComputeNode,
    old: Option<NodeAssignment>,
    now: Timestamp,
) -> anyhow::Result<NodeAssignment> {
    let name = machine.name_any();
    let mut record = NodeAssignment::new(&name, NodeAssignmentSpec::adopted(&machine.spec, Epoch(0), now));
    if let Some(NodeAssignment { metadata, spec: old, .. }) = old {
        if let Some(holder) = old.holder.filter(|holder| now < holder.end && old.step != Step::Quarantined) {
            bail!(
                "{name} is held by {}/{} until {}: end that booking first",
                holder.project,
                holder.session,
                holder.end
            );
        }
        record.metadata = metadata;
        record.spec.epoch = old.epoch.next();
        record.spec.address = old.address;
    }
    Ok(record)
}
