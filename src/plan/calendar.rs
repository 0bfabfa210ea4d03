//! When each node is taken.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    World,
    claims::live_holder,
    floor::{Floor, Nodes},
    maintenance,
    timeline::Timeline,
};
use crate::{
    api::{Key, Session, Step},
    model::{Name, Period, Window},
};

/// Three ever wider views of a booking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Its window.
    Held,
    /// Also the time in which its nodes are prepared.
    Guarded,
    /// Also the time in which they go back to the default image.
    Away,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Session(Key),
    Maintenance(Name),
    /// Nodes that are on their way to the default image.
    Changeover,
}

pub struct Booking {
    pub owner: Owner,
    pub nodes: Nodes,
    /// By layer.
    windows: [Window; 3],
}

pub struct Calendar<'a> {
    floor: &'a Floor<'a>,
    /// By layer. `Away` is kept only if a cluster has a rule that needs it.
    layers: Vec<Timeline<Nodes>>,
    /// An entry that was lifted has no nodes.
    bookings: Vec<Booking>,
    by_session: HashMap<Key, Vec<usize>>,
    pub maintenance: Vec<(Window, Nodes)>,
}

impl<'a> Calendar<'a> {
    pub fn empty(floor: &'a Floor<'a>) -> Self {
        let has_rule = floor.halls.iter().any(|hall| hall.cluster.spec.policy.min_default_partitions > 0);
        let layers = (0..if has_rule { 3 } else { 2 }).map(|_| Timeline::new(floor.none())).collect();
        Self { floor, layers, bookings: Vec::new(), by_session: HashMap::new(), maintenance: Vec::new() }
    }

    /// With all but the best-effort Sessions, which give way.
    pub fn of(world: &World, floor: &'a Floor<'a>) -> Self {
        let mut calendar = Self::empty(floor);
        for session in world.live_sessions().filter(|session| !session.spec.is_best_effort()) {
            calendar.book(world, session);
        }
        for hall in &floor.halls {
            for (work, window) in maintenance::windows(hall.cluster) {
                let nodes =
                    hall.nodes.clone().filter(|&number| maintenance::covers(work, floor.slots[number].name));
                let nodes = floor.set(nodes);
                calendar.maintenance.push((window, nodes.clone()));
                calendar.add(Owner::Maintenance(work.name.clone()), nodes, [window; 3]);
            }
        }
        let mut changing = floor.none();
        for (number, slot) in floor.slots.iter().enumerate() {
            let Some(record) = world.records.get(&Key::global(slot.name)) else { continue };
            match live_holder(world, slot.name, &record.spec) {
                // A missing Session frees no node.
                Some(holder) if world.session_of(holder).is_none() => {
                    let held = Window { start: world.now, end: holder.end };
                    let away = Window { end: slot.changeover.after(held.end), ..held };
                    let owner = Owner::Session(Key::new(&holder.project, &holder.session));
                    calendar.add(owner, floor.set([number]), [held, held, away]);
                }
                Some(_) => {}
                None if slot.node.is_ok()
                    && (record.spec.holder.is_some() || record.spec.step != Step::Up) =>
                {
                    changing.insert(number);
                }
                None => {}
            }
        }
        calendar.take_away(changing, world.now);
        calendar
    }

    /// Notes that idle `nodes` go through a changeover now.
    pub fn take_away(&mut self, nodes: Nodes, now: Timestamp) {
        let never = Window { start: now, end: now };
        let away = Window { start: now, end: self.floor.changeover(&nodes).after(now) };
        self.add(Owner::Changeover, nodes, [never, never, away]);
    }

