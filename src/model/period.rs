//! Lengths of time, and windows in it.

use std::{fmt, str::FromStr, sync::LazyLock, time::Duration};

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::text::{ParseError, spelled_schema};

/// A length of time such as `90m`, `1h30m` or `2d`. A day is 24 hours.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Period(Duration);

impl Period {
    pub const ZERO: Self = Self::from_secs(0);

    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn from_days(days: u64) -> Self {
        Self::from_secs(days * 24 * 3600)
    }

    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        Self(end.duration_since(start).unsigned_abs())
    }

    pub fn duration(self) -> Duration {
        self.0
    }

    pub fn seconds(self) -> u64 {
        self.0.as_secs()
    }

    pub fn after(self, time: Timestamp) -> Timestamp {
        time.saturating_add(self.0).unwrap_or(Timestamp::MAX)
    }

    pub fn before(self, time: Timestamp) -> Timestamp {
        time.saturating_sub(self.0).unwrap_or(Timestamp::MIN)
    }
}

const TERM: &str =
    r"([0-9]{1,9}([.][0-9]{1,9})?) *(weeks?|wks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)";
const EXPECTED: &str = "a length of time, such as 90m, 1h30m or 2d";

fn spelling() -> String {
    format!("^(?i) *({TERM},? *)+$")
}

impl FromStr for Period {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [spelling(), TERM.to_owned()].map(|text| Regex::new(&text).expect("it is valid"))
        });
        let [whole, term] = &*PATTERNS;
        if !whole.is_match(text) {
            return Err(ParseError::new(text, EXPECTED));
        }
        let seconds = |term: regex::Captures| {
            let unit = match term[3].as_bytes()[0] {
                b'w' => 7 * 24 * 3600,
                b'd' => 24 * 3600,
                b'h' => 3600,
                b'm' => 60,
                _ => 1,
            };
            term[1].parse().unwrap_or(0.0) * f64::from(unit)
        };
        Ok(Self::from_secs(term.captures_iter(&text.to_lowercase()).map(seconds).sum::<f64>().round() as u64))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let signed = SignedDuration::from_secs(self.seconds().try_into().unwrap_or(i64::MAX));
        f.pad(&format!("{signed:#}").replace(' ', ""))
    }
}

spelled_schema!(Period, spelling(), EXPECTED, 64);

/// Includes its start and excludes its end, so windows may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Window {
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn contains(self, moment: Timestamp) -> bool {
        self.start <= moment && moment < self.end
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.within(other).is_empty()
    }

    pub fn within(self, other: Self) -> Self {
        Self { start: self.start.max(other.start), end: self.end.min(other.end) }
    }

    /// What is left of it at `moment`.
    pub fn from(self, moment: Timestamp) -> Self {
        Self { start: self.start.max(moment), ..self }
    }

    pub fn length(self) -> Period {
        Period::between(self.start, self.end.max(self.start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_as_people_type_them() {
        for text in ["90m", "1h30m", "1h 30m", "1.5h", "90 minutes", "1H30M", " 5400s ", "1 hour, 30 min"] {
            assert_eq!(text.parse(), Ok(Period::from_secs(5400)), "{text}");
        }
        assert_eq!("2d".parse::<Period>().unwrap().to_string(), "48h");
        assert_eq!("1.5 days".parse::<Period>().unwrap().to_string(), "36h");
        assert_eq!(Period::from_secs(5400).to_string(), "1h30m");
        assert_eq!(Period::ZERO.to_string().parse(), Ok(Period::ZERO));
    }

    #[test]
    fn periods_without_a_fixed_length_are_refused() {
        for bad in ["", "90", "-1h", "1 month", "1h ago", "soon", "1:30", "500ms", "1,5h"] {
            assert!(bad.parse::<Period>().is_err(), "{bad}");
        }
    }
}
