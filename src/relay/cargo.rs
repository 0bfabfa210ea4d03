//! What one tree carries: an image's manifests and packs, numbered, and made into parcels.

use std::collections::HashMap;

use super::{
    Item, Slots,
    parcel::{Parcel, Seal},
    wire::{Welcome, encode},
};
use crate::{
    image::{BLOCK, Effort, Encoder, Error, Lease, PackRef, Snapshot, Store, decode_frame},
    model::{Digest, Fault, Rank},
};

/// A pack goes out as it is stored if this share of it is wanted. Its thorough compression makes
/// up for the rest.
const WHOLE_PACK_PERCENT: u64 = 85;

pub struct Cargo {
    pub seal: Seal,
    store: Store,
    image: Digest,
    snapshot: Snapshot,
    disks: Vec<Digest>,
    packs: Vec<PackRef>,
    pack_numbers: HashMap<Digest, u32>,
    _lease: Lease,
}

impl Cargo {
    pub fn open(store: Store, image: Digest) -> Result<Self, Error> {
        let _lease = store.lease(image)?;
        let (snapshot, packs) = (store.as_snapshot(image)?, store.packs_of(image)?);
        let pack_numbers = packs.iter().map(|pack| pack.frame).zip(0..).collect();
        let disks = snapshot.disks().collect();
        Ok(Self { seal: Seal::generate(), store, image, snapshot, disks, packs, pack_numbers, _lease })
    }

    pub fn welcome(&self, rank: Rank) -> Welcome {
        let disk = self.snapshot.disk_of(Some(rank));
        let number = self.disks.iter().position(|&other| other == disk).unwrap_or(0) as u32;
        Welcome { image: self.image, rank, disk, number, seal: self.seal.check() }
    }

    /// A parcel with at least these slots, or with the reason why there can be none. Blocks.
    pub fn load(&self, item: Item, slots: Slots) -> Parcel {
        self.try_load(item, &slots).unwrap_or_else(|error| {
            tracing::warn!(image = ?self.image, %error, "cannot send part of an image");
            let mut parcel = Parcel::new(item, slots, encode(&Fault::from(error)));
            parcel.label.lost = true;
            parcel
        })
    }

    fn try_load(&self, item: Item, slots: &Slots) -> Result<Parcel, Error> {
        let missing = || Error::NotFound(format!("{item:?} in image {}", self.image.short()));
        let pack = |number: u32| self.packs.get(number as usize).ok_or_else(missing);
        let body = match item {
            Item::Manifest(number) => self.manifest(*self.disks.get(number as usize).ok_or_else(missing)?)?,
            Item::Index(number) => self.store.read_index(pack(number)?)?,
            Item::Blocks(number) => return self.blocks(item, pack(number)?, slots),
        };
        Ok(Parcel::new(item, Slots::from_range(0..1), body))
    }

    /// The tree's number for each of the disk's packs, then its manifest.
    fn manifest(&self, disk: Digest) -> Result<Vec<u8>, Error> {
        let packs = self.store.layout(disk, None)?.packs;
        let numbers: Vec<u32> = packs.iter().map(|pack| self.pack_numbers[&pack.frame]).collect();
        Ok([encode(&numbers), self.store.manifest_bytes(disk)?].concat())
    }

    fn blocks(&self, item: Item, pack: &PackRef, wanted: &Slots) -> Result<Parcel, Error> {
        let frame = self.store.read_frame(pack)?;
        let all = Slots::from_range(0..pack.blocks.into());
        let wanted = Slots(&wanted.0 & &all.0);
        if wanted.0.len() * 100 < all.0.len() * WHOLE_PACK_PERCENT {
            let cut = cut(&frame, pack.blocks.into(), &wanted)?;
            if cut.len() < frame.len() {
                return Ok(Parcel::new(item, wanted, cut));
            }
        }
        Ok(Parcel::with_digest(item, all, frame, pack.frame))
    }
}

/// A new frame with only the wanted blocks of a stored one.
fn cut(frame: &[u8], blocks: usize, wanted: &Slots) -> Result<Vec<u8>, Error> {
    let mut buffer = vec![0; blocks * BLOCK];
    decode_frame(frame, blocks, &mut buffer)?;
    for (position, slot) in wanted.0.iter().enumerate() {
        buffer.copy_within(slot as usize * BLOCK..(slot as usize + 1) * BLOCK, position * BLOCK);
    }
    Encoder::new(Effort::Quick)?.encode(&buffer[..wanted.0.len() as usize * BLOCK])
}