    pub fn book(&mut self, world: &World, session: &Session) {
        let (spec, key) = (&session.spec, Key::of(&session.metadata));
        let (prepare_at, changeover) = (world.prepare_at(session), world.changeover_of(session));
        let mut alike: Vec<(Window, Nodes)> = Vec::new();
        for seat in spec.seats() {
            let Some(number) = self.floor.number(seat.node) else { continue };
            match alike.iter_mut().find(|(window, _)| *window == seat.window) {
                Some((_, nodes)) => nodes.insert(number),
                None => alike.push((seat.window, self.floor.set([number]))),
            }
        }
        for (held, nodes) in alike {
            let guarded =
                Window { start: if held.start == spec.start { prepare_at } else { held.start }, ..held };
            let away = Window { end: changeover.after(held.end), ..guarded };
            self.by_session.entry(key.clone()).or_default().push(self.bookings.len());
            self.add(Owner::Session(key.clone()), nodes, [held, guarded, away]);
        }
        // A node that is claimed early is its holder's from then on.
        if prepare_at <= world.now && world.now < spec.start {
            let id = session.id();
            let is_claimed =
                |node| world.records.get(&Key::global(node)).is_some_and(|record| record.spec.is_held_by(id));
            let claimed = self.floor.named(spec.nodes.iter().filter(|&node| is_claimed(node)));
            self.by_session.entry(key.clone()).or_default().push(self.bookings.len());
            self.add(Owner::Session(key), claimed, [Window { start: prepare_at, end: spec.start }; 3]);
        }
    }

    fn add(&mut self, owner: Owner, nodes: Nodes, windows: [Window; 3]) {
        for (layer, window) in self.layers.iter_mut().zip(windows) {
            layer.edit(window, |taken| taken.union_with(&nodes));
        }
        self.bookings.push(Booking { owner, nodes, windows });
    }

    /// Takes a Session out. What others hold of the same nodes at the same time stays.
    pub fn lift(&mut self, session: &Session) {
        for place in self.by_session.remove(&Key::of(&session.metadata)).unwrap_or_default() {
            let nodes = std::mem::take(&mut self.bookings[place].nodes);
            let windows = self.bookings[place].windows;
            let is_near =
                |other: &&Booking| other.windows[2].overlaps(windows[2]) && !other.nodes.is_disjoint(&nodes);
            let neighbours: Vec<_> = self.bookings.iter().filter(is_near).collect();
            for (n, layer) in self.layers.iter_mut().enumerate() {
                layer.edit(windows[n], |taken| taken.difference_with(&nodes));
                for other in &neighbours {
                    layer.edit(other.windows[n].within(windows[n]), |taken| taken.union_with(&other.nodes));
                }
            }
        }
    }

    pub fn has_default_rule(&self) -> bool {
        self.layers.len() > Layer::Away as usize
    }

    pub fn layer(&self, layer: Layer) -> &Timeline<Nodes> {
        &self.layers[(layer as usize).min(self.layers.len() - 1)]
    }

    /// The nodes that are taken at some time within `window`.
    pub fn taken(&self, layer: Layer, window: Window) -> Nodes {
        let mut taken = self.floor.none();
        self.layer(layer).backwards(window).for_each(|(_, nodes)| taken.union_with(nodes));
        taken
    }

    pub fn in_maintenance(&self, window: Window) -> Nodes {
        let hit = self.maintenance.iter().filter(|(work, _)| work.overlaps(window));
        hit.fold(self.floor.none(), |all, (_, nodes)| &all | nodes)
    }

    pub fn blockers(&self, layer: Layer, window: Window, nodes: &Nodes) -> impl Iterator<Item = &Booking> {
        let blocks = move |booking: &&Booking| {
            booking.windows[layer as usize].overlaps(window) && !booking.nodes.is_disjoint(nodes)
        };
        self.bookings.iter().filter(blocks)
    }

    /// When `nodes` are up, if their changeover starts within `lead` as soon as their last holder has left.
    pub fn ready_at(&self, nodes: &Nodes, lead: Window, changeover: Period) -> Timestamp {
        let vacated = self.layer(Layer::Held).backwards(lead).find(|(_, taken)| !taken.is_disjoint(nodes));
        changeover.after(vacated.map_or(lead.start, |(until, _)| until)).max(lead.end)
    }
}
