//! Extends, shortens, grows and shrinks an occurrence that is under way, or gives it another image.

use super::{
    Case, Scheduler,
    amend::group_of,
    demand::{self, Demand, check_possible},
    search::{Obstacle, Request},
};
use crate::{
    api::Session,
    model::{Fault, Rank, Reason, Window},
    plan::{calendar::Layer, wish::Part},
};

impl Scheduler<'_> {
    /// Changes an occurrence that is under way. Ranks stay where they are.
    pub(super) fn adjust(&mut self, case: &Case, new: &mut Vec<Session>) -> Result<(), Fault> {
        let start = self.start_of(case);
        let was_asked = |asked| {
            case.live.iter().flat_map(|session| &session.spec.grant).any(|grant| grant.start == Some(asked))
        };
        if case.turn.timing.start.is_some_and(|asked| asked > start || asked < start && !was_asked(asked)) {
            return Err(Fault::new(Reason::InvalidSpec, "it has begun, so its start cannot move"));
        }
        if case.live.iter().any(|session| session.spec.is_best_effort() != case.wish.spec.best_effort) {
            return Err(Fault::new(Reason::InvalidSpec, "it has begun, so bestEffort cannot change"));
        }
        let granted_end =
            case.live.iter().map(|session| self.current(session).spec.end).max().unwrap_or(start);
        let end = if case.wish.spec.best_effort { granted_end } else { case.end_from(start) };
        let rest = Window { start, end }.from(self.now);
        if rest.is_empty() {
            case.live.iter().for_each(|session| self.end(session, self.now));
            return Ok(());
        }
        if end > granted_end {
            self.check_not_barred(case)?;
            self.accounts.check_length(case.wish.project.as_str(), Window { start, end }.length())?;
        }
        let (mut growth, mut left_behind) = (Vec::new(), Vec::new());
        for part in &case.wish.parts {
            if let Some(old) = case.session_of(part).filter(|old| self.is_left_behind(case, old)) {
                left_behind.push((part, old));
                continue;
            }
            let demand = self.demand_for_edit(case, part)?;
            if let Some(old) = case.session_of(part) {
                let session = self.shrunk_and_extended(case, part, old, demand.as_ref(), rest)?;
                self.book(&session);
                new.push(session);
            }
            growth.extend(demand.map(|demand| (part, demand)));
        }
        for (part, old) in left_behind {
            let demands = [self.pools.demand(self.floor, part.nodes, &self.image(case, part)?)?];
            let request = Request::new(self.floor, &case.wish.project, &demands, Layer::Held);
            let nodes =
                self.attempt(&request, rest).map_err(|obstacle| self.cause(&request, rest, obstacle))?;
            let session = Session {
                metadata: old.metadata.clone(),
                ..self.new_session(case, part, rest, &nodes.concat(), 0)?
            };
            self.book(&session);
            new.push(session);
        }
        growth.iter().try_for_each(|(part, demand)| self.grow(case, part, demand, rest, new))
    }

    /// Whether the other groups were pulled forward, and the operator stopped before this one was.
    fn is_left_behind(&self, case: &Case, session: &Session) -> bool {
        case.turn.timing.start.is_none()
            && !case.wish.spec.best_effort
            && !self.is_under_way(session)
            && session.spec.end == case.end_from(session.spec.start)
    }

    /// Nothing, if the group's nodes and image are as they were.
    fn demand_for_edit(&mut self, case: &Case, part: &Part) -> Result<Option<Demand>, Fault> {
        let old = case.session_of(part);
        let grant = old.and_then(|session| session.spec.grant.as_ref());
        let image = match old {
            _ if grant.is_some_and(|grant| case.is_met_by(part, grant)) => return Ok(None),
            Some(old) if grant.is_some_and(|grant| grant.image == *case.image_of(part)) => {
                self.world.session_image(old)?
            }
            _ => self.image(case, part)?,
        };
        let demand = self.pools.demand(self.floor, part.nodes, &image)?;
        let held = old.map_or(0, |old| old.spec.present().count());
        if demand.least > held {
            check_possible(self.floor, part.nodes, &image, &demand)?;
        }
        Ok(Some(demand))
    }

    fn shrunk_and_extended(
        &self,
        case: &Case,
        part: &Part,
        old: &Session,
        demand: Option<&Demand>,
        rest: Window,
    ) -> Result<Session, Fault> {
        let mut session = self.current(old).clone();
        let present: Vec<_> =
            old.spec.present().map(|seat| (seat.rank, self.floor.number(seat.node))).collect();
        let mut kept = present.clone();
        if let Some(demand) = demand {
            kept.retain(|(_, number)| number.is_some_and(|number| demand.pool.asked.contains(number)));
            kept.truncate(if demand.whole_partitions {
                self.whole_prefix(&kept, demand.most)
            } else {
                demand.most
            });
        }
        let numbers: Vec<_> = kept.iter().filter_map(|&(_, number)| number).collect();
        if rest.end > old.spec.end {
            let demands = [Demand::exactly(self.floor, self.floor.set(numbers.iter().copied()))];
            let request = Request {
                is_held: true,
                ..Request::new(self.floor, &case.wish.project, &demands, Layer::Held)
            };
            self.attempt(&request, rest).map_err(|obstacle| {
                let longest = self.longest_fit(&request, rest).max(old.spec.end);
                let mut fault = self.cause(&request, rest, obstacle);
                fault.message += &format!("; the latest end that fits is {longest}");
                fault
            })?;
        }
        if old
            .spec
            .grant
            .as_ref()
            .is_some_and(|grant| grant.image != *case.image_of(part) && !grant.awaits_save)
        {
            // The old Session ends, with its save, once this one exists.
            self.check_not_barred(case)?;
            let image = self.image(case, part)?;
            numbers.iter().try_for_each(|&number| demand::check(&self.floor.slots[number], &image))?;
            let revision = group_of(old).map_or(0, |(_, revision)| revision) + 1;
            let mut next = self.new_session(case, part, rest, &numbers, revision)?;
            // A node that has not joined yet may still be someone else's.
            let seats = kept
                .iter()
                .filter(|(_, number)| number.is_some())
                .filter_map(|&(rank, _)| old.spec.seat(rank));
            for (rank, seat) in (0..).map(Rank).zip(seats).filter(|(_, seat)| seat.window.start > rest.start)
            {
                next.spec.partial_mut(rank).from = Some(seat.window.start);
            }
            self.check_name_is_free(&next)?;
            return Ok(next);
        }
        for (rank, _) in present.iter().filter(|seat| !kept.contains(seat)) {
            session.spec.partial_mut(*rank).until = Some(self.now);
        }
        session.spec.end = rest.end;
        if let Some(grant) = &mut session.spec.grant {
            grant.request = part.request;
            if grant.image != *case.image_of(part) {
                (grant.image, grant.awaits_save) =
                    (case.image_of(part).clone(), grant.awaits_save && case.turn.image.is_none());
                grant.series = case.wish.series(part);
                (session.spec.image, session.spec.image_digest) =
                    (grant.image.clone(), Some(self.image(case, part)?.stored.digest));
            }
        }
        Ok(session)
    }

    /// How many of `seats` make whole partitions with at least `count` nodes.
    fn whole_prefix(&self, seats: &[(Rank, Option<usize>)], count: usize) -> usize {
        let partition = |n: usize| {
            seats
                .get(n)?
                .1
                .map(|number| &self.floor.slots[number].machine.spec)
                .map(|spec| (&spec.cluster, &spec.partition))
        };
        (count..seats.len()).find(|&n| partition(n) != partition(n - 1)).unwrap_or(seats.len())
    }

    /// Adds the nodes that the group still lacks, as new ranks.
    fn grow(
        &mut self,
        case: &Case,
        part: &Part,
        demand: &Demand,
        rest: Window,
        new: &mut Vec<Session>,
    ) -> Result<(), Fault> {
        let place = new
            .iter()
            .position(|session| group_of(session).is_some_and(|(group, _)| group.as_ref() == part.group));
        let held = self
            .floor
            .named(place.into_iter().flat_map(|place| new[place].spec.present()).map(|seat| seat.node));
        let count = held.count_ones(..);
        if count >= demand.most {
            return Ok(());
        }
        let demands = [demand.further(
            self.floor,
            &held,
            demand.least.saturating_sub(count).max(1),
            demand.most - count,
        )];
        let request = Request::new(self.floor, &case.wish.project, &demands, Layer::Held);
        let window = rest.from(self.floor.notice(&request.eligible).after(self.now));
        let found = self.check_not_barred(case).and_then(|()| match window.is_empty() {
            true => Err(self.cause(&request, rest, Obstacle::Notice)),
            false => {
                self.attempt(&request, window).map_err(|obstacle| self.refusal(&request, window, obstacle))
            }
        });
        let numbers = match found {
            Err(_) if count >= demand.least => return Ok(()),
            found => found?.concat(),
        };
        let Some(session) = place.map(|place| &mut new[place]) else {
            let session = self.new_session(case, part, window, &numbers, 0)?;
            self.check_name_is_free(&session)?;
            self.book(&session);
            new.push(session);
            return Ok(());
        };
        self.lift(session);
        for number in numbers {
            let rank = Rank(session.spec.nodes.len() as u32);
            session.spec.nodes.push(self.floor.slots[number].name.clone());
            if window.start > session.spec.start {
                session.spec.partial_mut(rank).from = Some(window.start);
            }
        }
        self.book(session);
        Ok(())
    }
}
