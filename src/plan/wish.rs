//! A Reservation, checked, with its times resolved.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use kube::ResourceExt;

use super::world::project_of;
use crate::{
    api::{Key, NodeRequest, Occurrence, Override, Repeat, Reservation, ReservationSpec},
    model::{Digest, Fault, ImageRef, Moment, Name, Period, Reason, Window, Zone},
};

const LONGEST_BOOKING: Period = Period::from_days(731);
pub const FURTHEST_START: Period = Period::from_days(1827);
/// How far ahead a repeat is granted.
pub const HORIZON: Period = Period::from_days(28);
const MOST_OCCURRENCES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    For(Period),
    Until(Timestamp),
}

impl Length {
    pub fn from(self, start: Timestamp) -> Window {
        match self {
            Self::For(period) => Window { start, end: period.after(start) },
            Self::Until(end) => Window { start, end },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// Nothing means as soon as possible.
    pub start: Option<Timestamp>,
    pub length: Length,
}

/// What is wanted of one occurrence.
#[derive(Clone, Debug)]
pub struct Turn {
    pub occurrence: Occurrence,
    pub timing: Timing,
    /// Runs instead of every group's own image.
    pub image: Option<ImageRef>,
    pub is_given_up: bool,
}

#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub group: Option<&'a Name>,
    pub image: &'a ImageRef,
    pub nodes: &'a NodeRequest,
    /// Tells an edit of `nodes`.
    pub request: Digest,
}

pub struct Wish<'a> {
    pub key: Key,
    pub project: Name,
    pub spec: &'a ReservationSpec,
    pub parts: Vec<Part<'a>>,
    /// The one turn, or those of a repeat that are granted or within the horizon.
    pub turns: Vec<Turn>,
    /// When the first turn beyond the horizon comes within it.
    pub next_turn_at: Option<Timestamp>,
}

fn invalid(why: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::InvalidSpec, why)
}

impl<'a> Wish<'a> {
    /// `begun` are the occurrences that go on even if the schedule no longer has them. `ran` also has those that are over.
    pub fn of(
        reservation: &'a Reservation,
        now: Timestamp,
        begun: &[Occurrence],
        ran: &[Occurrence],
    ) -> Result<Self, Fault> {
        let spec = &reservation.spec;
        let utc = Zone::UTC;
        let zone = spec.time_zone.as_ref().or(spec.repeat.as_ref().map(|_| &utc));
        let resolve = |field: &str, moment: &Option<Moment>| {
            let instant = moment.as_ref().map(|moment| moment.resolve(zone)).transpose();
            instant.map_err(|error| invalid(format!("{field}: {error}")))
        };
        let start = resolve("start", &spec.start)?;
        let length = match (spec.duration, resolve("end", &spec.end)?) {
            (Some(duration), None) => Length::For(duration),
            (None, Some(end)) => Length::Until(end),
            _ => return Err(invalid("give either duration or end")),
        };
        let once = Timing { start, length };
        check_timing(once, now)?;
        let (mut timings, mut next_turn_at) = (BTreeMap::new(), None);
        match (&spec.repeat, length, zone) {
            (None, ..) => drop(timings.insert(Occurrence::Once, once)),
            (Some(repeat), Length::For(duration), Some(zone)) => {
                let mut starts;
                (starts, next_turn_at) = starts_of(repeat, zone, start, duration, now)?;
                // What began under an earlier schedule stands in for the occurrences that overlap it.
                let recent = ran
                    .iter()
                    .filter_map(|ran| ran.start())
                    .filter(|&old| duration.after(old) > duration.before(now));
                for old in recent.filter(|&old| !is_on_schedule(spec, old)) {
                    starts.retain(|&start| !length.from(start).overlaps(length.from(old)));
                }
                let starts = starts.into_iter().chain(begun.iter().filter_map(|begun| begun.start()));
                let mut starts: Vec<_> = starts.collect();
                starts.sort();
                starts.dedup();
                for (n, &start) in starts.iter().enumerate() {
                    // Where the clocks go forward, one occurrence ends early for the next.
                    let end = duration.after(start).min(starts.get(n + 1).copied().unwrap_or(Timestamp::MAX));
                    timings.insert(
                        Occurrence::At(start),
                        Timing { start: Some(start), length: Length::Until(end) },
                    );
                }
            }
            _ => return Err(invalid("a booking that repeats has a duration")),
        }
        let turn = |(occurrence, timing)| {
            (occurrence, Turn { occurrence, timing, image: None, is_given_up: spec.release })
        };
        let mut turns: BTreeMap<_, _> = timings.into_iter().map(turn).collect();
        for (key, value) in reservation.annotations() {
            let Some(occurrence) = Occurrence::of_annotation(key) else { continue };
            let bad = |why: String| invalid(format!("the annotation {key}: {why}"));
            let change: Override = value.parse().map_err(bad)?;
            let Some(turn) = turns.get_mut(&occurrence.map_err(bad)?) else { continue };
            if let Some(end) = resolve(key, &change.end)? {
                turn.timing.length = Length::Until(end);
                check_timing(turn.timing, now)?;
            }
            turn.is_given_up |= change.skip;
            turn.image = change.image;
        }
        Ok(Self {
            key: Key::of(&reservation.metadata),
            project: project_of(reservation)?,
            spec,
            parts: parts_of(spec)?,
            turns: turns.into_values().collect(),
            next_turn_at,
        })
    }

