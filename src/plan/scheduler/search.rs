//! Whether a request fits a window, and the first window that it fits.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Scheduler, demand::Demand, placement::choose};
use crate::{
    model::{Name, Period, Window},
    plan::{
        accounts::{Allowance, Limit},
        calendar::Layer,
        default_rule::{remove_last_whole, spared},
        floor::{Floor, Nodes, without},
        wish::{FURTHEST_START, Length},
    },
};

/// Demands that are met together or not at all.
pub struct Request<'r> {
    pub project: &'r Name,
    pub demands: &'r [Demand],
    /// A time that someone chose may touch the next booking. One that we choose leaves room to prepare that.
    pub layer: Layer,
    /// Whether the nodes are the project's already, so that nobody needs notice.
    pub is_held: bool,
    pub is_charged: bool,
    pub eligible: Nodes,
    pub least: usize,
}

impl<'r> Request<'r> {
    pub fn new(floor: &Floor, project: &'r Name, demands: &'r [Demand], layer: Layer) -> Self {
        let mut eligible = floor.none();
        demands.iter().for_each(|demand| eligible.union_with(&demand.pool.eligible));
        let least = demands.iter().map(|demand| demand.least).sum();
        Self { project, demands, layer, is_held: false, is_charged: true, eligible, least }
    }

    pub fn changeover(&self) -> Period {
        self.demands.iter().map(|demand| demand.pool.changeover).max().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// No window that starts before this does better.
    Busy(Option<Timestamp>),
    Notice,
    DefaultRule,
    Quota(Allowance),
}

/// For each demand, its nodes in rank order.
pub type Placement = Vec<Vec<usize>>;

pub struct Fit {
    pub window: Window,
    pub placement: Placement,
    /// Set if it had to wait for the project's node-hours of a later period.
    pub outwaited: Option<Allowance>,
}

/// What earlier searches have ruled out. The calendar only fills up within one pass, so a request for
/// at least as many nodes, for at least as long, cannot fit before a smaller one did.
#[derive(Default)]
pub struct Frontiers(HashMap<(Nodes, bool), Vec<Frontier>>);

/// So many nodes, for so long, fit no earlier than this.
type Frontier = (usize, Period, Timestamp);

impl Scheduler<'_> {
    /// The nodes for `window`, or what stands in the way.
    pub(super) fn attempt(&self, request: &Request, window: Window) -> Result<Placement, Obstacle> {
        let (floor, calendar) = (self.floor, &self.calendar);
        let mut free = request.eligible.clone();
        self.narrow(request, window, &mut free, false).map_err(Obstacle::Busy)?;
        let allowance = self
            .accounts
            .allowance(request.project.as_str(), window, request.least)
            .filter(|_| request.is_charged);
        let ceiling = allowance.map_or(usize::MAX, |allowance| allowance.nodes);
        if let Some(allowance) = allowance.filter(|_| ceiling < request.least) {
            return Err(Obstacle::Quota(allowance));
        }
        let unruled = free.clone();
        for hall in floor.halls.iter().filter(|_| !request.is_held) {
            if window.start < hall.cluster.spec.policy.min_notice.after(self.now) {
                free.remove_range(hall.nodes.clone());
            }
        }
        let noticed = free.clone();
        let changeover = request.changeover();
        let away = Window { start: changeover.before(window.start), end: changeover.after(window.end) };
        let named = floor.set(request.demands.iter().flat_map(|demand| &demand.ranked).copied());
        free.difference_with(&spared(floor, calendar, away.from(self.now), &free, &named));

        let place = |free: &Nodes, ceiling| self.place(request, window, free, ceiling);
        place(&free, ceiling).ok_or_else(|| match allowance {
            Some(allowance) if place(&free, usize::MAX).is_some() => Obstacle::Quota(allowance),
            _ if free != noticed && place(&noticed, usize::MAX).is_some() => Obstacle::DefaultRule,
            _ if noticed != unruled && place(&unruled, usize::MAX).is_some() => Obstacle::Notice,
            _ => Obstacle::Busy(calendar.layer(request.layer).next_change(window.start)),
        })
    }

