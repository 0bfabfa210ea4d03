//! Runs one member's `Hop` over TCP: the connection to the hub, the hops above and below.

use std::{
    io,
    net::SocketAddr,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use crossbeam_channel::Sender;
use futures::{
    FutureExt,
    future::{BoxFuture, Fuse},
};
use tokio::sync::mpsc;

use super::{
    Slots, blocking,
    gate::{Door, Gate},
    hop::{Holdup, Hop},
    link::{Link, receive_from},
    parcel::Parcel,
    supply::{Meter, Request, Supply},
    tls::Stream,
    transfer_fault,
    uplink::{dial_hop, dial_hub},
    wire::{Down, HOP_SILENCE, Hello, LONG_SILENCE, Route, Source, ToHub, ToMember, Up, Welcome},
};
use crate::model::{Digest, Fault, Rank, Reason, Secret, Size, WriteReport};

const TICK: Duration = Duration::from_millis(250);
/// How long a member whose disk is done goes on relaying. After that the hub closes the gap.
const LINGER: Duration = Duration::from_secs(2);
/// How long a member tries to tell the hub its outcome.
const FAREWELL: Duration = Duration::from_secs(5);
/// If the member above has died, the hub knows better than to split the chain. This lets it find out.
const COMPLAINT_DELAY: Duration = Duration::from_millis(500);

/// Which tree to join, and as whom.
#[derive(Clone, Debug)]
pub struct Member {
    pub hub: SocketAddr,
    pub key: Secret,
    /// If set, any other image is refused.
    pub image: Option<Digest>,
    /// The rank to ask for. A key that admits one member has a rank already.
    pub rank: Option<Rank>,
}

impl Member {
    /// Relays for the tree while `job` runs on a thread, and tells the hub how it ended.
    pub async fn run(
        self,
        disk: String,
        job: impl FnOnce(&Supply) -> Result<WriteReport, Fault> + Send + 'static,
        progress: impl Fn(Size, Size),
    ) -> Result<WriteReport, Fault> {
        let (mut driver, supply) = Driver::new(self, disk);
        let mut job = pin!(blocking(move || job(&supply)));
        let mut ticks = tokio::time::interval(TICK);
        let outcome = loop {
            tokio::select! {
                outcome = &mut job => break outcome,
                step = driver.step() => step?,
                _ = ticks.tick() => driver.report_progress(&progress),
            }
        };
        let outcome = outcome.map(|report| WriteReport { received: Size(driver.received), ..report });
        if outcome.is_ok() {
            driver.report_progress(&progress);
            driver.step_while(LINGER, |driver| driver.hop.is_needed_below()).await;
        }
        driver.outcome = Some(outcome.clone());
        driver.tell(ToHub::Finished(outcome.clone()));
        driver.step_while(FAREWELL, |driver| driver.outcome.is_some()).await;
        outcome
    }
}

type Pending<T> = Fuse<BoxFuture<'static, T>>;

struct Driver {
    member: Member,
    disk: String,
    hop: Hop,
    received: u64,
    /// Set from the job's end until the hub has it.
    outcome: Option<Result<WriteReport, Fault>>,

    control: Option<Link<ToMember, ToHub>>,
    dialling_hub: Pending<Result<Stream, Fault>>,
    welcome: Option<Welcome>,
    route: Option<Route>,

    above: Option<Link<Down, Up>>,
    dialling_above: Pending<io::Result<Stream>>,
    complain_at: Option<Instant>,

    gate: Option<Gate>,
    below: Option<Link<Up, Down>>,
    below_door: Option<Door>,
    arrivals: mpsc::Receiver<Stream>,

    welcomes: Sender<Welcome>,
    parcels: Sender<(Parcel, Slots)>,
    requests: mpsc::UnboundedReceiver<Request>,
    meter: Arc<Meter>,
    ticks: tokio::time::Interval,
}

impl Driver {
    fn new(member: Member, disk: String) -> (Self, Supply) {
        let (welcomes, welcome) = crossbeam_channel::bounded(1);
        let (parcels, deliveries) = crossbeam_channel::unbounded();
        let (requester, requests) = mpsc::unbounded_channel();
        let supply = Supply { welcome, parcels: deliveries, requests: requester, meter: Arc::default() };
        let driver = Self {
            dialling_hub: dial_hub(member.hub, member.key.derive("tree"), false).boxed().fuse(),
            member,
            disk,
            hop: Hop::default(),
            received: 0,
            outcome: None,
            control: None,
            welcome: None,
            route: None,
            above: None,
            dialling_above: Fuse::terminated(),
            complain_at: None,
            gate: None,
            below: None,
            below_door: None,
            arrivals: mpsc::channel(1).1,
            welcomes,
            parcels,
            requests,
            meter: supply.meter.clone(),
            ticks: tokio::time::interval(TICK),
        };
        (driver, supply)
    }

    async fn step_while(&mut self, limit: Duration, go_on: impl Fn(&Self) -> bool) {
        let _ =
            tokio::time::timeout(limit, async { while go_on(self) && self.step().await.is_ok() {} }).await;
    }

    /// Handles one event. Loses nothing if it is cancelled.
    async fn step(&mut self) -> Result<(), Fault> {
        tokio::select! {
            stream = &mut self.dialling_hub => self.greet_hub(stream?).map_err(transfer_fault)?,
            message = receive_from(&mut self.control) => self.hear_hub(message)?,
            stream = &mut self.dialling_above => self.connect_above(stream),
            message = receive_from(&mut self.above) => self.hear_above(message),
            Some(stream) = self.arrivals.recv() => {
                self.hop.reset_below(true);
                self.below = Some(Link::new(stream, HOP_SILENCE));
            }
            message = receive_from(&mut self.below) => {
                if !message.is_ok_and(|message| self.hop.handle_up(message).is_ok()) {
                    self.drop_below();
                }
            }
            Some(request) = self.requests.recv() => match request {
                Request::Want(wants, stage) => self.hop.handle_want(&wants, stage),
                Request::Release(body) => self.hop.handle_release(body),
            },
            _ = self.ticks.tick() => self.check_flow(Instant::now()),
        }
        if let Some(below) = &self.below {
            std::iter::from_fn(|| self.hop.poll_down()).for_each(|message| below.send(message));
        }
        if let Some(above) = &self.above {
            std::iter::from_fn(|| self.hop.poll_up(Instant::now())).for_each(|message| above.send(message));
        }
        Ok(())
    }

    /// Listens at the address from which this host reaches the hub, and announces it.
    fn greet_hub(&mut self, stream: Stream) -> io::Result<()> {
        let mut local = stream.get_ref().0.get_ref().local_addr()?;
        local.set_port(0);
        let gate = self.gate.insert(Gate::bind(local)?);
        let hello = Hello { address: gate.address(), disk: self.disk.clone(), rank: self.member.rank };
        self.control = Some(Link::new(stream, LONG_SILENCE));
        self.tell(ToHub::Hello(hello));
        self.outcome.iter().for_each(|outcome| self.tell(ToHub::Finished(outcome.clone())));
        Ok(())
    }

    fn hear_hub(&mut self, message: io::Result<ToMember>) -> Result<(), Fault> {
        match message {
            Ok(ToMember::Welcome(welcome)) => self.accept_welcome(welcome)?,
            Ok(ToMember::Refuse(fault)) => return Err(fault),
            Ok(ToMember::Route(route)) => self.follow(route),
            Ok(ToMember::Goodbye) => self.outcome = None,
            Err(error) => {
                tracing::warn!(%error, "lost the server; dialling it again");
                let Member { hub, ref key, .. } = self.member;
                let dial = dial_hub(hub, key.derive("tree"), true);
                self.dialling_hub = tokio::time::sleep(TICK).then(|()| dial).boxed().fuse();
                (self.control, self.route) = (None, None);
            }
        }
        Ok(())
    }

    fn accept_welcome(&mut self, welcome: Welcome) -> Result<(), Fault> {
        let before = self.welcome.as_ref();
        let expected = before.map(|before| before.image).or(self.member.image);
        if expected.is_some_and(|image| image != welcome.image)
            || before.is_some_and(|before| before.disk != welcome.disk)
        {
            let message =
                format!("the server offers image {}, which is not the one expected", welcome.image.short());
            return Err(Fault::new(Reason::ImageChanged, message));
        }
        // After a restart, the hub must give this member the same disk again.
        self.member.rank = Some(welcome.rank);
        let _ = self.welcomes.try_send(welcome.clone());
        self.welcome = Some(welcome);
        Ok(())
    }

    fn follow(&mut self, route: Route) {
        let before = self.route.replace(route.clone());
        if before.as_ref().is_none_or(|before| before.below != route.below) {
            self.below = None;
            self.hop.reset_below(route.below.is_some());
            let (arrived, arrivals) = mpsc::channel(1);
            let hand_over = move |stream| {
                let _ = arrived.try_send(stream);
                async {}
            };
            self.below_door =
                self.gate.as_ref().zip(route.below).map(|(gate, key)| gate.open(key, hand_over));
            self.arrivals = arrivals;
        }
        if before.is_none_or(|before| before.hop != route.hop) {
            let address = if let Source::Tcp(address) = route.source { address } else { self.member.hub };
            (self.above, self.complain_at) = (None, None);
            self.dialling_above = dial_hop(address, route.key).boxed().fuse();
        }
    }

    fn connect_above(&mut self, stream: io::Result<Stream>) {
        match stream {
            Ok(stream) => {
                self.hop.reset_above(
                    self.welcome.as_ref().map(|welcome| welcome.seal.clone()).unwrap_or_default(),
                );
                self.above = Some(Link::new(stream, HOP_SILENCE));
            }
            Err(error) => self.drop_above(error),
        }
    }

    fn hear_above(&mut self, message: io::Result<Down>) {
        if let Ok(Down::Chunk(chunk)) = &message {
            self.received += chunk.len() as u64;
        }
        match message.and_then(|message| self.hop.handle_down(message).map_err(io::Error::other)) {
            Ok(Some(delivery)) => drop(self.parcels.send(delivery)),
            Ok(None) => {}
            Err(error) => self.drop_above(error),
        }
    }

    fn drop_above(&mut self, why: impl std::fmt::Display) {
        tracing::debug!(%why, "lost the hop from above");
        self.above = None;
        self.complain_at = Some(Instant::now() + COMPLAINT_DELAY);
    }

    fn drop_below(&mut self) {
        self.below = None;
        self.hop.reset_below(false);
    }

    fn check_flow(&mut self, now: Instant) {
        match self.hop.poll_holdup(now) {
            Some(Holdup::Disk) => self.tell(ToHub::Stalled),
            Some(Holdup::Below) => self.drop_below(),
            Some(Holdup::Above) => self.drop_above("nothing comes"),
            None => {}
        }
        if self.hop.needs_above() && self.complain_at.take_if(|at| now >= *at).is_some() {
            self.route.iter().for_each(|route| self.tell(ToHub::Broken(route.hop)));
        }
    }

    fn report_progress(&self, progress: impl Fn(Size, Size)) {
        if let Some((done, total)) = self.meter.read() {
            progress(done, total);
            self.tell(ToHub::Progress { done, total });
        }
    }

    fn tell(&self, message: ToHub) {
        if let Some(control) = &self.control {
            control.send(message);
        }
    }
}
