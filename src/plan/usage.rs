//! What Sessions are charged.

use std::collections::BTreeMap;

use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use kube::ResourceExt;

use super::World;
use crate::{
    api::{Charge, Key, QuotaPeriod, Session, UsageRecord, UsageRecordSpec},
    model::Window,
};

/// The Session's nodes within `window`, with those that share their times counted together.
pub fn charges_within(session: &Session, window: Window) -> Vec<Charge> {
    let mut charges: Vec<Charge> = Vec::new();
    for held in session.spec.seats().map(|seat| seat.window.within(window)).filter(|held| !held.is_empty()) {
        match charges.iter_mut().find(|charge| charge.window() == held) {
            Some(charge) => charge.nodes += 1,
            None => charges.push(Charge { nodes: 1, start: held.start, end: held.end }),
        }
    }
    charges
}

/// The time that the holder had, without the wait for the nodes. Nothing, if none ever started.
pub fn charges_until(session: &Session, now: Timestamp) -> Vec<Charge> {
    let Some(start) = session.booted() else { return Vec::new() };
    charges_within(session, Window { start, end: session.actual_end().min(now) })
}

/// The record that an ended Session still lacks.
pub fn record_due(world: &World, session: &Session) -> Option<UsageRecord> {
    if !session.is_over(world.now) || world.usage.contains_key(&Key::global(record_name(session))) {
        return None;
    }
    let spec = UsageRecordSpec {
        project: session.namespace()?,
        session: session.name_any(),
        reservation: session.reservation().map(|key| key.name),
        charges: Some(charges_until(session, world.now)).filter(|charges| !charges.is_empty())?,
    };
    Some(UsageRecord::new(&record_name(session), spec))
}

fn record_name(session: &Session) -> String {
    let project = session.namespace().unwrap_or_default();
    format!("{project}-{}", &session.id().to_string()[..20])
}

/// Each ended Session's charges once, by project, whether or not it has its record yet.
pub fn settled(world: &World) -> impl Iterator<Item = (&str, Vec<Charge>)> {
    let recorded =
        world.usage.values().map(|record| (record.spec.project.as_str(), record.spec.charges.clone()));
    let due = world.sessions.iter().filter_map(|(key, session)| {
        Some((key.namespace.as_str(), record_due(world, session)?.spec.charges))
    });
    recorded.chain(due)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub sessions: u32,
    pub used_node_seconds: u64,
    /// What granted Sessions hold from now on.
    pub booked_node_seconds: u64,
}

/// By project.
pub fn usage(world: &World, window: Window) -> BTreeMap<&str, Usage> {
    let sum =
        |charges: Vec<Charge>| charges.iter().map(|charge| charge.node_seconds_within(window)).sum::<u64>();
    let ended = settled(world).map(|(project, charges)| (project, sum(charges), 0));
    let live =
        world.sessions.iter().filter(|(_, session)| !session.is_over(world.now)).map(|(key, session)| {
            let booked = charges_within(session, session.spec.window().from(world.now));
            (key.namespace.as_str(), sum(charges_until(session, world.now)), sum(booked))
        });
    let mut projects = BTreeMap::<_, Usage>::new();
    for (project, used, booked) in ended.chain(live).filter(|&(_, used, booked)| used + booked > 0) {
        let usage = projects.entry(project).or_default();
        usage.sessions += 1;
        usage.used_node_seconds += used;
        usage.booked_node_seconds += booked;
    }
    projects
}

/// The calendar period, in UTC, that holds `moment`.
pub fn period_at(period: QuotaPeriod, moment: Timestamp) -> Window {
    let day = TimeZone::UTC.to_datetime(moment).date();
    let (first, length) = match period {
        QuotaPeriod::Day => (day, Span::new().days(1)),
        QuotaPeriod::Week => (
            day.saturating_sub(Span::new().days(day.weekday().to_monday_zero_offset())),
            Span::new().weeks(1),
        ),
        QuotaPeriod::Month => (day.first_of_month(), Span::new().months(1)),
        QuotaPeriod::Year => (day.first_of_year(), Span::new().years(1)),
    };
    let midnight = |day: Date, otherwise| TimeZone::UTC.to_timestamp(day.into()).unwrap_or(otherwise);
    Window {
        start: midnight(first, Timestamp::MIN),
        end: midnight(first.saturating_add(length), Timestamp::MAX),
    }
}

pub fn periods_within(period: QuotaPeriod, window: Window) -> impl Iterator<Item = Window> {
    let next = move |last: &Window| (last.end < window.end).then(|| period_at(period, last.end));
    std::iter::successors(Some(period_at(period, window.start)), next)
}

pub fn hours(node_seconds: u64) -> f64 {
    (node_seconds as f64 / 36.0).round() / 100.0
}
