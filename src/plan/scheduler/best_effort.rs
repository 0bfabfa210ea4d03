//! Bookings that use idle nodes, and end in time for whoever is granted them next.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{
    Case, Change, Scheduler,
    demand::Demand,
    search::{Fit, Request},
};
use crate::{
    api::{Key, Session},
    model::{Fault, Period, Window},
    plan::{calendar::Layer, wish::Length, world::project_of},
};

/// A gap is not worth taking unless it is this many changeovers long.
const WORTHWHILE: u64 = 3;

impl Scheduler<'_> {
    /// Gives each best-effort Session, earliest first, the longest window that the firm ones leave.
    pub(super) fn take_in_best_effort(&mut self, cases: &[&Case]) {
        let (mut asked_ends, mut superseded) = (HashMap::new(), HashSet::new());
        for case in cases {
            superseded.extend(case.superseded().map(|(old, _)| Key::of(&old.metadata)));
            let end = case.end_from(self.start_of(case));
            asked_ends.extend(case.live.iter().map(|session| (Key::of(&session.metadata), end)));
        }
        let mut sessions: Vec<_> =
            self.world.live_sessions().filter(|session| session.spec.is_best_effort()).collect();
        sessions.retain(|session| !superseded.contains(&Key::of(&session.metadata)));
        sessions.sort_by_key(|session| session.spec.start);
        // Each first keeps what it can of its window, so that none grows into another.
        let mut kept = Vec::new();
        for session in sessions.into_iter().filter(|_| self.world.clock_fault.is_none()) {
            let session = self.current(session).clone();
            let asked = asked_ends.get(&Key::of(&session.metadata)).copied().unwrap_or(session.spec.end);
            if session.spec.is_best_effort() {
                let end = asked.min(session.spec.end);
                kept.extend(
                    self.stretch(session, end)
                        .filter(|session| session.spec.end < asked)
                        .map(|session| (session, asked)),
                );
            }
        }
        for (session, asked) in kept {
            let longest =
                self.accounts.longest_booking(session.metadata.namespace.as_deref().unwrap_or_default());
            let end = longest
                .map_or(asked, |longest| longest.after(session.spec.start).max(session.spec.end).min(asked));
            self.lift(&session);
            self.stretch(session, end);
        }
    }

    /// Books the Session up to `end`, or as far as it fits. Nothing, if it has to go.
    fn stretch(&mut self, mut session: Session, end: Timestamp) -> Option<Session> {
        let project = project_of(&session).ok()?;
        let demands =
            [Demand::exactly(self.floor, self.floor.named(session.spec.present().map(|seat| seat.node)))];
        let request =
            Request { is_held: true, ..Request::new(self.floor, &project, &demands, Layer::Guarded) };
        let rest = Window { end, ..session.spec.window() }.from(self.now);
        let end = if rest.is_empty() || self.is_in_the_way_early(&session) {
            rest.start
        } else {
            self.longest_fit(&request, rest)
        };
        if end > rest.start {
            session.spec.end = end;
            self.book(&session);
            self.edit(session.clone());
            return Some(session);
        }
        if self.now < session.spec.start {
            self.record(Change::Cancel(session));
        } else {
            self.end(&session, self.now);
        }
        None
    }

    /// Whether it has claimed a node ahead of its start that a firm booking has until then.
    fn is_in_the_way_early(&self, session: &Session) -> bool {
        let lead = Window { start: self.now, end: session.spec.start };
        if lead.is_empty() || !self.is_under_way(session) {
            return false;
        }
        let id = session.id();
        let claimed = self.world.records_of(session).filter(|(_, record)| record.is_held_by(id));
        !self.floor.named(claimed.map(|(node, _)| node)).is_disjoint(&self.calendar.taken(Layer::Held, lead))
    }

    pub(super) fn fit_best_effort(
        &self,
        case: &Case,
        request: &Request,
        wanted: Window,
    ) -> Result<Fit, Fault> {
        let shortest =
            Period::from_secs(WORTHWHILE * request.changeover().seconds().max(1)).min(wanted.length());
        let gap = self
            .earliest(request, wanted.start, Length::For(shortest))
            .map_err(|obstacle| self.refusal(request, wanted, obstacle))?;
        let mut window = Window { start: gap.window.start, end: case.end_from(gap.window.start) };
        if let Some(longest) = self.accounts.longest_booking(request.project.as_str()) {
            window.end = window.end.min(longest.after(window.start));
        }
        window.end = self.longest_fit(request, Window { end: window.end.max(window.start), ..window });
        let placement = match gap.outwaited.is_none() && !window.is_empty() {
            true => self.attempt(request, window),
            false => self.attempt(request, wanted).inspect(|_| window = wanted),
        };
        let placement = placement.map_err(|obstacle| self.refusal(request, wanted, obstacle))?;
        Ok(Fit { window, placement, outwaited: None })
    }
}