    /// Takes out of `free` what is taken within `window`, and if `is_ruled`, the last default partitions.
    /// If too few are left, it returns the first start that could do better.
    fn narrow(
        &self,
        request: &Request,
        window: Window,
        free: &mut Nodes,
        is_ruled: bool,
    ) -> Result<(), Option<Timestamp>> {
        let (own, away) =
            (self.calendar.layer(request.layer), is_ruled.then(|| self.calendar.layer(Layer::Away)));
        // Looking backwards finds the latest obstacle, which rules out every start before its end.
        let mut steps = own.backwards(window).enumerate().peekable();
        while let Some((n, (until, taken))) = steps.next() {
            free.difference_with(taken);
            // Counting costs more than a step, and an obstacle that is seen late only shortens the leap.
            if n % 8 != 0 && steps.peek().is_some() {
                continue;
            }
            if let Some((_, gone)) =
                away.and_then(|away| away.backwards(Window { end: until, ..window }).next())
            {
                remove_last_whole(self.floor, gone, free);
            }
            if free.count_ones(..) < request.least {
                let last = Period::from_secs(1).before(until).max(window.start);
                let changes = std::iter::once(own).chain(away).filter_map(|layer| layer.next_change(last));
                return Err(if until < window.end { Some(until) } else { changes.min() });
            }
        }
        Ok(())
    }

    /// A later start, if a quick look shows that none before it can fit.
    fn leap(&self, request: &Request, window: Window) -> Option<Timestamp> {
        let is_ruled = self.calendar.has_default_rule();
        is_ruled.then(|| self.narrow(request, window, &mut request.eligible.clone(), true).err())??
    }

    fn place(&self, request: &Request, window: Window, free: &Nodes, ceiling: usize) -> Option<Placement> {
        if free.count_ones(..) < request.least {
            return None;
        }
        let lead = Window { start: request.changeover().before(window.start), end: window.start };
        let on_time = without(free, &self.calendar.taken(Layer::Held, lead));
        let delaying_none = without(free, &self.calendar.taken(Layer::Guarded, window));
        let evicting_none = without(free, &self.best_effort.taken(Layer::Guarded, window));
        // The choosiest demand goes first, and keeps off what later ones could use.
        let mut order: Vec<_> = (0..request.demands.len()).collect();
        order.sort_by_key(|&n| {
            request.demands[n].pool.eligible.intersection_count(free).saturating_sub(request.demands[n].least)
        });
        let place_all = |is_modest: bool| {
            let (mut free, mut ceiling) = (free.clone(), ceiling);
            let mut placement = vec![Vec::new(); order.len()];
            for (turn, &n) in order.iter().enumerate() {
                let (demand, later) =
                    (&request.demands[n], order[turn + 1..].iter().map(|&n| &request.demands[n]));
                let unwanted =
                    later.clone().fold(free.clone(), |rest, later| without(&rest, &later.pool.eligible));
                let own_ceiling = ceiling.saturating_sub(later.map(|later| later.least).sum());
                let counts = [if is_modest { demand.least } else { demand.most }, own_ceiling];
                let preferred = [&unwanted, &delaying_none, &evicting_none, &on_time];
                let warm = demand
                    .image
                    .map_or(self.floor.none(), |image| self.warmth.holding(self.floor, image, lead));
                placement[n] =
                    choose(self.floor, demand, &free & &demand.pool.eligible, counts, &preferred, &warm)?;
                placement[n].iter().for_each(|&number| free.remove(number));
                ceiling -= placement[n].len();
            }
            Some(placement)
        };
        place_all(false).or_else(|| (order.len() > 1).then(|| place_all(true))?)
    }

