//! What members ask for.

use std::{collections::BTreeMap, ops::RangeInclusive};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::image::PACK_BLOCKS;

/// Something that a hub can send. Disks and packs are numbered across the whole tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Item {
    Manifest(u32),
    Index(u32),
    Blocks(u32),
}

/// The last kind of item for which all wants have been told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Start,
    Manifest,
    Indexes,
    Blocks,
    /// All wants have been met, too.
    Finished,
}

impl Item {
    fn stage(self) -> Stage {
        match self {
            Self::Manifest(_) => Stage::Manifest,
            Self::Index(_) => Stage::Indexes,
            Self::Blocks(_) => Stage::Blocks,
        }
    }
}

/// Some of a pack's blocks. A manifest or an index has the one slot 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<RangeInclusive<u32>>", try_from = "Vec<RangeInclusive<u32>>")]
pub struct Slots(pub RoaringBitmap);

impl Slots {
    pub fn from_range(slots: std::ops::Range<u32>) -> Self {
        let mut set = RoaringBitmap::new();
        set.insert_range(slots);
        Self(set)
    }
}

impl From<Slots> for Vec<RangeInclusive<u32>> {
    fn from(slots: Slots) -> Self {
        let mut slots = slots.0.iter();
        std::iter::from_fn(|| slots.next_range()).collect()
    }
}

impl TryFrom<Vec<RangeInclusive<u32>>> for Slots {
    type Error = &'static str;

    fn try_from(runs: Vec<RangeInclusive<u32>>) -> Result<Self, Self::Error> {
        let mut set = RoaringBitmap::new();
        for run in runs {
            if *run.end() as usize >= PACK_BLOCKS {
                return Err("a slot is past the end of any pack");
            }
            set.insert_range(run);
        }
        Ok(Self(set))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wants(BTreeMap<Item, Slots>);

impl Wants {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Wants an item that has no parts.
    pub fn add_whole(&mut self, item: Item) {
        self.add(item, &Slots::from_range(0..1));
    }

    pub fn add(&mut self, item: Item, slots: &Slots) {
        if !slots.0.is_empty() {
            self.0.entry(item).or_default().0 |= &slots.0;
        }
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(item, slots)| self.add(item, slots));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Item, &Slots)> {
        self.0.iter().map(|(&item, slots)| (item, slots))
    }

    pub(super) fn get(&self, item: Item) -> Option<&Slots> {
        self.0.get(&item)
    }

    pub(super) fn any_of(&self, item: Item, slots: &Slots) -> bool {
        self.get(item).is_some_and(|wanted| !wanted.0.is_disjoint(&slots.0))
    }

    /// Returns those of the slots that were wanted.
    pub(super) fn remove(&mut self, item: Item, slots: &Slots) -> Slots {
        let wanted = self.0.remove(&item).unwrap_or_default();
        self.add(item, &Slots(&wanted.0 - &slots.0));
        Slots(wanted.0 & &slots.0)
    }

    pub(super) fn pop_first(&mut self) -> Option<(Item, Slots)> {
        self.0.pop_first()
    }

    /// Takes out the items of this stage and the ones before.
    pub(super) fn take_through(&mut self, stage: Stage) -> Self {
        let first_later = self.0.keys().find(|item| item.stage() > stage).copied();
        let later = first_later.map(|item| self.0.split_off(&item)).unwrap_or_default();
        Self(std::mem::replace(&mut self.0, later))
    }
}
