//! When a recurring booking starts.

use std::{fmt, str::FromStr};

use croner::{Cron, Weekday};
use jiff::{Timestamp, civil::Date};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{
    Window, Zone,
    text::{ParseError, spelled_schema},
};

const SPELLING: &str =
    "^ *(([-0-9A-Za-z*,/#?]+ +){4}[-0-9A-Za-z*,/#?]+|@(hourly|daily|weekly|monthly|yearly)) *$";
const EXPECTED: &str = "five cron fields (minute, hour, day, month, weekday), such as 0 20 * * MON-FRI";

/// A cron line.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Schedule {
    text: String,
    cron: Box<Cron>,
}

impl Schedule {
    /// The starts within `window`, in order. Each local time comes once, also when the clocks change.
    pub fn starts<'a>(&'a self, zone: &'a Zone, window: Window) -> impl Iterator<Item = Timestamp> + 'a {
        let pattern = &self.cron.pattern;
        let [first, last] = [window.start, window.end].map(|instant| zone.0.to_datetime(instant).date());
        let days = first.series(jiff::Span::new().days(1)).take_while(move |&day| day <= last);
        let hours = (0..24).filter(|&hour| pattern.hour_match(hour).unwrap_or(false));
        let minutes: Vec<_> =
            (0..60).filter(|&minute| pattern.minute_match(minute).unwrap_or(false)).collect();
        let times: Vec<_> =
            hours.flat_map(|hour| minutes.iter().map(move |&minute| (hour as i8, minute as i8))).collect();
        let locals = days.filter(|&day| self.is_on(day)).flat_map(move |day| {
            times.clone().into_iter().map(move |(hour, minute)| day.at(hour, minute, 0, 0))
        });
        let mut previous = None;
        locals
            .filter_map(|local| zone.first_instant(local))
            .filter(move |&start| window.contains(start) && previous.replace(start) != Some(start))
    }

    fn is_on(&self, day: Date) -> bool {
        use Weekday::*;
        let weekday = [Sunday, Monday, Tuesday, Wednesday, Thursday, Friday, Saturday]
            [day.weekday().to_sunday_zero_offset() as usize];
        let (pattern, month) = (&self.cron.pattern, day.month() as u32);
        pattern.month_match(month).unwrap_or(false)
            && pattern.day_match(day.year().into(), month, day.day() as u32, weekday).unwrap_or(false)
    }
}

impl FromStr for Schedule {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let has_five_fields = text.starts_with('@') || text.split_whitespace().count() == 5;
        let cron =
            text.parse().ok().filter(|_| has_five_fields).ok_or_else(|| ParseError::new(text, EXPECTED))?;
        Ok(Self { text: text.to_owned(), cron: Box::new(cron) })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

spelled_schema!(Schedule, SPELLING, EXPECTED, 256);

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(line: &str, from: &str, to: &str) -> Vec<String> {
        let [start, end] = [from, to].map(|day| format!("{day}T00:00:00Z").parse().unwrap());
        let (schedule, zone): (Schedule, Zone) = (line.parse().unwrap(), "Europe/Berlin".parse().unwrap());
        schedule
            .starts(&zone, Window { start, end })
            .map(|start| start.strftime("%d %H:%M").to_string())
            .collect()
    }

    #[test]
    fn a_skipped_time_starts_at_the_end_of_the_gap() {
        assert_eq!(starts("30 2 * * *", "2027-03-27", "2027-03-30"), ["27 01:30", "28 01:00", "29 00:30"]);
        assert_eq!(starts("0 2,3 * * *", "2027-03-28", "2027-03-29"), ["28 01:00"]);
    }

    #[test]
    fn a_repeated_time_starts_once() {
        assert_eq!(starts("0 2 * * *", "2027-10-30", "2027-11-02"), ["30 00:00", "31 00:00", "01 01:00"]);
    }

    #[test]
    fn weekdays_are_read_in_any_spelling() {
        for line in ["0 20 * * FRI-SUN", "0 20 * * fri,sat,sun", "0 20 * * 5-7", " 0  20 * * 0,5,6 "] {
            assert_eq!(
                starts(line, "2027-03-01", "2027-03-08"),
                ["05 19:00", "06 19:00", "07 19:00"],
                "{line}"
            );
        }
        for bad in ["0 20 * *", "0 0 20 * * *", "61 * * * *", "0 20 * * FUNDAY"] {
            assert!(bad.parse::<Schedule>().is_err(), "{bad}");
        }
    }
}
