//! The store's side of a save: disks that are told span by span, over a base image.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::{Mutex, MutexGuard};

use super::{
    BLOCK, Bases, BlockHash, Catalog, Error, Layout, LayoutBuilder, Lease, Manifest, Packed, Pin, Place,
    RankDisk, SPAN_BLOCKS, Snapshot, Span, Store, Table, decode_frame, decode_index, hash_blocks,
};
use crate::model::{Digest, Name, Rank, Size};

const CACHED_INDEXES: usize = 16;

/// What the disks of one save share: the base's blocks, and the new ones stored so far.
pub struct Draft {
    store: Store,
    pin: Pin,
    catalog: Mutex<Catalog>,
    _base: Option<Lease>,
}

/// One disk of a save.
pub struct DiskDraft {
    draft: Arc<Draft>,
    /// The disk that this rank was given.
    given: Layout,
    /// The catalog's number for each of its packs. A damaged one has none.
    numbers: Vec<Option<u32>>,
    indexes: VecDeque<(u32, Vec<BlockHash>)>,
    builder: LayoutBuilder,
}

impl Draft {
    /// Goes on from what earlier drafts with this `id` have stored.
    pub fn open(store: &Store, bases: &Bases, base: Option<Digest>, id: &Name) -> Result<Self, Error> {
        let _base = base.map(|image| store.lease(image)).transpose()?;
        let pin = store.pin(id)?;
        let mut catalog = Catalog::over(bases.catalog(store, base)?);
        catalog.add_sound(store, &pin.packs()?)?;
        Ok(Self { store: store.clone(), pin, catalog: Mutex::new(catalog), _base })
    }

    pub fn catalog(&self) -> MutexGuard<'_, Catalog> {
        self.catalog.lock()
    }

    /// Stores a frame as a pack and returns its number, unless its blocks have other hashes.
    pub fn accept(&self, hashes: &[BlockHash], frame: &[u8]) -> Result<Option<u32>, Error> {
        let mut blocks = vec![0; hashes.len() * BLOCK];
        let is_compact = frame.len() <= zstd::zstd_safe::compress_bound(blocks.len());
        if !is_compact
            || !decode_frame(frame, hashes.len(), &mut blocks)
                .is_ok_and(|blocks| hash_blocks(blocks) == hashes)
        {
            return Ok(None);
        }
        let pack = self.pin.put_pack(hashes, frame)?;
        Ok(Some(self.catalog().add(pack, hashes)))
    }

    pub fn disk(self: Arc<Self>, rank: Rank) -> Result<DiskDraft, Error> {
        let base = self.catalog().parent();
        let given = base.map(|image| self.store.layout(image, Some(rank))).transpose()?.unwrap_or_default();
        let numbers = given.packs.iter().map(|pack| self.catalog().number_of(pack)).collect();
        Ok(DiskDraft {
            draft: self,
            given,
            numbers,
            indexes: VecDeque::new(),
            builder: LayoutBuilder::default(),
        })
    }
}

impl DiskDraft {
    /// Whether the span is as it was given, and the store still has it.
    pub fn is_unchanged(&self, span: &Span) -> bool {
        let mut extents = self.given.extents_in(Span::blocks(span.number));
        self.given.span_hash(span.number) == span.hash
            && extents.all(|extent| self.numbers[extent.place.pack as usize].is_some())
    }

    /// Spans are pushed in disk order.
    pub fn push_unchanged(&mut self, number: u64) -> Result<(), Error> {
        let mut hashes = [BlockHash::ZERO; SPAN_BLOCKS as usize];
        let mut places = [None; SPAN_BLOCKS as usize];
        for (block, place) in self.given.places_in_span(number).collect::<Vec<_>>() {
            let position = (block % SPAN_BLOCKS) as usize;
            hashes[position] = self.given_hash(place)?;
            places[position] = self.numbers[place.pack as usize].map(|pack| Place { pack, ..place });
        }
        self.push(number, &hashes, |position| places[position])
    }

    pub fn push(
        &mut self,
        number: u64,
        hashes: &[BlockHash],
        place: impl Fn(usize) -> Option<Place>,
    ) -> Result<(), Error> {
        let missing = || Error::NotFound(format!("copy of a block in MiB {number} of the disk"));
        self.builder.push_span(number, hashes, |position, _| place(position).ok_or_else(missing))
    }

    /// Makes the disk an image, durably. Zeros at its end are left off, down to the size of the
    /// image that it was given or of its partitions, so that it fits other machines.
    pub fn commit(self, disk_size: Size, table: &Table) -> Result<Packed, Error> {
        let size =
            Size(table.claimed.max(self.builder.end() * BLOCK as u64)).min(disk_size).max(self.given.size);
        let layout = self.builder.finish(size, table, &self.draft.catalog());
        self.draft.store.packed(self.draft.pin.put_manifest(&Manifest::Disk(layout))?)
    }

    fn given_hash(&mut self, place: Place) -> Result<BlockHash, Error> {
        if let Some((_, index)) = self.indexes.iter().find(|(pack, _)| *pack == place.pack) {
            return Ok(index[usize::from(place.slot)]);
        }
        let index = self.draft.store.read_index(&self.given.packs[place.pack as usize])?;
        self.indexes.truncate(CACHED_INDEXES - 1);
        self.indexes.push_front((place.pack, decode_index(&index)));
        self.given_hash(place)
    }
}

impl Store {
    /// Makes one image of each rank's saved disk. A rank that has none is marked stale, and keeps
    /// the disk that `base` gave it. The same input gives the same digest.
    pub fn commit_snapshot(&self, base: Digest, ranks: &[Option<Digest>]) -> Result<Packed, Error> {
        let pin = self.temporary_pin()?;
        pin.add_image(base)?;
        let given = self.as_snapshot(base)?;
        let mut snapshot = Snapshot { parent: base, reference: given.reference, ranks: Vec::new() };
        for (rank, saved) in (0..).map(Rank).zip(ranks) {
            let disk = saved.unwrap_or_else(|| given.disk_of(Some(rank)));
            pin.add_image(disk)?;
            snapshot.ranks.push(RankDisk { disk: self.as_snapshot(disk)?.reference, stale: saved.is_none() });
        }
        self.packed(pin.put_manifest(&Manifest::Snapshot(snapshot))?)
    }
}
