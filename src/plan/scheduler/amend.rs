//! Makes a grant follow the edits of its Reservation. A refused edit changes nothing.

use jiff::Timestamp;

use super::{
    Case, Scheduler,
    search::{Fit, Request},
};
use crate::{
    api::{Grant, Session},
    model::{Fault, Name, Period, Reason, Window},
    plan::{calendar::Layer, wish::Part},
};

pub(super) fn group_of(session: &Session) -> Option<(&Option<Name>, u32)> {
    session.spec.grant.as_ref().map(|grant| (&grant.group, grant.revision))
}

pub(super) fn edit_refused(fault: Fault) -> Fault {
    Fault::new(Reason::EditRefused, format!("the grant stands as it was: {fault}"))
}

impl<'c> Case<'c> {
    pub(super) fn session_of(&self, part: &Part) -> Option<&'c Session> {
        let own = self
            .live
            .iter()
            .copied()
            .filter(|session| group_of(session).is_some_and(|(group, _)| group.as_ref() == part.group));
        own.max_by_key(|session| group_of(session))
    }

    /// Each Session that a change of image has replaced, with its successor.
    pub(super) fn superseded(&self) -> impl Iterator<Item = (&'c Session, &'c Session)> {
        let group = |session| group_of(session).map(|(group, _)| group);
        self.wish.parts.iter().filter_map(|part| self.session_of(part)).flat_map(move |next| {
            let earlier =
                self.live.iter().filter(move |old| group(old) == group(next) && !std::ptr::eq(**old, next));
            earlier.map(move |&old| (old, next))
        })
    }

    /// When the occurrence should end, now that it has `start`.
    pub(super) fn end_from(&self, start: Timestamp) -> Timestamp {
        self.turn.timing.length.from(self.turn.timing.start.unwrap_or(start)).end
    }

    pub(super) fn is_met_by(&self, part: &Part, grant: &Grant) -> bool {
        grant.request == part.request
            && grant.image == *self.image_of(part)
            && grant.best_effort == self.wish.spec.best_effort
    }
}

