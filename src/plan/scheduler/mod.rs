//! Decides which Sessions should exist.
//!
//! Any part of a plan may be carried out without the rest: what one change frees is given to nobody
//! until the next plan sees it free.

mod adjust;
mod amend;
mod best_effort;
mod demand;
mod grant;
mod placement;
mod refusal;
mod repair;
mod reschedule;
mod resume;
mod search;
mod warmth;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use kube::ResourceExt;

use self::{demand::Pools, search::Frontiers, warmth::Warmth};
use super::{
    World,
    accounts::{Accounts, barred},
    calendar::Calendar,
    floor::Floor,
    wish::{Turn, Wish},
};
use crate::{
    api::{ENDED_ANNOTATION, Key, Occurrence, Reservation, Session},
    model::{Fault, Period, Reason},
};

#[derive(Clone, Debug)]
pub enum Change {
    Create(Session),
    Edit(Session),
    Cancel(Session),
}

impl Change {
    pub fn session(&self) -> &Session {
        let (Self::Create(session) | Self::Edit(session) | Self::Cancel(session)) = self;
        session
    }
}

/// What a Reservation's Sessions do not tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// The UID and generation of the Reservation that was answered.
    pub version: Option<(Option<String>, Option<i64>)>,
    pub refusals: BTreeMap<Occurrence, Fault>,
    /// Whether its owner has released it, or skipped an occurrence.
    pub is_given_up: bool,
    /// Whether the plan changes one of its Sessions.
    pub is_pending: bool,
}

impl Answer {
    pub fn version_of(reservation: &Reservation) -> (Option<String>, Option<i64>) {
        (reservation.uid(), reservation.metadata.generation)
    }
}

#[derive(Default)]
pub struct Plan {
    /// Most urgent first.
    pub changes: Vec<Change>,
    pub answers: BTreeMap<Key, Answer>,
    /// When the plan changes although no Session starts or ends.
    pub next_moment: Option<Timestamp>,
}

pub fn schedule(world: &World, floor: &Floor) -> Plan {
    let mut scheduler = Scheduler::new(world, floor);
    scheduler.serve(world.reservations.values().map(|reservation| &**reservation));
    scheduler.finish()
}

pub struct Scheduler<'a> {
    world: &'a World,
    floor: &'a Floor<'a>,
    now: Timestamp,
    calendar: Calendar<'a>,
    /// The Sessions that give way, until they join `calendar`.
    best_effort: Calendar<'a>,
    accounts: Accounts<'a>,
    barred: HashMap<&'a str, Fault>,
    /// By Reservation.
    sessions: HashMap<Key, Vec<&'a Session>>,
    warmth: Warmth,
    pools: Pools,
    frontiers: Frontiers,
    /// Each Session as this plan leaves it, if it changes.
    changed: HashMap<Key, usize>,
    plan: Plan,
}

/// One occurrence, with the Sessions that it has and that are not over.
struct Case<'c> {
    wish: &'c Wish<'c>,
    turn: &'c Turn,
    live: Vec<&'c Session>,
}

