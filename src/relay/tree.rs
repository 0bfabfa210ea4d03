//! One transfer, at the hub: admits members, tells them their routes, and keeps their progress.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{
    cargo::Cargo,
    feed::feed,
    gate::{Door, Gate},
    link::Link,
    roster::Roster,
    seats::{Guests, SeatId, Seats},
    tls::Stream,
    wire::{HopId, MEMBER_SILENCE, Route, Source, ToHub, ToMember},
};
use crate::model::{MemberState, Rank, Secret, Size, TreeProgress};

const DEFAULT_GATHER: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(100);

/// Dropping it cuts all members off.
pub struct Tree {
    shared: Arc<Shared>,
    _clock: AbortOnDropHandle<()>,
}

/// Leave for one key to join. Dropping it revokes the key and cuts its members off.
pub struct Admission {
    shared: Arc<Shared>,
    number: u64,
}

struct Shared {
    gate: Gate,
    cargo: Arc<Cargo>,
    /// The hops' keys derive from it.
    secret: Secret,
    sent: Arc<AtomicU64>,
    state: Mutex<State>,
    member_finished: Notify,
}

struct State {
    roster: Roster<SeatId>,
    seats: Seats,
    connections: BTreeMap<SeatId, Connection>,
    doors: BTreeMap<u64, Door>,
    admissions: u64,
}

struct Connection {
    orders: mpsc::UnboundedSender<ToMember>,
    address: SocketAddr,
    /// The hops above and below, as the member was last told them.
    told: Option<(HopId, Option<HopId>)>,
    /// Open while the hub itself feeds this member.
    feed: Option<Door>,
}

impl Tree {
    pub(super) fn new(gate: Gate, cargo: Cargo) -> Self {
        let shared = Arc::new(Shared {
            gate,
            cargo: Arc::new(cargo),
            secret: Secret::generate(),
            sent: Arc::default(),
            member_finished: Notify::new(),
            state: Mutex::new(State {
                roster: Roster::new(DEFAULT_GATHER),
                seats: Seats::default(),
                connections: BTreeMap::new(),
                doors: BTreeMap::new(),
                admissions: 0,
            }),
        });
        let clock = tokio::spawn(shared.clone().start_late_cohorts());
        Self { shared, _clock: AbortOnDropHandle::new(clock) }
    }

    /// Lets the holder of `key` join as this member.
    pub fn admit(&self, key: &Secret, name: &str, rank: Rank) -> Admission {
        self.open_door(key, Guests::One { name: name.into(), rank })
    }

    /// Lets this many holders of `key` join, and expects them.
    pub fn admit_group(&self, key: &Secret, count: u32) -> Admission {
        self.expect(count as usize);
        self.open_door(key, Guests::Any { count })
    }

    /// Sets how many unfinished members are worth waiting for, those connected included.
    pub fn expect(&self, members: usize) {
        self.shared.edit(|state| state.roster.expected = members);
    }

    /// Sets how long after the latest arrival a cohort starts without those who are missing.
    pub fn set_gather(&self, time: Duration) {
        self.shared.edit(|state| state.roster.gather = time);
    }

    pub fn progress(&self) -> TreeProgress {
        let state = self.shared.state.lock();
        let name = |id| state.seats.0.get(id).map(|seat| seat.name.clone());
        TreeProgress {
            sent: Size(self.shared.sent.load(Ordering::Relaxed)),
            routes: state.roster.chains().map(|chain| chain.filter_map(name).collect()).collect(),
            members: state.seats.progress(Instant::now()),
        }
    }

    /// Waits until a member has finished, for better or worse, since the last call.
    pub async fn member_finished(&self) {
        self.shared.member_finished.notified().await;
    }

    fn open_door(&self, key: &Secret, guests: Guests) -> Admission {
        let mut state = self.shared.state.lock();
        state.admissions += 1;
        let (number, shared) = (state.admissions, self.shared.clone());
        let serve = move |stream| shared.clone().serve(stream, number, guests.clone());
        state.doors.insert(number, self.shared.gate.open(key.derive("tree"), serve));
        Admission { shared: self.shared.clone(), number }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.doors.clear();
        state.connections.clear();
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.shared.edit(|state| {
            state.doors.remove(&self.number);
            let seats: Vec<_> = state.seats.0.extract_if(.., |id, _| id.admission == self.number).collect();
            seats.into_iter().for_each(|(id, _)| state.disconnect(id));
        });
    }
}

