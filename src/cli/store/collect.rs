//! `multios image collect`

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use futures::{StreamExt, stream};

use super::{
    open_existing, progress_bar, rank_key, read_key, resolve,
    send::{Nodes, REDRAW},
};
use crate::{
    image::Packed,
    model::{Digest, Fault, ImageRef, Name, Rank, Reason, Secret},
    relay::{Hub, Save, SaveAdmission},
};

#[derive(clap::Args)]
pub struct Command {
    /// The snapshot's name.
    name: ImageRef,
    /// The store's folder.
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// The image that the nodes were given.
    #[arg(long, value_name = "NAME")]
    base: ImageRef,
    #[command(flatten)]
    nodes: Nodes,
}

pub async fn run(Command { name, store, base, nodes }: Command) -> anyhow::Result<()> {
    let key = read_key(&nodes.key_file)?;
    let store = open_existing(&store)?;
    let base = resolve(&store, &base)?;
    let id: Name = format!("collect-{}", Digest::of(name.to_string().as_bytes())).parse()?;
    let hub = nodes.bind()?;
    let save = hub.open_save(&store, Some(base), &id).await?;
    let outcomes = gather(&hub, &save, &key, &nodes).await;

    let disks: Vec<_> =
        outcomes.iter().map(|outcome| outcome.as_ref().ok().map(|packed| packed.info.digest)).collect();
    if disks.iter().any(Option::is_some) {
        let snapshot = store.commit_snapshot(base, &disks)?;
        store.set_name(&name, snapshot.info.digest, "multios image collect")?;
        let saved = disks.iter().flatten().count();
        println!(
            "{name}: {saved} of {} rank(s) saved, {} received, stored in {}",
            nodes.count,
            save.received(),
            snapshot.info.own
        );
    }
    let failure = |(rank, outcome): (usize, &Result<_, Fault>)| {
        Some(format!("rank {rank}: {}", outcome.as_ref().err()?))
    };
    let failures: Vec<_> = outcomes.iter().enumerate().filter_map(failure).collect();
    anyhow::ensure!(failures.is_empty(), "not every node is saved:\n  {}", failures.join("\n  "));
    Ok(store.unpin(&id)?)
}

/// Each rank's outcome, once all have one or nothing has happened for too long. Until then a rank
/// may save again, since its node may have died before it heard the outcome.
async fn gather(hub: &Hub, save: &Save, key: &Secret, nodes: &Nodes) -> Vec<Result<Packed, Fault>> {
    let tries_of = |rank| {
        let next = move |mut admission: SaveAdmission| async move {
            Some(((rank, admission.outcome().await), admission))
        };
        stream::unfold(save.admit(&rank_key(key, rank), rank), next).boxed()
    };
    let mut tries = stream::select_all((0..nodes.count).map(Rank).map(tries_of));
    nodes.let_in(hub);
    let mut outcomes = BTreeMap::new();
    let bar = progress_bar("saving", None);
    let (mut idle_since, mut seen) = (Instant::now(), (0, 0));
    while outcomes.len() < nodes.count as usize && !nodes.waited_out(idle_since, !outcomes.is_empty()) {
        if let Ok(Some((rank, outcome))) = tokio::time::timeout(REDRAW, tries.next()).await
            && (outcome.is_ok() || !matches!(outcomes.get(&rank), Some(Ok(_))))
        {
            outcomes.insert(rank, outcome);
        }
        let now = (save.received().0, outcomes.len());
        if now != seen {
            (idle_since, seen) = (Instant::now(), now);
        }
        bar.set_position(now.0);
    }
    drop(tries);
    save.farewells().await;
    let unfinished = || Err(Fault::new(Reason::AgentTimedOut, "it did not finish"));
    (0..nodes.count).map(|rank| outcomes.remove(&Rank(rank)).unwrap_or_else(unfinished)).collect()
}
