//! `multios node`.

use anyhow::ensure;

use super::connection::Connection;
use crate::{client, model::NodeSet};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let MultiOS reset and write these nodes, or end their quarantine. They keep running, and each disk
    /// is saved before it is first overwritten
    Adopt {
        /// Names or ranges, such as node[1-4]
        #[arg(required = true)]
        nodes: Vec<NodeSet>,
        /// Install the default image at once, and lose what is on the disks, even if a save is owed
        #[arg(long)]
        erase: bool,
        #[command(flatten)]
        connection: Connection,
    },
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let Command::Adopt { nodes, erase, connection } = command;
    let nodes: NodeSet = nodes.iter().flat_map(NodeSet::iter).cloned().collect();
    ensure!(!nodes.is_empty(), "name at least one node");
    client::adopt(&connection.client().await?, &nodes, erase).await?;
    println!("{nodes} adopted");
    Ok(())
}