    /// The first fit from `from` on, or the first obstacle if there is none.
    pub(super) fn earliest(
        &self,
        request: &Request,
        from: Timestamp,
        length: Length,
    ) -> Result<Fit, Obstacle> {
        self.search(request, from, length).0
    }

    /// [`Self::earliest`] from now on, for the calendar as it stands between two Reservations.
    pub(super) fn earliest_from_now(&mut self, request: &Request, length: Length) -> Result<Fit, Obstacle> {
        let ([demand], Length::For(period)) = (request.demands, length) else {
            return self.earliest(request, self.now, length);
        };
        let shape = (request.eligible.clone(), demand.whole_partitions);
        let known = self.frontiers.0.get(&shape).into_iter().flatten();
        let smaller = known.filter(|&&(count, length, _)| count <= request.least && length <= period);
        let from = smaller.map(|&(.., start)| start).max().unwrap_or(self.now);
        let (found, frontier) = self.search(request, from, length);
        if frontier > from {
            let known = self.frontiers.0.entry(shape).or_default();
            known.retain(|&(count, length, start)| {
                count < request.least || length < period || start > frontier
            });
            known.push((request.least, period, frontier));
        }
        found
    }

    /// Also returns the time before which no project would fit.
    fn search(
        &self,
        request: &Request,
        from: Timestamp,
        length: Length,
    ) -> (Result<Fit, Obstacle>, Timestamp) {
        let (mut start, mut first, mut frontier, mut outwaited) = (from, None, None, None);
        loop {
            let window = length.from(start);
            // The first obstacle is the cause that a refusal names, so it is worked out in full.
            let leap = first.and_then(|_| self.leap(request, window));
            let obstacle = match leap
                .map_or_else(|| self.attempt(request, window), |next| Err(Obstacle::Busy(Some(next))))
            {
                Ok(placement) => {
                    return (Ok(Fit { window, placement, outwaited }), frontier.unwrap_or(start));
                }
                Err(obstacle) => obstacle,
            };
            let next = match obstacle {
                Obstacle::Busy(until) => until,
                Obstacle::Notice | Obstacle::DefaultRule => self.next_relief(request, start),
                Obstacle::Quota(allowance) => {
                    frontier.get_or_insert(start);
                    if matches!(allowance.limit, Limit::NodeHours { .. }) {
                        outwaited.get_or_insert(allowance);
                    }
                    allowance.until
                }
            };
            // What is left once the calendar is empty is the cause.
            let lasting = if next.is_none() { obstacle } else { *first.get_or_insert(obstacle) };
            match next.filter(|&next| next <= FURTHEST_START.after(self.now) && !length.from(next).is_empty())
            {
                Some(next) => start = next,
                None => return (Err(lasting), frontier.unwrap_or(start)),
            }
        }
    }

    /// The latest end up to which the request fits from the start of `window`.
    pub(super) fn longest_fit(&self, request: &Request, window: Window) -> Timestamp {
        let end_after = |seconds| Period::from_secs(seconds).after(window.start);
        let fits = |seconds| self.attempt(request, Window { end: end_after(seconds), ..window }).is_ok();
        let (mut short, mut long) = (0, window.length().seconds());
        if fits(long) {
            return window.end;
        }
        while long - short > 1 {
            let middle = short.midpoint(long);
            *(if fits(middle) { &mut short } else { &mut long }) = middle;
        }
        end_after(short)
    }

    /// The next start at which a notice has run out, a node is free, or one is back on the default image.
    fn next_relief(&self, request: &Request, start: Timestamp) -> Option<Timestamp> {
        let lead = request.changeover();
        let notices = self.floor.halls.iter().map(|hall| hall.cluster.spec.policy.min_notice.after(self.now));
        let back =
            self.calendar.layer(Layer::Away).next_change(lead.before(start)).map(|back| lead.after(back));
        let free = self.calendar.layer(request.layer).next_change(start);
        notices.chain(back).chain(free).filter(|&moment| moment > start).min()
    }
}
