//! Moves a repeat to another schedule or time zone, as one edit: the old grants go only if all new ones fit.

use kube::ResourceExt;

use super::{Case, Scheduler, occurrence_of};
use crate::{
    api::Session,
    model::Fault,
    plan::wish::{Wish, is_on_schedule},
};

impl Scheduler<'_> {
    /// Whether a Session that has no turn lost it to another schedule, and was not given up.
    pub(super) fn is_rescheduled(&self, wish: &Wish, session: &Session) -> bool {
        let (Some(repeat), Some(occurrence)) = (&wish.spec.repeat, occurrence_of(session)) else {
            return false;
        };
        let reservation = self.world.reservations.get(&wish.key);
        let is_overridden =
            reservation.is_some_and(|own| own.annotations().contains_key(&occurrence.annotation()));
        let is_soft = wish.spec.best_effort || session.spec.is_best_effort();
        !(repeat.suspend || wish.spec.release || is_overridden || is_soft)
            && occurrence.start().is_some_and(|start| !is_on_schedule(wish.spec, start))
    }

    pub(super) fn reschedule(&mut self, old: &[&Session], fresh: &[Case]) -> Result<(), Fault> {
        let now = self.now;
        let mut to_come = fresh.iter().filter(|case| case.turn.timing.start.is_some_and(|start| start > now));
        self.replace(old, |scheduler, new| {
            to_come.try_for_each(|case| {
                new.extend(scheduler.book_new(case)?);
                Ok(())
            })
        })?;
        old.iter().for_each(|session| self.end(session, now));
        Ok(())
    }
}
