//! `multios plan`: the scheduler on a folder of manifests.

use std::{io::Write, path::PathBuf};

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;

use super::gantt;
use crate::{
    api::{Reservation, Session},
    client,
    model::{Moment, Name, Zone},
    plan::{self, World},
};

#[derive(clap::Args)]
pub struct Command {
    /// A manifest, a folder with its subfolders, or - for standard input
    #[arg(short, long = "filename", value_name = "PATH", required = true)]
    files: Vec<PathBuf>,
    /// Plan as of this time [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Moment>,
    /// The zone of --now and of the chart
    #[arg(long, value_name = "ZONE", default_value = "UTC")]
    time_zone: Zone,
    /// The project of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: Name,
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A Gantt chart and a table
    Text,
    /// A List of the Sessions, and of the Reservations with their status
    Json,
}

pub fn run(command: Command) -> anyhow::Result<()> {
    let now = command.now.map(|now| now.resolve(Some(&command.time_zone))).transpose()?;
    let (mut world, mut faults) = client::read_manifests(&command.files, command.namespace)?;
    ensure!(
        !(faults.is_empty()
            && world.reservations.is_empty()
            && world.nodes.is_empty()
            && world.clusters.is_empty()),
        "there is no ComputeCluster, ComputeNode or Reservation in these files"
    );
    world.now = now.unwrap_or_else(Timestamp::now);
    faults.extend(plan::preview(&mut world));
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    match command.output {
        Format::Text => write!(out, "{}", gantt::draw(&world, &command.time_zone))?,
        Format::Json => write_list(&world, &mut out)?,
    }
    out.flush()?;
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    ensure!(faults.is_empty(), "{} refused", faults.len());
    Ok(())
}

fn write_list(world: &World, out: &mut impl Write) -> anyhow::Result<()> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Item<'a> {
        Session(&'a Session),
        Reservation(&'a Reservation),
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a> {
        api_version: &'a str,
        kind: &'a str,
        items: Vec<Item<'a>>,
    }
    let mut sessions: Vec<_> = world.live_sessions().collect();
    sessions.sort_by_key(|session| session.spec.start);
    let reservations = world.reservations.values().map(|reservation| Item::Reservation(reservation));
    let items = sessions.into_iter().map(Item::Session).chain(reservations).collect();
    serde_json::to_writer_pretty(&mut *out, &List { api_version: "v1", kind: "List", items })?;
    Ok(writeln!(out)?)
}