impl Shared {
    async fn start_late_cohorts(self: Arc<Self>) {
        loop {
            tokio::time::sleep(TICK).await;
            if self.state.lock().roster.deadline().is_some_and(|deadline| Instant::now() >= deadline) {
                self.edit(|_| ());
            }
        }
    }

    /// Runs one member's control connection.
    async fn serve(self: Arc<Self>, stream: Stream, admission: u64, guests: Guests) {
        let mut link = Link::<ToHub, ToMember>::new(stream, MEMBER_SILENCE);
        let Ok(ToHub::Hello(hello)) = link.receive().await else { return };
        let orders = link.sender();
        let seated = self.edit(|state| {
            state.doors.get(&admission).ok_or_else(|| super::transfer_fault("the transfer has ended"))?;
            let id = state.seats.take(admission, &guests, &hello)?;
            link.send(ToMember::Welcome(self.cargo.welcome(id.rank)));
            let connection =
                Connection { orders: orders.clone(), address: hello.address, told: None, feed: None };
            state.connections.insert(id, connection);
            state.roster.join(id, Instant::now());
            Ok(id)
        });
        let id = match seated {
            Ok(id) => id,
            Err(fault) => return link.close_with(ToMember::Refuse(fault)).await,
        };
        loop {
            let message = link.receive().await;
            let finished = matches!(message, Ok(ToHub::Finished(_)));
            if finished {
                // The member hangs up once it has this, and only then may the hub exit.
                link.send(ToMember::Goodbye);
                let _ = tokio::time::timeout(MEMBER_SILENCE, link.receive()).await;
            }
            let mut state = self.state.lock();
            // A newer connection of the same member has taken over.
            if !state.connections.get(&id).is_some_and(|current| current.orders.same_channel(&orders)) {
                return;
            }
            if state.handle(id, message) {
                self.route(&mut state);
            }
            if finished {
                return self.member_finished.notify_one();
            }
        }
    }

    fn edit<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let outcome = change(&mut state);
        self.route(&mut state);
        outcome
    }

    /// Tells each member whose neighbours have changed.
    fn route(&self, state: &mut State) {
        state.roster.start_cohort(Instant::now());
        let key = |hop: HopId| self.secret.derive(&format!("hop {}", hop.0));
        for (id, position) in state.roster.positions() {
            let above = position.above.and_then(|above| state.connections.get(above));
            let source = above.map_or(Source::Hub, |above| Source::Tcp(above.address));
            let Some(connection) = state.connections.get_mut(id) else { continue };
            let before = connection.told.replace((position.hop, position.below));
            if before.is_none_or(|(hop, _)| hop != position.hop) {
                connection.feed = position.above.is_none().then(|| self.open_feed(key(position.hop)));
            }
            if before != connection.told {
                let route = Route {
                    hop: position.hop,
                    key: key(position.hop),
                    source,
                    below: position.below.map(key),
                };
                let _ = connection.orders.send(ToMember::Route(route));
            }
        }
    }

    fn open_feed(&self, key: Secret) -> Door {
        let (cargo, sent) = (self.cargo.clone(), self.sent.clone());
        self.gate.open(key, move |stream| feed(stream, cargo.clone(), sent.clone()))
    }
}

impl State {
    /// Returns whether routes may have changed.
    fn handle(&mut self, id: SeatId, message: std::io::Result<ToHub>) -> bool {
        let Some(seat) = self.seats.0.get_mut(&id) else { return false };
        match message {
            Ok(ToHub::Hello(_)) => return false,
            Ok(ToHub::Progress { done, total }) => {
                seat.state = MemberState::Writing { done, total };
                return false;
            }
            Ok(ToHub::Broken(hop)) => self.roster.break_hop(&id, hop),
            Ok(ToHub::Stalled) => self.roster.set_aside(&id),
            Ok(ToHub::Finished(outcome)) => {
                seat.state = outcome.map_or_else(MemberState::Failed, MemberState::Done);
                self.roster.expected = self.roster.expected.saturating_sub(1);
                self.disconnect(id);
            }
            Err(error) => {
                tracing::warn!(member = seat.name, %error, "lost a member; the others go on");
                seat.lost = Some((Instant::now(), error.to_string()));
                self.disconnect(id);
            }
        }
        true
    }

    fn disconnect(&mut self, id: SeatId) {
        self.connections.remove(&id);
        self.roster.leave(&id);
    }
}