impl Scheduler<'_> {
    pub(super) fn amend(&mut self, case: &Case) -> Result<(), Fault> {
        for (old, next) in case.superseded() {
            self.end(old, next.spec.start.min(self.now));
        }
        let is_under_way = case.live.iter().any(|session| self.is_under_way(session));
        let outcome = if !self.is_edited(case, is_under_way) {
            if !is_under_way {
                self.pull_forward(case);
            }
            Ok(())
        } else if is_under_way {
            self.decide_afresh(case, Self::adjust)
        } else {
            self.decide_afresh(case, Self::move_whole)
        };
        for part in &case.wish.parts {
            if let Some(session) = case.session_of(part) {
                self.repair(case, part, session);
            }
        }
        let resumed = self.resume(case);
        outcome.map_err(edit_refused).and(resumed)
    }

    /// The start of the occurrence's first Session, which a change of image does not move.
    pub(super) fn start_of(&self, case: &Case) -> Timestamp {
        let is_follow_on = |session: &&Session| group_of(session).is_some_and(|(_, revision)| revision > 0);
        let mut sessions = case.live.clone();
        if case.wish.parts.len() > 1 || sessions.iter().any(is_follow_on) {
            sessions = self.own(&case.wish.key);
            sessions.retain(|session| super::occurrence_of(session) == Some(case.turn.occurrence));
        }
        sessions.iter().map(|session| session.spec.start).min().unwrap_or(self.now)
    }

    fn is_edited(&self, case: &Case, is_under_way: bool) -> bool {
        let start = self.start_of(case);
        let has_moved =
            case.turn.timing.start.is_some_and(|asked| asked > start || asked < start && !is_under_way);
        let is_met = |part: &Part| {
            case.session_of(part).is_some_and(|session| {
                let has_its_end = session.spec.end == case.end_from(start) || case.wish.spec.best_effort;
                has_its_end && session.spec.grant.as_ref().is_some_and(|grant| case.is_met_by(part, grant))
            })
        };
        has_moved || !case.wish.parts.iter().all(is_met) || !self.dropped(case).is_empty()
    }

    /// The Sessions of groups that the Reservation no longer has.
    fn dropped<'c>(&self, case: &Case<'c>) -> Vec<&'c Session> {
        let is_wanted = |session: &Session| {
            group_of(session)
                .is_some_and(|(group, _)| case.wish.parts.iter().any(|part| part.group == group.as_ref()))
        };
        case.live.iter().copied().filter(|session| !is_wanted(session)).collect()
    }

    /// Runs `decide` on a calendar without the occurrence. It books what it decides, also if it then fails.
    fn decide_afresh(
        &mut self,
        case: &Case,
        decide: impl FnOnce(&mut Self, &Case, &mut Vec<Session>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        // Best-effort Sessions join the calendar only after all firm requests are served.
        let is_booked = |session: &&Session| !session.spec.is_best_effort() || case.wish.spec.best_effort;
        let old: Vec<_> = case.live.iter().copied().filter(is_booked).collect();
        self.replace(&old, |scheduler, new| decide(scheduler, case, new))?;
        self.dropped(case).into_iter().for_each(|session| self.end(session, self.now));
        Ok(())
    }

    /// Runs `decide` on a calendar without `stored`, and carries out what it has booked unless it fails.
    pub(super) fn replace(
        &mut self,
        stored: &[&Session],
        decide: impl FnOnce(&mut Self, &mut Vec<Session>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let old: Vec<_> = stored.iter().map(|session| self.current(session).clone()).collect();
        old.iter().for_each(|session| self.lift(session));
        let mut new = Vec::new();
        let outcome = decide(self, &mut new);
        if outcome.is_err() {
            new.iter().for_each(|session| self.lift(session));
            old.iter().for_each(|session| self.book(session));
            return outcome;
        }
        // What the edit frees stays taken until it is carried out.
        for session in stored.iter().filter(|session| !session.spec.is_best_effort()) {
            self.calendar.book(self.world, session);
        }
        new.into_iter().for_each(|session| self.edit(session));
        Ok(())
    }

    /// Places an occurrence that is not under way as if it were new, but no later than it was.
    fn move_whole(&mut self, case: &Case, new: &mut Vec<Session>) -> Result<(), Fault> {
        let demands = self.demands(case)?;
        let fit = self.fit(case, &demands)?;
        if case.turn.timing.start.is_none()
            && fit.window.start > self.start_of(case)
            && !case.wish.spec.best_effort
        {
            let message =
                format!("the edit would fit from {}: give that as start to move it", fit.window.start);
            return Err(Fault::new(Reason::NodesBusy, message));
        }
        *new = self.sessions_for(case, fit)?;
        new.iter().for_each(|session| self.book(session));
        Ok(())
    }

    /// A booking for as soon as possible starts at once if its nodes have come free.
    fn pull_forward(&mut self, case: &Case) {
        let Some(prepare_at) = case.live.iter().map(|session| self.world.prepare_at(session)).min() else {
            return;
        };
        if case.turn.timing.start.is_some() || case.wish.spec.best_effort {
            return;
        }
        // Most are ruled out without lifting them.
        let least = |part: &Part| {
            part.nodes
                .min_count
                .map(|least| least as usize)
                .or(case.session_of(part).map(|session| session.spec.nodes.len()))
        };
        let least: usize = case.wish.parts.iter().filter_map(least).sum();
        let notice = self
            .floor
            .notice(&self.floor.named(case.live.iter().flat_map(|session| session.spec.nodes.first())));
        let window = case.turn.timing.length.from(notice.after(self.now));
        let before = Window { end: window.end.min(prepare_at), ..window };
        let first_moment = Window { end: Period::from_secs(1).after(before.start).min(before.end), ..before };
        let is_free = |window| {
            self.floor.usable.difference_count(&self.calendar.taken(Layer::Guarded, window)) >= least
        };
        if before.is_empty() || !is_free(first_moment) || !is_free(before) {
            return;
        }
        let Ok(demands) = self.demands(case) else { return };
        if self
            .attempt(&Request::new(self.floor, &case.wish.project, &demands, Layer::Guarded), before)
            .is_err()
        {
            return;
        }
        let _stays_if_refused = self.decide_afresh(case, |scheduler, case, new| {
            let request = Request::new(scheduler.floor, &case.wish.project, &demands, Layer::Guarded);
            let placement =
                scheduler.attempt(&request, window).map_err(|_| Fault::new(Reason::NodesBusy, ""))?;
            scheduler.accounts.check_length(case.wish.project.as_str(), window.length())?;
            *new = scheduler.sessions_for(case, Fit { window, placement, outwaited: None })?;
            new.iter().for_each(|session| scheduler.book(session));
            Ok(())
        });
    }
}
