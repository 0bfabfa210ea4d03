//! Counters, sizes and lengths of time.

use std::{fmt, str::FromStr, time::Duration};

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::text::{ParseError, string_schema};

/// Counts a node's resets. Commands, tokens and reports of an older epoch are refused.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Epoch(#[schemars(with = "i64", range(min = 0))] pub u64);

impl Epoch {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A node's place in its Session, from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Rank(#[schemars(with = "i32", range(min = 0))] pub u32);

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A number of bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Size(#[schemars(with = "i64", range(min = 0))] pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// A length of time such as `90m`, `1h30m` or `2d`. A day is 24 hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Period(Duration);

impl Period {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        Self(end.duration_since(start).unsigned_abs())
    }

    pub fn duration(self) -> Duration {
        self.0
    }

    pub fn after(self, time: Timestamp) -> Timestamp {
        time.saturating_add(self.0).unwrap_or(Timestamp::MAX)
    }

    pub fn before(self, time: Timestamp) -> Timestamp {
        time.saturating_sub(self.0).unwrap_or(Timestamp::MIN)
    }
}

impl FromStr for Period {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let span: Option<Span> = text.trim().to_lowercase().parse().ok();
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|duration| duration.try_into().ok())
            .map(Self)
            .ok_or_else(|| ParseError::new(text, "a length of time, such as 90m, 1h30m or 2d"))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let signed = SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX);
        f.pad(&format!("{signed:#}").replace(' ', ""))
    }
}

// The parser decides, and its refusal is reported in status with an example.
string_schema!(Period, r"^ *[0-9].*[A-Za-z] *$", 64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_type_them() {
        let spellings = ["90m", "1h30m", "1h 30m", "1.5h", "90 minutes", "1H30M", " 5400s "];
        for text in spellings {
            assert_eq!(text.parse(), Ok(Period::from_secs(5400)), "{text}");
        }
        assert_eq!("2d".parse::<Period>().unwrap().to_string(), "48h");
        assert_eq!(Period::from_secs(5400).to_string(), "1h30m");
    }

    #[test]
    fn periods_without_a_fixed_length_are_refused() {
        for bad in ["", "90", "-1h", "1 month", "1h ago", "soon"] {
            assert!(bad.parse::<Period>().is_err(), "{bad}");
        }
    }
}
