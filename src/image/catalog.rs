//! Finds blocks by their hash, among the packs of a base image and those added to it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use serde::{Deserialize, Serialize};

use super::{BlockHash, Error, PACK_BLOCKS, PackRef, Store, decode_index};
use crate::model::Digest;

/// A block's home: a slot of the pack with this number in some list of packs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub pack: u32,
    pub slot: u16,
}

/// A place in half the bytes, since a catalog holds millions.
#[derive(Clone, Copy)]
struct ShortPlace(u32);

impl ShortPlace {
    const SLOTS: u32 = PACK_BLOCKS as u32;

    fn of(place: Place) -> Option<Self> {
        Some(Self(place.pack.checked_mul(Self::SLOTS)? + u32::from(place.slot)))
    }

    fn place(&self) -> Place {
        Place { pack: self.0 / Self::SLOTS, slot: (self.0 % Self::SLOTS) as u16 }
    }
}

pub struct Catalog {
    parent: Option<Digest>,
    /// `None` while a pack is being made.
    packs: Vec<Option<PackRef>>,
    numbers: HashMap<Digest, u32>,
    /// How many of `packs` are the parent's.
    inherited: u32,
    /// In shards, so that growing never holds two copies of it all.
    places: Vec<HashMap<BlockHash, ShortPlace>>,
    /// Holds the parent's places, if other catalogs share them.
    below: Option<Arc<Catalog>>,
}

/// The catalogs of the images that open saves rest on. A hundred saves of one image hold it once.
#[derive(Default)]
pub struct Bases(Mutex<HashMap<Option<Digest>, Slot>>);

type Slot = Arc<Mutex<Weak<Catalog>>>;

impl Bases {
    pub(super) fn catalog(&self, store: &Store, image: Option<Digest>) -> Result<Arc<Catalog>, Error> {
        let slot = {
            let mut slots = self.0.lock();
            slots.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.lock().strong_count() > 0);
            slots.entry(image).or_default().clone()
        };
        let mut known = slot.lock();
        let catalog = known.upgrade().map_or_else(|| Catalog::new(store, image).map(Arc::new), Ok)?;
        *known = Arc::downgrade(&catalog);
        Ok(catalog)
    }
}

impl Catalog {
    /// A table of 2^14 buckets holds this many. All shards come to 88 MB, for 14 GiB of blocks.
    const SHARD_CAPACITY: usize = 14_336;

    pub fn new(store: &Store, parent: Option<Digest>) -> Result<Self, Error> {
        let places = vec![HashMap::new(); 256];
        let mut catalog =
            Self { parent, packs: Vec::new(), numbers: HashMap::new(), inherited: 0, places, below: None };
        catalog
            .add_sound(store, &parent.map(|image| store.packs_of(image)).transpose()?.unwrap_or_default())?;
        catalog.inherited = catalog.packs.len() as u32;
        Ok(catalog)
    }

    pub(super) fn over(below: Arc<Self>) -> Self {
        Self {
            parent: below.parent,
            packs: below.packs.clone(),
            numbers: below.numbers.clone(),
            inherited: below.inherited,
            places: vec![HashMap::new(); below.places.len()],
            below: Some(below),
        }
    }

    /// Reads each pack and leaves out the damaged ones, so that nothing new is built on them.
    pub(super) fn add_sound(&mut self, store: &Store, packs: &[PackRef]) -> Result<(), Error> {
        for pack in packs {
            match store.read_frame(pack).and_then(|_| store.read_index(pack)) {
                Ok(index) => _ = self.add(*pack, &decode_index(&index)),
                Err(error @ Error::Damaged(_)) => tracing::warn!(%error, "a pack's blocks are not reused"),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn find(&self, hash: BlockHash) -> Option<Place> {
        let inherited = self.below.as_ref().and_then(|below| below.find(hash));
        inherited.or_else(|| self.places[usize::from(hash.0[0])].get(&hash).map(ShortPlace::place))
    }

    /// Past the cap a block is not remembered, and so would be stored again if it came again.
    pub fn remember(&mut self, hash: BlockHash, place: Place) {
        let shard = usize::from(hash.0[0]);
        let inherited = self.below.as_ref().map_or(0, |below| below.places[shard].len());
        if inherited + self.places[shard].len() < Self::SHARD_CAPACITY
            && let Some(place) = ShortPlace::of(place)
        {
            self.places[shard].entry(hash).or_insert(place);
        }
    }

    /// Gives a number to a pack that is yet to be made.
    pub fn reserve(&mut self) -> u32 {
        self.packs.push(None);
        self.packs.len() as u32 - 1
    }

    pub fn fill(&mut self, number: u32, pack: PackRef) {
        self.packs[number as usize] = Some(pack);
        self.numbers.insert(pack.frame, number);
    }

    pub fn add(&mut self, pack: PackRef, hashes: &[BlockHash]) -> u32 {
        let number = self.number_of(&pack).unwrap_or_else(|| self.reserve());
        self.fill(number, pack);
        (0..).zip(hashes).for_each(|(slot, &hash)| self.remember(hash, Place { pack: number, slot }));
        number
    }

    pub fn number_of(&self, pack: &PackRef) -> Option<u32> {
        self.numbers.get(&pack.frame).copied()
    }

    pub fn parent(&self) -> Option<Digest> {
        self.parent
    }

    pub fn pack(&self, number: u32) -> Option<PackRef> {
        self.packs[number as usize]
    }

    pub fn is_inherited(&self, number: u32) -> bool {
        number < self.inherited
    }
}
