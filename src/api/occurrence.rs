//! Changes to one occurrence of a Reservation.
//!
//! They are annotations, which a GitOps tool leaves alone when it applies the Reservation again.

use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil::DateTime};

use crate::model::{ImageRef, Moment};

/// Which time a Reservation is booked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occurrence {
    Once,
    /// The start that its schedule gives.
    At(Timestamp),
}

impl Occurrence {
    const PREFIX: &str = "occurrence.multios.dev/";
    const STAMP: &str = "%Y%m%d-%H%M";

    pub fn annotation(self) -> String {
        format!("{}{self}", Self::PREFIX)
    }

    /// Nothing for an annotation of another kind.
    pub fn of_annotation(key: &str) -> Option<Result<Self, String>> {
        let stamp = key.strip_prefix(Self::PREFIX)?;
        let start =
            DateTime::strptime(Self::STAMP, stamp).and_then(|utc| utc.to_zoned(jiff::tz::TimeZone::UTC));
        Some(match start {
            _ if stamp == "once" => Ok(Self::Once),
            Ok(start) => Ok(Self::At(start.timestamp())),
            Err(_) => {
                Err("name the occurrence as once, or by its start in UTC, such as 20270301-2000".to_owned())
            }
        })
    }

    pub fn start(self) -> Option<Timestamp> {
        match self {
            Self::Once => None,
            Self::At(start) => Some(start),
        }
    }
}

impl fmt::Display for Occurrence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Once => f.write_str("once"),
            Self::At(start) => start.strftime(Self::STAMP).fmt(f),
        }
    }
}

/// The annotation's value: `skip`, `end=TIME` and `image=NAME`, with commas between.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Override {
    /// Gives the occurrence up, and ends it if it has begun.
    pub skip: bool,
    pub end: Option<Moment>,
    /// Runs instead of the Reservation's image, and instead of the last save.
    pub image: Option<ImageRef>,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = Self::default();
        for part in text.split(',').filter(|part| !part.trim().is_empty()) {
            let (word, value) = part.split_once('=').unwrap_or((part, ""));
            match (word.trim().to_lowercase().as_str(), value.trim()) {
                ("skip" | "release", "") => all.skip = true,
                ("end", end) => all.end = Some(end.parse().map_err(|error| format!("{error}"))?),
                ("image", image) => all.image = Some(image.parse().map_err(|error| format!("{error}"))?),
                _ => return Err("say skip, end=TIME or image=NAME".to_owned()),
            }
        }
        Ok(all)
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            self.skip.then(|| "skip".to_owned()),
            self.end.as_ref().map(|end| format!("end={end}")),
            self.image.as_ref().map(|image| format!("image={image}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}
