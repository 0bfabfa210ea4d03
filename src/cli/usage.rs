//! `multios usage`: what each project was charged.

use std::collections::BTreeSet;

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;

use super::{connection::Connection, table};
use crate::{
    api::QuotaPeriod,
    client::list_all,
    model::{Moment, Size, Window, Zone},
    plan::{self, World, hours},
};

#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help("Only this project [default: all]")))]
pub struct Command {
    /// The first day or moment, in UTC unless it has an offset [default: the start of this month]
    #[arg(long, value_name = "TIME")]
    from: Option<Moment>,
    /// The last day or moment [default: the end of this month]
    #[arg(long, value_name = "TIME")]
    to: Option<Moment>,
    #[arg(short, long, default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    project: &'a str,
    sessions: u32,
    used_node_hours: f64,
    booked_node_hours: f64,
    quota_node_hours: Option<u32>,
    quota_period: Option<QuotaPeriod>,
    stored_bytes: Size,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let (client, now) = (command.connection.client().await?, Timestamp::now());
    let span = |moment: &Option<Moment>| moment.as_ref().map(|moment| moment.span(&Zone::UTC)).transpose();
    let month = plan::period_at(QuotaPeriod::Month, now);
    let window = Window {
        start: span(&command.from)?.unwrap_or(month).start,
        end: span(&command.to)?.unwrap_or(month).end,
    };
    ensure!(!window.is_empty(), "--to must be after --from, which is {}", window.start);
    // Sessions are read before their records, so that one which goes meanwhile is not missed.
    let world = World {
        now,
        sessions: list_all(&client).await?,
        usage: list_all(&client).await?,
        quotas: list_all(&client).await?,
        images: list_all(&client).await?,
        ..Default::default()
    };
    let usage = plan::usage(&world, window);
    let mut projects: BTreeSet<_> = usage.keys().copied().collect();
    projects.extend(world.quotas.keys().chain(world.images.keys()).map(|key| key.namespace.as_str()));
    projects
        .retain(|&project| command.connection.namespace.as_ref().is_none_or(|only| only.as_str() == project));
    let rows = projects.into_iter().map(|project| {
        let used = usage.get(project).copied().unwrap_or_default();
        let quotas = world.quotas.iter().filter(|(key, _)| key.namespace == project);
        let quota = quotas
            .filter_map(|(_, quota)| Some((quota.spec.node_hours?, quota.spec.period)))
            .min_by_key(|&(hours, _)| hours);
        Row {
            project,
            sessions: used.sessions,
            used_node_hours: hours(used.used_node_seconds),
            booked_node_hours: hours(used.booked_node_seconds),
            quota_node_hours: quota.map(|(hours, _)| hours),
            quota_period: quota.map(|(_, period)| period),
            stored_bytes: plan::stored_bytes(&world, project),
        }
    });
    print(rows.collect(), command.output)
}

fn print(rows: Vec<Row>, format: Format) -> anyhow::Result<()> {
    match format {
        Format::Json => println!("{}", serde_json::to_string_pretty(&rows)?),
        // A namespace starts with a letter or a digit, so no spreadsheet takes it for a formula.
        Format::Csv => {
            let mut csv = csv::Writer::from_writer(std::io::stdout());
            rows.iter().try_for_each(|row| csv.serialize(row))?;
            csv.flush()?;
        }
        Format::Table => table::print(
            ["PROJECT", "SESSIONS", "NODE-HOURS USED", "BOOKED", "QUOTA", "STORED"],
            rows.iter().map(|row| {
                let quota = row
                    .quota_node_hours
                    .zip(row.quota_period)
                    .map(|(hours, period)| format!("{hours} per {period:?}"));
                [
                    row.project.to_owned(),
                    row.sessions.to_string(),
                    format!("{:.2}", row.used_node_hours),
                    format!("{:.2}", row.booked_node_hours),
                    quota.map_or("-".to_owned(), |quota| quota.to_lowercase()),
                    row.stored_bytes.to_string(),
                ]
            }),
        ),
    }
    Ok(())
}
