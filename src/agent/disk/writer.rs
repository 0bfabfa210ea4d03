//! Carries out a plan. Several threads each decompress a parcel and write it, so the processor
//! and the disk work at once. Zeroing fills the time in which no parcel waits.

use std::{
    collections::HashMap,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::{
    device::{BLOCK_BYTES, Device},
    moves::Move,
    on_threads,
    plan::Plan,
    target::Target,
};
use crate::{
    image::{Buffer, Extent, PACK_BLOCKS, PACK_BYTES, decode_frame},
    model::Fault,
    relay::{Delivery, Item, Shipment, Slots, Stage, Supply, Wants},
};

/// Parcels wait while a step is zeroed, so it is short even where zeros must be written out.
const ZERO_STEP: u64 = 8192;

pub fn carry_out(plan: Plan, shipment: &Shipment, device: &Device, supply: &Supply) -> Result<(), Fault> {
    let mut extents: HashMap<Item, Vec<Extent>> = HashMap::new();
    supply.expect(plan.blocks() * BLOCK_BYTES);
    for extent in plan.fetch {
        extents.entry(Item::Blocks(shipment.numbers[extent.place.pack as usize])).or_default().push(extent);
    }
    let (mut wants, mut owed) = (Wants::default(), 0);
    for (&item, extents) in &extents {
        let mut slots = Slots::default();
        owed += extents.iter().map(|extent| slots.0.insert_range(extent.slots())).sum::<u64>();
        wants.add(item, &slots);
    }
    supply.want(wants, Stage::Blocks);

    let target = Target::disarm(device, shipment.layout.size)?;
    move_blocks(plan.moves, &target, supply)?;
    let zero = Mutex::new(plan.zero.into_iter().rev().collect());
    let writer =
        Writer { target: &target, supply, extents, owed: Mutex::new(owed), zero, failed: false.into() };
    on_threads(|thread| writer.work(thread == 0).inspect_err(|_| writer.failed.store(true, Relaxed)))?;
    target.commit()
}

fn move_blocks(batches: Vec<Vec<Move>>, target: &Target, supply: &Supply) -> Result<(), Fault> {
    let mut buffer = Buffer::new(PACK_BYTES);
    for mut batch in batches {
        let mut sources: Vec<u64> = batch.iter().map(|step| step.from).collect();
        sources.sort_unstable();
        sources.dedup();
        target.gather(&sources, &mut buffer)?;
        batch.sort_unstable_by_key(|step| step.to);
        let position = |from| sources.partition_point(|&source| source < from);
        target.scatter(&buffer, batch.iter().map(|step| (step.to, position(step.from))))?;
        supply.advance(batch.len() as u64 * BLOCK_BYTES);
    }
    Ok(())
}

struct Writer<'a> {
    target: &'a Target<'a>,
    supply: &'a Supply,
    extents: HashMap<Item, Vec<Extent>>,
    /// How many slots are still to come. The thread that holds this waits for the next parcel.
    owed: Mutex<u64>,
    /// The last comes first.
    zero: Mutex<Vec<Range<u64>>>,
    failed: AtomicBool,
}

impl Writer<'_> {
    /// Only one thread `zeroes` while parcels are due, so that the others are free for them.
    fn work(&self, zeroes: bool) -> Result<(), Fault> {
        let mut buffer = Buffer::new(PACK_BYTES);
        while !self.failed.load(Relaxed) {
            if zeroes && !self.supply.has_next() && self.zero_step()? {
                continue;
            }
            match self.next_delivery()? {
                Some(delivery) => self.write(delivery, &mut buffer)?,
                None if self.zero_step()? => {}
                None => break,
            }
        }
        Ok(())
    }

    fn next_delivery(&self) -> Result<Option<Delivery>, Fault> {
        let mut owed = self.owed.lock();
        if *owed == 0 {
            return Ok(None);
        }
        // Nothing more may come after a failure, so the other threads must not wait.
        let delivery = self.supply.next().inspect_err(|_| {
            self.failed.store(true, Relaxed);
            *owed = 0;
        })?;
        *owed -= delivery.fresh.0.len();
        Ok(Some(delivery))
    }

    fn write(&self, delivery: Delivery, buffer: &mut [u8]) -> Result<(), Fault> {
        let blocks = decode_frame(&delivery.body, delivery.slots.0.len() as usize, buffer)?;
        let mut positions = [None; PACK_BLOCKS];
        for (position, slot) in
            delivery.slots.0.iter().enumerate().filter(|&(_, slot)| delivery.fresh.0.contains(slot))
        {
            positions[slot as usize] = Some(position);
        }
        let places =
            self.extents.get(&delivery.item).into_iter().flatten().flat_map(|extent| extent.places());
        let mut count = 0;
        let fresh = places.filter_map(|(block, place)| Some((block, positions[usize::from(place.slot)]?)));
        self.target.scatter(blocks, fresh.inspect(|_| count += 1))?;
        self.supply.advance(count * BLOCK_BYTES);
        Ok(())
    }

    /// Returns false if nothing is left to zero.
    fn zero_step(&self) -> Result<bool, Fault> {
        let mut left = self.zero.lock();
        let Some(blocks) = left.pop() else { return Ok(false) };
        let end = blocks.end.min(blocks.start + ZERO_STEP);
        left.extend((end < blocks.end).then_some(end..blocks.end));
        drop(left);
        self.target.zero(blocks.start..end)?;
        self.supply.advance((end - blocks.start) * BLOCK_BYTES);
        Ok(true)
    }
}
