//! Gives a Session spares for the nodes that it cannot have. One that has started its image is never swapped.

use super::{Case, Scheduler, demand::check, search::Request};
use crate::{
    api::{Key, Seat, Session},
    model::{Rank, Reason},
    plan::{calendar::Layer, wish::Part},
};

impl Scheduler<'_> {
    pub(super) fn repair(&mut self, case: &Case, part: &Part, stored: &Session) {
        let session = self.current(stored);
        let is_plain = |seat: Seat| {
            self.floor.number(seat.node).is_some_and(|number| self.floor.usable.contains(number))
        };
        let is_settled = !self.is_under_way(session)
            && self.calendar.maintenance.is_empty()
            && session.spec.present().all(is_plain);
        if is_settled
            || session.spec.end <= self.now
            || session.spec.is_best_effort() != case.wish.spec.best_effort
        {
            return;
        }
        let Ok(image) = self.world.session_image(session) else { return };
        let in_maintenance = self.calendar.in_maintenance(session.spec.window().from(self.now));
        let id = session.id();
        let is_lost = |seat: &Seat| {
            let number = self.floor.number(seat.node);
            let is_unfit = number.is_none_or(|number| match check(&self.floor.slots[number], &image) {
                Ok(()) => in_maintenance.contains(number),
                Err(fault) => fault.reason != Reason::Paused,
            });
            let record = || self.world.records.get(&Key::global(seat.node));
            is_unfit && !record().is_some_and(|record| record.spec.is_held_by(id) && record.spec.has_booted())
                // A node that was removed or adopted afresh has lost the record that would tell.
                && (session.booted().is_none() || record().is_some_and(|record| record.spec.adopted_at < seat.window.start))
        };
        let lost: Vec<Rank> = session.spec.present().filter(is_lost).map(|seat| seat.rank).collect();
        if lost.is_empty() {
            return;
        }
        let mut session = session.clone();
        let Ok(demand) = self.pools.demand(self.floor, part.nodes, &image) else { return };
        let own = self.floor.named(&session.spec.nodes);
        let mut demands = [demand.further(self.floor, &own, 1, lost.len())];
        demands[0].whole_partitions = false;
        // A spare is in no way a further node, so the quota has no say.
        let request = Request {
            is_charged: false,
            ..Request::new(self.floor, &case.wish.project, &demands, Layer::Held)
        };
        let notice = self.floor.notice(&request.eligible).after(self.now);
        let window = session.spec.window().from(notice);
        let Some(spares) = self.attempt(&request, window).ok().filter(|_| !window.is_empty()) else { return };
        self.accounts.lift(&session);
        for (&rank, spare) in lost.iter().zip(spares.concat()) {
            session.spec.nodes[rank.0 as usize] = self.floor.slots[spare].name.clone();
            let needs_notice = notice > self.now && notice > self.world.prepare_at(&session);
            if session.spec.seat(rank).is_some_and(|seat| window.start > seat.window.start) {
                session.spec.partial_mut(rank).from = Some(window.start);
            } else if needs_notice {
                session.spec.prepare_at = Some(notice);
            }
        }
        self.book(&session);
        self.edit(session);
    }
}
