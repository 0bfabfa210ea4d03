//! `multios node`.

use anyhow::ensure;

use super::connection::Connection;
use crate::{client, model::NodeSet};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let MultiOS reset and write these nodes. This also ends a quarantine
    Adopt {
        /// Names or ranges, such as node[1-4]
        #[arg(required = true)]
        nodes: Vec<NodeSet>,
        /// Install the default image at once, and lose what is on the disks
        #[arg(long)]
        erase: bool,
        #[command(flatten)]
        connection: Connection,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let Command::Adopt { nodes, erase, connection } = command;
    ensure!(erase, "disks cannot be saved yet: pass --erase to accept that they are overwritten");
    let nodes: NodeSet = nodes.iter().flat_map(NodeSet::iter).cloned().collect();
    ensure!(!nodes.is_empty(), "name at least one node");
    client::adopt(&connection.client().await?, &nodes).await?;
    println!("{nodes} adopted; `kubectl get computenodes --watch` shows the default image going on");
    Ok(())
}