impl<'a> Scheduler<'a> {
    pub fn new(world: &'a World, floor: &'a Floor<'a>) -> Self {
        let whole_seconds = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor);
        let (mut best_effort, mut warmth) = (Calendar::empty(floor), Warmth::of(floor));
        for session in world.live_sessions() {
            warmth.note(floor, session);
            if session.spec.is_best_effort() {
                best_effort.book(world, session);
            }
        }
        Self {
            world,
            floor,
            now: world.now.round(whole_seconds).unwrap_or(world.now),
            calendar: Calendar::of(world, floor),
            best_effort,
            accounts: Accounts::of(world),
            barred: barred(world),
            sessions: world.sessions_by_reservation(),
            warmth,
            pools: Pools::default(),
            frontiers: Frontiers::default(),
            changed: HashMap::new(),
            plan: Plan::default(),
        }
    }

    /// Grants come before requests, and requests go by priority and then by age.
    pub fn serve(&mut self, reservations: impl Iterator<Item = &'a Reservation>) {
        let mut queue: Vec<_> =
            reservations.filter(|reservation| reservation.outside_scheduler().is_none()).collect();
        queue.sort_by_cached_key(|reservation| {
            let (spec, project) =
                (&reservation.spec, reservation.metadata.namespace.as_deref().unwrap_or_default());
            let is_flexible = spec.start.is_none() && spec.repeat.is_none();
            (
                Reverse(self.accounts.priority(project, spec.priority)),
                reservation.creation_timestamp(),
                is_flexible,
            )
        });
        let wishes: Vec<_> = queue.into_iter().filter_map(|reservation| self.read(reservation)).collect();
        let cases: Vec<_> = wishes.iter().flat_map(|wish| self.cases(wish)).collect();
        let (soft, firm): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.wish.spec.best_effort);
        self.serve_in_turn(&firm);
        self.take_in_best_effort(&soft);
        self.serve_in_turn(&soft);
    }

    fn serve_in_turn(&mut self, cases: &[&Case]) {
        let (new, granted): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(|case| case.live.is_empty());
        for case in granted.into_iter().chain(new) {
            let outcome = if case.live.is_empty() { self.grant(case) } else { self.amend(case) };
            if let Err(fault) = outcome {
                self.answer(&case.wish.key).refusals.insert(case.turn.occurrence, fault);
            }
        }
    }

    pub fn finish(mut self) -> Plan {
        if self.world.clock_fault.is_none() {
            self.foretell();
        }
        // A later step may have undone an earlier one.
        let is_stored = |edited: &Session| {
            self.world
                .sessions
                .get(&Key::of(&edited.metadata))
                .is_some_and(|stored| stored.spec == edited.spec)
        };
        self.plan.changes.retain(|change| !matches!(change, Change::Edit(edited) if is_stored(edited)));
        for key in self.plan.changes.iter().filter_map(|change| change.session().reservation()) {
            self.plan.answers.entry(key).or_default().is_pending = true;
        }
        self.plan
    }

    fn answer(&mut self, key: &Key) -> &mut Answer {
        self.plan.answers.entry(key.clone()).or_default()
    }

    /// The Sessions that this scheduler made for a Reservation.
    fn own(&self, key: &Key) -> Vec<&'a Session> {
        self.sessions
            .get(key)
            .into_iter()
            .flatten()
            .copied()
            .filter(|session| session.spec.grant.is_some())
            .collect()
    }

    /// Passes on what holds even if the rest of the Reservation is invalid, and returns the rest.
    fn read(&mut self, reservation: &'a Reservation) -> Option<Wish<'a>> {
        let key = Key::of(&reservation.metadata);
        let own = self.own(&key);
        self.answer(&key).version = Some(Answer::version_of(reservation));
        for session in &own {
            self.pass_on_saving(reservation, session);
        }
        if reservation.metadata.deletion_timestamp.is_some() {
            return None;
        }
        let begun: Vec<_> = own
            .iter()
            .filter(|session| self.is_under_way(session))
            .filter_map(|session| occurrence_of(session))
            .collect();
        let ran: Vec<_> = own
            .iter()
            .filter(|session| self.world.prepare_at(session) <= self.world.now)
            .filter_map(|session| occurrence_of(session))
            .collect();
        let wish =
            self.world.clock_fault.clone().map_or_else(|| Wish::of(reservation, self.now, &begun, &ran), Err);
        let wish = wish.map_err(|fault| self.answer(&key).refusals.insert(Occurrence::Once, fault)).ok()?;
        self.plan.next_moment = self.plan.next_moment.into_iter().chain(wish.next_turn_at).min();
        Some(wish)
    }

    /// Ends what is no longer wanted, and returns the occurrences that are.
    fn cases<'c>(&mut self, wish: &'c Wish<'c>) -> Vec<Case<'c>>
    where
        'a: 'c,
    {
        let mut by_occurrence = BTreeMap::<_, Vec<_>>::new();
        for session in self.own(&wish.key) {
            by_occurrence.entry(occurrence_of(session)).or_default().push(session);
        }
        let started = self.world.reservations.get(&wish.key).and_then(|reservation| reservation.started());
        let mut cases = Vec::new();
        for turn in wish.turns.iter().filter(|turn| !turn.is_given_up) {
            let sessions = by_occurrence.remove(&Some(turn.occurrence)).unwrap_or_default();
            let (over, live): (Vec<&Session>, Vec<_>) =
                sessions.into_iter().partition(|session| session.is_over(self.world.now));
            let has_started =
                started.filter(|&started| turn.occurrence.start().is_none_or(|start| start <= started));
            match has_started {
                _ if !live.is_empty() => cases.push(Case { wish, turn, live }),
                _ if !over.is_empty() => {}
                None => cases.push(Case { wish, turn, live }),
                Some(start)
                    if self.now < turn.timing.length.from(start).end
                        && turn.occurrence == Occurrence::Once =>
                {
                    let message =
                        "its Session is gone: restore that, or delete this Reservation and book again";
                    self.answer(&wish.key)
                        .refusals
                        .insert(turn.occurrence, Fault::new(Reason::SessionMissing, message));
                }
                Some(_) => {}
            }
        }
        self.answer(&wish.key).is_given_up = wish.turns.iter().any(|turn| turn.is_given_up);
        let unwanted =
            by_occurrence.into_values().flatten().filter(|session| !session.is_over(self.world.now));
        let (moved, dropped): (Vec<_>, Vec<_>) =
            unwanted.partition(|session| self.is_rescheduled(wish, session));
        dropped.into_iter().for_each(|session| self.end(session, self.now));
        if !moved.is_empty() {
            let fresh: Vec<_> = cases.extract_if(.., |case| case.live.is_empty()).collect();
            if let Err(fault) = self.reschedule(&moved, &fresh) {
                self.answer(&wish.key).refusals.insert(Occurrence::Once, amend::edit_refused(fault));
            }
        }
        cases
    }

    /// Whether its nodes may have been claimed. From then on its start and its ranks are fixed.
    fn is_under_way(&self, session: &Session) -> bool {
        !session.is_over(self.world.now) && self.world.prepare_at(session) <= self.world.now
    }

    fn end(&mut self, session: &Session, at: Timestamp) {
        let mut ended = self.current(session).clone();
        if at < session.spec.start {
            return self.record(Change::Cancel(ended));
        }
        // A window lasts at least a second, and in that second its nodes may be someone else's.
        if at == session.spec.start {
            ended.annotations_mut().insert(ENDED_ANNOTATION.to_owned(), at.to_string());
        }
        ended.spec.end = at.max(Period::from_secs(1).after(session.spec.start)).min(session.spec.end);
        self.edit(ended);
    }

    /// The Session with this plan's changes.
    fn current<'s>(&'s self, session: &'s Session) -> &'s Session {
        if self.changed.is_empty() {
            return session;
        }
        self.changed
            .get(&Key::of(&session.metadata))
            .map_or(session, |&place| self.plan.changes[place].session())
    }

    fn edit(&mut self, edited: Session) {
        match self.world.sessions.get(&Key::of(&edited.metadata)) {
            Some(stored) if self.current(stored).spec == edited.spec => {}
            Some(_) => self.record(Change::Edit(edited)),
            None => self.record(Change::Create(edited)),
        }
    }

    fn record(&mut self, change: Change) {
        let changes = &mut self.plan.changes;
        match *self.changed.entry(Key::of(&change.session().metadata)).or_insert(changes.len()) {
            place if place == changes.len() => changes.push(change),
            place if matches!(changes[place], Change::Cancel(_)) => {}
            place => changes[place] = change,
        }
    }

    fn book(&mut self, session: &Session) {
        self.calendar.book(self.world, session);
        self.accounts.book(session);
        self.warmth.note(self.floor, session);
    }

    fn lift(&mut self, session: &Session) {
        self.calendar.lift(session);
        self.accounts.lift(session);
    }
}

fn occurrence_of(session: &Session) -> Option<Occurrence> {
    session.spec.grant.as_ref().map(|grant| grant.occurrence())
}

#[cfg(test)]
mod tests;