    /// The name of a Session, or of its save.
    pub fn name(stem: &str, group: Option<&Name>, occurrence: Occurrence) -> String {
        let group = group.map(|group| format!("-{group}")).unwrap_or_default();
        let stamp = occurrence.start().map(|_| format!("-{occurrence}")).unwrap_or_default();
        format!("{stem}{group}{stamp}")
    }

    /// Another image starts another series, which neither resumes nor deletes the saves of the last.
    pub fn series(&self, part: &Part) -> Option<Name> {
        self.spec.repeat.as_ref().and_then(|_| series(&self.key, part))
    }

    pub fn all_series(reservation: &Reservation) -> Vec<Name> {
        let key = Key::of(&reservation.metadata);
        parts_of(&reservation.spec).iter().flatten().filter_map(|part| series(&key, part)).collect()
    }
}

/// Whether the cron fields give `start`, whatever `until`, `except` and `suspend` say.
pub fn is_on_schedule(spec: &ReservationSpec, start: Timestamp) -> bool {
    let (moment, zone) =
        (Length::For(Period::from_secs(1)).from(start), spec.time_zone.clone().unwrap_or(Zone::UTC));
    spec.repeat.as_ref().is_some_and(|repeat| repeat.schedule.starts(&zone, moment).next().is_some())
}

fn series(reservation: &Key, part: &Part) -> Option<Name> {
    let group = part.group.map_or("", Name::as_str);
    Digest::of(format!("{reservation}/{group}/{}", part.image).as_bytes()).short().parse().ok()
}

fn parts_of(spec: &ReservationSpec) -> Result<Vec<Part<'_>>, Fault> {
    let part = |group, image, nodes| {
        let request = Digest::of(&serde_json::to_vec(nodes).unwrap_or_default());
        Part { group, image, nodes, request }
    };
    match (&spec.groups, &spec.image, &spec.nodes) {
        (None, Some(image), Some(nodes)) => Ok(vec![part(None, image, nodes)]),
        (Some(groups), None, None) if !groups.is_empty() => {
            let mut seen = HashSet::new();
            if let Some(again) = groups.iter().find(|group| !seen.insert(&group.name)) {
                return Err(invalid(format!("two groups are named {}", again.name)));
            }
            Ok(groups.iter().map(|group| part(Some(&group.name), &group.image, &group.nodes)).collect())
        }
        _ => Err(invalid("give image and nodes, or else groups")),
    }
}

fn check_timing(timing: Timing, now: Timestamp) -> Result<(), Fault> {
    let Window { start, end } = timing.length.from(timing.start.unwrap_or(now));
    if end <= start && (timing.start.is_some() || matches!(timing.length, Length::For(_))) {
        Err(invalid(format!("the end ({end}) must be after the start ({start})")))
    } else if end > LONGEST_BOOKING.after(start) || start > FURTHEST_START.after(now) {
        Err(invalid("a booking lasts at most 2 years, and starts at most 5 years ahead"))
    } else {
        Ok(())
    }
}

/// The starts of the occurrences that are not over, up to the horizon, and when the next comes within it.
fn starts_of(
    repeat: &Repeat,
    zone: &Zone,
    first: Option<Timestamp>,
    duration: Period,
    now: Timestamp,
) -> Result<(Vec<Timestamp>, Option<Timestamp>), Fault> {
    let span = |field, moment: &Moment| {
        moment.span(zone).map_err(|error| invalid(format!("repeat.{field}: {error}")))
    };
    let until = repeat.until.as_ref().map(|until| span("until", until)).transpose()?.map(|span| span.end);
    let except = repeat.except.iter().map(|day| span("except", day)).collect::<Result<Vec<_>, _>>()?;
    if first.zip(until).is_some_and(|(first, until)| until <= first) {
        return Err(invalid("repeat.until must be after start"));
    }
    let not_over = Period::from_secs(1).after(duration.before(now));
    let search =
        Window { start: not_over.max(first.unwrap_or(not_over)), end: until.unwrap_or(Timestamp::MAX) };
    let search = Window { end: search.end.min(FURTHEST_START.after(now)), ..search };
    let (mut starts, horizon) = (Vec::new(), HORIZON.after(now));
    for start in
        repeat.schedule.starts(zone, search).filter(|&start| !except.iter().any(|day| day.contains(start)))
    {
        // The first is granted however far away it is.
        if start >= horizon && !starts.is_empty() {
            return Ok((if repeat.suspend { Vec::new() } else { starts }, Some(HORIZON.before(start))));
        }
        if starts.len() == MOST_OCCURRENCES {
            return Err(invalid(format!("a repeat has at most {MOST_OCCURRENCES} occurrences in 28 days")));
        }
        // A day on which the clocks go forward is an hour short.
        let local = |instant| zone.0.to_datetime(instant);
        if let Some(&last) = starts.last()
            && duration.after(last) > start
            && local(start).duration_since(local(last)).unsigned_abs() < duration.duration()
        {
            return Err(invalid(format!(
                "an occurrence of {duration} from {last} runs into the next, at {start}"
            )));
        }
        starts.push(start);
    }
    if starts.is_empty() && until.is_none() {
        return Err(invalid(format!("the schedule {} never comes", repeat.schedule)));
    }
    Ok((if repeat.suspend { Vec::new() } else { starts }, None))
}
