//! `multios image send`

use std::{
    net::SocketAddr,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Context;

use super::{Stored, progress_bar, read_key};
use crate::{
    model::{MemberProgress, MemberState, Period, TreeProgress},
    relay::{Hub, Tree},
};

pub(super) const REDRAW: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    image: Stored,
    #[command(flatten)]
    nodes: Nodes,
    /// How long after the latest arrival the nodes that are there start without the rest.
    #[arg(long, value_name = "TIME", default_value = "3s")]
    gather: Period,
}

/// Where to wait for which nodes.
#[derive(clap::Args)]
pub(super) struct Nodes {
    /// The address and TCP port to listen on.
    #[arg(long, value_name = "ADDR:PORT")]
    listen: SocketAddr,
    /// How many nodes take part.
    #[arg(long = "nodes", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub count: u32,
    /// A file with the secret that the nodes have too.
    #[arg(long, value_name = "FILE")]
    pub key_file: PathBuf,
    /// How long to wait for missing nodes while no node is at work. The first is given ten times as long.
    #[arg(long, value_name = "TIME", default_value = "1m")]
    wait: Period,
}

impl Nodes {
    pub fn bind(&self) -> anyhow::Result<Hub> {
        Hub::bind_paused(self.listen).with_context(|| format!("cannot listen on {}", self.listen))
    }

    /// For when every key is admitted.
    pub fn let_in(&self, hub: &Hub) {
        hub.start();
        eprintln!("waiting for {} node(s) on {}", self.count, hub.address());
    }

    /// Whether it is time to give up on missing nodes.
    pub fn waited_out(&self, idle_since: Instant, any_came: bool) -> bool {
        idle_since.elapsed() >= self.wait.duration().saturating_mul(if any_came { 1 } else { 10 })
    }
}

pub async fn run(Command { image, nodes, gather }: Command) -> anyhow::Result<()> {
    let key = read_key(&nodes.key_file)?;
    let (store, digest) = image.open()?;
    let hub = nodes.bind()?;
    let tree = hub.open_tree(&store, digest).await?;
    tree.set_gather(gather.duration());
    let _admission = tree.admit_group(&key, nodes.count);
    nodes.let_in(&hub);
    let TreeProgress { sent, members, .. } = watch(&tree, &nodes).await;

    let mut failures: Vec<String> = members.iter().filter_map(failure).collect();
    let done = members.len() - failures.len();
    println!("{}: written to {done} of {} node(s), {sent} sent", image.name, nodes.count);
    let missing = nodes.count as usize - members.len();
    failures.extend((missing > 0).then(|| format!("{missing} node(s) never connected")));
    anyhow::ensure!(failures.is_empty(), "not every node has the image:\n  {}", failures.join("\n  "));
    Ok(())
}

/// Shows progress until every node has finished, or those that are missing are given up.
async fn watch(tree: &Tree, nodes: &Nodes) -> TreeProgress {
    let bar = progress_bar("sending", None);
    let mut idle_since = Instant::now();
    loop {
        let progress = tree.progress();
        let states = || progress.members.iter().map(|member| &member.state);
        let finished =
            states().filter(|state| matches!(state, MemberState::Done(_) | MemberState::Failed(_))).count();
        if finished < states().count() {
            idle_since = Instant::now();
        } else if finished == nodes.count as usize || nodes.waited_out(idle_since, finished > 0) {
            return progress;
        }
        let bytes = |state: &MemberState| {
            if let MemberState::Writing { done, total } = state { Some((done.0, total.0)) } else { None }
        };
        if let Some((done, total)) =
            states().filter_map(bytes).max_by_key(|(done, total)| total.saturating_sub(*done))
        {
            bar.set_length(total);
            bar.set_position(done);
        }
        bar.set_message(format!("{} connected, {finished} of {} finished", states().count(), nodes.count));
        let _ = tokio::time::timeout(REDRAW, tree.member_finished()).await;
    }
}

fn failure(member: &MemberProgress) -> Option<String> {
    if let MemberState::Failed(fault) = &member.state {
        Some(format!("{}: {fault}", member.name))
    } else {
        None
    }
}
