//! `multios image collect`

use std::{path::PathBuf, time::Instant};

use futures::{StreamExt, stream::FuturesUnordered};

use super::{
    open_existing, progress_bar, rank_key, read_key, resolve,
    send::{Nodes, REDRAW},
};
use crate::{
    image::Packed,
    model::{Digest, Fault, ImageRef, Name, Rank, Reason, Secret},
    relay::Save,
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
    let hub = nodes.bind().await?;
    let save = hub.open_save(&store, Some(base), &id).await?;
    let outcomes = gather(&save, &key, &nodes).await;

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

/// Each rank's outcome, once all have one or nothing has happened for too long.
async fn gather(save: &Save, key: &Secret, nodes: &Nodes) -> Vec<Result<Packed, Fault>> {
    let ranks = (0..nodes.count).map(Rank);
    let admit = |rank| {
        let mut admission = save.admit(&rank_key(key, rank), rank);
        async move { (rank, admission.outcome().await) }
    };
    let mut pending: FuturesUnordered<_> = ranks.clone().map(admit).collect();
    let mut outcomes: Vec<_> =
        ranks.map(|_| Err(Fault::new(Reason::AgentTimedOut, "it did not finish"))).collect();
    let bar = progress_bar("saving", None);
    let (mut idle_since, mut seen) = (Instant::now(), (0, pending.len()));
    while !pending.is_empty() && !nodes.waited_out(idle_since, pending.len() < outcomes.len()) {
        if let Ok(Some((rank, outcome))) = tokio::time::timeout(REDRAW, pending.next()).await {
            outcomes[rank.0 as usize] = outcome;
        }
        let now = (save.received().0, pending.len());
        if now != seen {
            (idle_since, seen) = (Instant::now(), now);
        }
        bar.set_position(now.0);
    }
    save.farewells().await;
    outcomes
}
