//! One member's part in the protocol, without I/O.
//!
//! Input goes to the `handle_*` and `reset_*` methods. After any input, and now and then without,
//! call each `poll_*` until it gives `None`.

use std::{
    mem,
    time::{Duration, Instant},
};

use bytes::{Bytes, BytesMut};

use super::{
    Item, Slots, Stage, Wants,
    outlet::{Outlet, Violation, WINDOW},
    parcel::{Label, Parcel, SealCheck, SealedLabel},
    wire::{Down, Up},
};
use crate::model::Digest;

/// No credit is given while this many bytes wait for the disk, or for the next member.
pub const BACKLOG: usize = 32 << 20;
/// How long wants are held, to be merged with those of a member that still reads its disk.
const PATIENCE: Duration = Duration::from_secs(3);

/// Something that has held up the chain for too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holdup {
    /// This member's disk takes nothing.
    Disk,
    /// The next member gives no credit.
    Below,
    /// Nothing comes from above, although it is asked for and there is room.
    Above,
}

impl Holdup {
    /// Each causes the next at a neighbour, so each is given more time than the one before.
    fn limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Disk => 5,
            Self::Below => 15,
            Self::Above => 30,
        })
    }
}

#[derive(Default)]
pub struct Hop {
    own: Wants,
    stage: Stage,
    /// Bytes of parcels that the disk was given and has not released.
    undigested: usize,
    /// The memory of a released parcel. Fresh memory costs more than the copy into it.
    spare: BytesMut,
    above: Inlet,
    below: Option<Outlet>,
    /// What blocks the flow, and since when.
    blocked: Option<(Holdup, Instant)>,
}

/// The lower end of a hop. All that is wanted here or below is in `asked` or in `unasked`.
#[derive(Default)]
struct Inlet {
    seal: SealCheck,
    asked: Wants,
    unasked: Wants,
    held_since: Option<Instant>,
    overdue: bool,
    told: Stage,
    credit: usize,
    arriving: Option<Arriving>,
}

struct Arriving {
    label: Label,
    hasher: blake3::Hasher,
    /// Present if this member wants the parcel itself.
    body: Option<BytesMut>,
    forwarded: bool,
}

impl Hop {
    /// Adds to this member's own wants.
    pub fn handle_want(&mut self, wants: &Wants, stage: Stage) {
        self.own.add_all(wants);
        self.stage = stage;
        self.above.need_all(wants);
    }

    /// The disk is done with a parcel.
    pub fn handle_release(&mut self, body: Bytes) {
        self.undigested -= body.len();
        self.spare = body.try_into_mut().unwrap_or_default();
        self.unblock(Holdup::Disk);
    }

    /// Starts afresh with a new hop from above, which is asked for all that is still wanted.
    pub fn reset_above(&mut self, seal: SealCheck) {
        self.above = Inlet { seal, ..Inlet::default() };
        self.above.need_all(&self.own);
        self.below.iter().for_each(|below| self.above.need_all(&below.wants));
        self.blocked = None;
    }

    /// Starts afresh with a new hop to a next member, or with none.
    pub fn reset_below(&mut self, present: bool) {
        self.below = present.then(Outlet::default);
        self.above.arriving.iter_mut().for_each(|arriving| arriving.forwarded = false);
        self.unblock(Holdup::Below);
    }

    pub fn handle_up(&mut self, message: Up) -> Result<(), Violation> {
        self.below.as_mut().ok_or(Violation("no member follows this one"))?.handle(&message)?;
        match message {
            Up::Want { wants, overdue, .. } => {
                self.above.need_all(&wants);
                self.above.overdue |= overdue;
            }
            Up::Credit(_) => self.unblock(Holdup::Below),
        }
        Ok(())
    }

    /// Returns a verified parcel for the disk, with those of its slots that are new to it.
    pub fn handle_down(&mut self, message: Down) -> Result<Option<(Parcel, Slots)>, Violation> {
        match message {
            Down::Label(sealed) => self.start_parcel(sealed).map(|()| None),
            Down::Chunk(chunk) => self.continue_parcel(chunk),
        }
    }

    fn start_parcel(&mut self, sealed: SealedLabel) -> Result<(), Violation> {
        if !self.above.seal.accepts(&sealed) {
            return Err(Violation("a parcel's label is not the hub's"));
        }
        let label = sealed.label.clone();
        let below = self.below.as_mut().filter(|below| below.wants.any_of(label.item, &label.slots));
        let forwarded = below.map(|below| below.push(Down::Label(sealed))).is_some();
        let body = self.own.any_of(label.item, &label.slots).then(|| self.room_for(label.length as usize));
        self.above.arriving = Some(Arriving { label, hasher: blake3::Hasher::new(), body, forwarded });
        Ok(())
    }

    /// Never over twice as much, so that the backlog's limit is one on memory too.
    fn room_for(&mut self, length: usize) -> BytesMut {
        self.spare.clear();
        match (length..=2 * length).contains(&self.spare.capacity()) {
            true => mem::take(&mut self.spare),
            false => BytesMut::with_capacity(length.next_power_of_two()),
        }
    }

