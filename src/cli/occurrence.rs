//! `multios extend`, `release` and `skip`.

use super::connection::Connection;
use crate::{
    client::{self, Act},
    model::{Moment, Name, Period},
};

#[derive(clap::Args)]
pub struct Which {
    reservation: Name,
    /// The occurrence's day or start, in the Reservation's time zone
    #[arg(long, value_name = "TIME")]
    occurrence: Option<Moment>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Extend {
    /// How much longer, such as 90m
    #[arg(long, value_name = "DURATION")]
    pub by: Period,
    #[command(flatten)]
    pub which: Which,
}

pub async fn run(which: Which, act: Act) -> anyhow::Result<()> {
    let Which { reservation, occurrence, connection } = which;
    let (occurrence, end) =
        client::change_occurrence(&connection.client().await?, &reservation, occurrence.as_ref(), act)
            .await?;
    let subject =
        occurrence.start().map_or(reservation.to_string(), |start| format!("{reservation} at {start}"));
    match end {
        Some(end) => println!("{subject} now ends at {end}"),
        None => println!("{subject} is given up"),
    }
    Ok(())
}
