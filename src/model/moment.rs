//! Dates and times as people type them.

use std::{fmt, str::FromStr, sync::LazyLock};

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::{AmbiguousOffset, Offset, TimeZone},
};
use regex::Regex;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{
    Window,
    text::{ParseError, spelled_schema, string_schema},
};

const SPELLING: &str = "^(?i) *([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})\
    ([ T]+([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)? *(Z|UTC|GMT|([-+])([0-9]{2}):?([0-9]{2})?)?)? *$";
const EXPECTED: &str = "a time with the year first, such as 2027-03-01 20:00 or 2027-03-01T20:00:00Z";

/// A date, or a date and a time, with or without an offset. What it means depends on a [`Zone`].
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Moment {
    text: String,
    /// Nothing for a day or a time that no calendar has, which the CRD's pattern cannot tell.
    reading: Option<Reading>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reading {
    Day(Date),
    Local(DateTime),
    Exact(Timestamp),
}

impl FromStr for Moment {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(SPELLING).expect("it is valid"));
        let parts = PATTERN.captures(text).ok_or_else(|| ParseError::new(text, EXPECTED))?;
        Ok(Self { text: text.trim().to_owned(), reading: read(&parts) })
    }
}

fn read(parts: &regex::Captures) -> Option<Reading> {
    let small = |group| parts.get(group).and_then(|digits| digits.as_str().parse::<i8>().ok()).unwrap_or(0);
    let date = Date::new(parts[1].parse().ok()?, small(2), small(3)).ok()?;
    if parts.get(4).is_none() {
        return Some(Reading::Day(date));
    }
    let local = match (small(5), small(6), small(8)) {
        (24, 0, 0) => date.tomorrow().ok()?.into(),
        (hour, minute, second) => date.to_datetime(Time::new(hour, minute, second, 0).ok()?),
    };
    if parts.get(10).is_none() {
        return Some(Reading::Local(local));
    }
    let sign = if parts.get(11).is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    let minutes = Some(small(13)).filter(|&minutes| minutes < 60)?;
    let offset = Offset::from_seconds(sign * (i32::from(small(12)) * 3600 + i32::from(minutes) * 60)).ok()?;
    offset.to_timestamp(local).ok().map(Reading::Exact)
}

/// Why a moment names no one instant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MomentError {
    #[error("{0} is not in the calendar")]
    Impossible(String),
    #[error("{0} has no offset: add one, such as Z, or set timeZone")]
    NoZone(String),
    #[error("{0} does not exist in {1}, where the clocks go forward: choose another time")]
    Skipped(String, Zone),
    #[error("{0} comes twice in {1}, where the clocks go back: add the offset, {2} or {3}")]
    Repeated(String, Zone, Offset, Offset),
}

impl Moment {
    /// A date alone is the start of that day.
    pub fn resolve(&self, zone: Option<&Zone>) -> Result<Timestamp, MomentError> {
        let text = || self.text.clone();
        let zone = || zone.ok_or_else(|| MomentError::NoZone(text()));
        let instant = match self.reading {
            None => None,
            Some(Reading::Exact(instant)) => Some(instant),
            Some(Reading::Day(date)) => zone()?.first_instant(date.into()),
            Some(Reading::Local(local)) => match zone()?.0.to_ambiguous_timestamp(local).offset() {
                AmbiguousOffset::Unambiguous { offset } => offset.to_timestamp(local).ok(),
                AmbiguousOffset::Gap { .. } => return Err(MomentError::Skipped(text(), zone()?.clone())),
                AmbiguousOffset::Fold { before, after } => {
                    return Err(MomentError::Repeated(text(), zone()?.clone(), before, after));
                }
            },
        };
        instant.ok_or_else(|| MomentError::Impossible(text()))
    }

    /// All that it covers: a whole day for a date alone, and else one second.
    pub fn span(&self, zone: &Zone) -> Result<Window, MomentError> {
        let start = self.resolve(Some(zone))?;
        let end = match self.reading {
            Some(Reading::Day(date)) => date.tomorrow().ok().and_then(|next| zone.first_instant(next.into())),
            _ => Some(super::Period::from_secs(1).after(start)),
        };
        Ok(Window { start, end: end.unwrap_or(Timestamp::MAX) })
    }
}

impl From<Timestamp> for Moment {
    fn from(instant: Timestamp) -> Self {
        Self { text: instant.to_string(), reading: Some(Reading::Exact(instant)) }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

spelled_schema!(Moment, SPELLING, EXPECTED, 48);

/// A time zone of the IANA database, such as `Europe/Dublin`.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Zone(pub TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The first of a time that comes twice, and the end of the gap for one that is skipped.
    pub fn first_instant(&self, local: DateTime) -> Option<Timestamp> {
        let reading = self.0.to_ambiguous_timestamp(local);
        let earlier = reading.earlier().ok()?;
        match reading.offset() {
            AmbiguousOffset::Gap { .. } => Some(self.0.following(earlier).next()?.timestamp()),
            _ => Some(earlier),
        }
    }
}

impl FromStr for Zone {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let known = TimeZone::get(text.trim()).ok().filter(|zone| !zone.is_unknown());
        known.map(Self).ok_or_else(|| ParseError::new(text, "a time zone, such as Europe/Dublin or UTC"))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.0.iana_name().unwrap_or("UTC"))
    }
}

string_schema!(Zone, "^[-+/_A-Za-z0-9 ]+$", 64);

#[cfg(test)]
mod tests {
    use super::*;

    fn in_berlin(text: &str) -> Result<String, String> {
        let moment: Moment = text.parse().map_err(|error: ParseError| error.to_string())?;
        let instant = moment.resolve(Some(&"europe/berlin".parse().unwrap()));
        instant.map(|instant| instant.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        let spellings = [
            "2027-03-01 20:00",
            "2027-3-1T20:00:00",
            " 2027/03/01 20:00 ",
            "2027-03-01t19:00z",
            "2027-03-01T19:00:00.000Z",
            "2027-03-01 19:00 UTC",
            "2027-03-01 20:00:00 +0100",
            "2027-03-01T14:00-05",
            "2027-03-02T00:30+05:30",
        ];
        for text in spellings {
            assert_eq!(in_berlin(text).as_deref(), Ok("2027-03-01T19:00:00Z"), "{text}");
        }
        assert_eq!(in_berlin("2027-03-01 24:00"), in_berlin("2027-03-02"));
    }

    #[test]
    fn an_ambiguous_or_impossible_time_gets_a_message() {
        let cases = [
            ("01/03/2027 20:00", "the year first"),
            ("2027-02-30 20:00", "not in the calendar"),
            ("2027-03-01 25:00", "not in the calendar"),
            ("2027-03-28 02:30", "clocks go forward"),
            ("2027-10-31 02:30", "+02 or +01"),
        ];
        for (text, words) in cases {
            assert!(in_berlin(text).unwrap_err().contains(words), "{text}");
        }
        let local: Moment = "2027-03-01 20:00".parse().unwrap();
        assert!(matches!(local.resolve(None), Err(MomentError::NoZone(_))));
    }
}