    fn continue_parcel(&mut self, chunk: Bytes) -> Result<Option<(Parcel, Slots)>, Violation> {
        self.unblock(Holdup::Above);
        self.above.credit =
            self.above.credit.checked_sub(chunk.len()).ok_or(Violation("a chunk has no credit"))?;
        let arriving = self.above.arriving.as_mut().ok_or(Violation("a chunk has no label"))?;
        let is_last = arriving.hasher.update(&chunk).count() >= arriving.label.length.into();
        // The last chunk goes on only after this check, so nobody is blamed for another's fault.
        if is_last && Digest::from(arriving.hasher.finalize()) != arriving.label.digest {
            return Err(Violation("a parcel does not match its label"));
        }
        arriving.body.iter_mut().for_each(|body| body.extend_from_slice(&chunk));
        if let Some(below) = self.below.as_mut().filter(|_| arriving.forwarded) {
            below.push(Down::Chunk(chunk));
        }
        Ok(self.above.arriving.take_if(|_| is_last).and_then(|arrived| self.finish_parcel(arrived)))
    }

    fn finish_parcel(
        &mut self,
        Arriving { label, body, forwarded, .. }: Arriving,
    ) -> Option<(Parcel, Slots)> {
        let Label { item, ref slots, .. } = label;
        self.above.asked.remove(item, slots);
        self.above.unasked.remove(item, slots);
        if let Some(below) = self.below.as_mut().filter(|_| forwarded) {
            below.wants.remove(item, slots);
        }
        let delivery = body.map(|body| (Bytes::from(body), self.own.remove(item, slots)));
        // Whoever came to want the parcel while it was passing has missed it.
        let wanted = [Some(&self.own), self.below.as_ref().map(|below| &below.wants)];
        wanted
            .into_iter()
            .filter_map(|wants| wants?.get(item))
            .for_each(|slots| self.above.need(item, slots));
        let (body, fresh) = delivery?;
        self.undigested += body.len();
        Some((Parcel { label, body }, fresh))
    }

    pub fn poll_up(&mut self, now: Instant) -> Option<Up> {
        let (stage, backlog) = (self.merged_stage(), self.undigested.max(self.queued()));
        self.above.poll_want(stage, now).or_else(|| self.above.poll_credit(backlog))
    }

    pub fn poll_down(&mut self) -> Option<Down> {
        self.below.as_mut()?.poll()
    }

    pub fn poll_holdup(&mut self, now: Instant) -> Option<Holdup> {
        let causes = [
            (Holdup::Disk, self.undigested >= BACKLOG),
            (Holdup::Below, self.queued() >= BACKLOG),
            (Holdup::Above, !self.above.asked.is_empty()),
        ];
        let cause = causes.into_iter().find_map(|(cause, holds)| holds.then_some(cause));
        if self.blocked.map(|(blocked, _)| blocked) != cause {
            self.blocked = cause.map(|cause| (cause, now));
        }
        self.blocked.take_if(|(cause, since)| now >= *since + cause.limit()).map(|(cause, _)| cause)
    }

    /// Whether the next member may still need this one.
    pub fn is_needed_below(&self) -> bool {
        self.below.as_ref().is_some_and(|below| below.stage != Stage::Finished)
    }

    /// Whether this member, or one below it, may still need the hop from above.
    pub fn needs_above(&self) -> bool {
        self.merged_stage() != Stage::Finished
    }

    fn merged_stage(&self) -> Stage {
        let met = |wants: &Wants, stage: Stage| {
            if stage >= Stage::Blocks && wants.is_empty() {
                Stage::Finished
            } else {
                stage.min(Stage::Blocks)
            }
        };
        let below = self.below.as_ref().map_or(Stage::Finished, |below| met(&below.wants, below.stage));
        met(&self.own, self.stage).min(below)
    }

    fn queued(&self) -> usize {
        self.below.as_ref().map_or(0, Outlet::queued)
    }

    fn unblock(&mut self, cause: Holdup) {
        self.blocked.take_if(|(blocked, _)| *blocked == cause);
    }
}

impl Inlet {
    fn need(&mut self, item: Item, slots: &Slots) {
        match self.asked.get(item) {
            Some(asked) => self.unasked.add(item, &Slots(&slots.0 - &asked.0)),
            None => self.unasked.add(item, slots),
        }
    }

    fn need_all(&mut self, wants: &Wants) {
        wants.iter().for_each(|(item, slots)| self.need(item, slots));
    }

    /// Wants go up once everyone below has reached their stage, so that each item is sent once.
    fn poll_want(&mut self, stage: Stage, now: Instant) -> Option<Up> {
        let overdue =
            mem::take(&mut self.overdue) || self.held_since.is_some_and(|since| now >= since + PATIENCE);
        let wants = self.unasked.take_through(if overdue { Stage::Finished } else { stage });
        self.held_since = (!self.unasked.is_empty()).then(|| self.held_since.unwrap_or(now));
        if wants.is_empty() && stage == self.told {
            return None;
        }
        self.asked.add_all(&wants);
        self.told = stage;
        Some(Up::Want { wants, stage, overdue })
    }

    fn poll_credit(&mut self, backlog: usize) -> Option<Up> {
        let more = WINDOW - self.credit;
        (backlog < BACKLOG && more >= WINDOW / 4).then(|| {
            self.credit = WINDOW;
            Up::Credit(more as u32)
        })
    }
}
