//! What the code that writes a disk sees of the relay. It runs on threads, so all of this blocks.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use bytes::Bytes;
use crossbeam_channel::Receiver;
use tokio::sync::mpsc::UnboundedSender;

use super::{Item, Slots, Stage, Wants, parcel::Parcel, transfer_fault, wire::Welcome};
use crate::{
    image::{Layout, Manifest},
    model::{Fault, Size},
};

pub struct Supply {
    pub(super) welcome: Receiver<Welcome>,
    pub(super) parcels: Receiver<(Parcel, Slots)>,
    pub(super) requests: UnboundedSender<Request>,
    pub(super) meter: Arc<Meter>,
}

pub(super) enum Request {
    Want(Wants, Stage),
    Release(Bytes),
}

/// The disk that this member is to have.
pub struct Shipment {
    pub layout: Layout,
    /// The tree's number for each of the layout's packs.
    pub numbers: Vec<u32>,
}

/// A verified parcel. Dropping it makes room for more.
pub struct Delivery {
    pub item: Item,
    /// The slots that the body holds, in order.
    pub slots: Slots,
    /// Those of them that were wanted and have not come before.
    pub fresh: Slots,
    pub body: Bytes,
    requests: UnboundedSender<Request>,
}

#[derive(Default)]
pub(super) struct Meter {
    done: AtomicU64,
    total: AtomicU64,
}

impl Meter {
    /// The bytes done and their total, once that is known.
    pub fn read(&self) -> Option<(Size, Size)> {
        let total = self.total.load(Relaxed);
        (total > 0).then(|| (Size(self.done.load(Relaxed).min(total)), Size(total)))
    }
}

impl Supply {
    /// Fetches the manifest. This comes first.
    pub fn shipment(&self) -> Result<Shipment, Fault> {
        let welcome = self.welcome.recv().map_err(|_| stopped())?;
        let mut wants = Wants::default();
        wants.add_whole(Item::Manifest(welcome.number));
        self.want(wants, Stage::Manifest);
        let delivery = self.next()?;
        let (numbers, manifest): (Vec<u32>, _) =
            postcard::take_from_bytes(&delivery.body).map_err(transfer_fault)?;
        match Manifest::decode(welcome.disk, manifest)? {
            Manifest::Disk(layout) if layout.packs.len() == numbers.len() => Ok(Shipment { layout, numbers }),
            _ => Err(transfer_fault("the server sent a manifest that is not a disk's")),
        }
    }

    /// Asks for items, and says that no more of this stage or an earlier one will be asked for.
    pub fn want(&self, wants: Wants, stage: Stage) {
        let _ = self.requests.send(Request::Want(wants, stage));
    }

    pub fn next(&self) -> Result<Delivery, Fault> {
        self.open(self.parcels.recv().map_err(|_| stopped())?)
    }

    pub fn has_next(&self) -> bool {
        !self.parcels.is_empty()
    }

    /// Says how many bytes are still to be dealt with, as far as is known.
    pub fn expect(&self, bytes: u64) {
        self.meter.total.store(self.meter.done.load(Relaxed) + bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.meter.done.fetch_add(bytes, Relaxed);
    }

    fn open(&self, (Parcel { label, body }, fresh): (Parcel, Slots)) -> Result<Delivery, Fault> {
        let delivery =
            Delivery { item: label.item, slots: label.slots, fresh, body, requests: self.requests.clone() };
        match label.lost {
            true => Err(postcard::from_bytes(&delivery.body).unwrap_or_else(transfer_fault)),
            false => Ok(delivery),
        }
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let _ = self.requests.send(Request::Release(std::mem::take(&mut self.body)));
    }
}

fn stopped() -> Fault {
    transfer_fault("the transfer was stopped")
}
