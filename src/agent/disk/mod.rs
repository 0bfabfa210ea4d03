//! Makes a disk read as an image, then zeros. `docs/propagation.md` gives the steps and their order.

mod device;
mod moves;
mod plan;
mod sample;
mod save;
mod scan;
mod target;
mod writer;

use std::{collections::HashMap, net::SocketAddr, ops::Range, path::Path, sync::Arc, thread};

use tokio_util::sync::CancellationToken;

pub use self::save::{Scan, scan};
use self::{
    device::Device,
    plan::{Indexes, Plan},
    scan::Contents,
    target::Target,
};
use crate::{
    image::{Layout, SPAN, decode_index},
    model::{Digest, Fault, Reason, Secret, Size, WriteReport},
    relay::{Item, Member, Shipment, Stage, Supply, Wants, blocking},
};

/// How a write learns which blocks the disk already has.
pub enum Reuse {
    /// It reads the parts of the disk that a sample shows to be of use.
    Sampled,
    Scanned(Scan),
    /// It does not, and writes every block.
    Nothing,
}

/// Joins the tree that `key` admits to, and writes its image. On success the disk is flushed.
/// `progress` gets the bytes done and their total. Dropping the future stops the writing.
pub async fn write(
    from: SocketAddr,
    key: &Secret,
    image: Option<Digest>,
    disk: &Path,
    progress: impl Fn(Size, Size) + Send + Sync,
) -> Result<WriteReport, Fault> {
    write_as(Member { hub: from, key: key.clone(), image, rank: None }, disk, Reuse::Sampled, progress).await
}

pub async fn write_as(
    member: Member,
    disk: &Path,
    reuse: Reuse,
    progress: impl Fn(Size, Size) + Send + Sync,
) -> Result<WriteReport, Fault> {
    let stop = CancellationToken::new();
    let _stop_on_drop = stop.clone().drop_guard();
    let path: Arc<Path> = std::path::absolute(disk).as_deref().unwrap_or(disk).into();
    let name = path.display().to_string();
    member.run(name, move |supply| write_from(supply, &Device::open(&path, stop)?, reuse), progress).await
}

/// Zeroes a whole disk.
pub async fn erase(disk: &Path) -> Result<WriteReport, Fault> {
    let (stop, path) = (CancellationToken::new(), disk.to_owned());
    let _stop_on_drop = stop.clone().drop_guard();
    blocking(move || {
        let device = Device::open(&path, stop)?;
        let target = Target::disarm(&device, Size(0))?;
        device.used_ranges()?.into_iter().try_for_each(|blocks| target.zero(blocks))?;
        target.commit()?;
        Ok(device.report())
    })
    .await
}

fn write_from(supply: &Supply, device: &Device, reuse: Reuse) -> Result<WriteReport, Fault> {
    let shipment = supply.shipment()?;
    check_fit(&shipment.layout, device)?;
    let used = device.used_ranges()?;
    let contents = match reuse {
        // A disk that cannot be read may still take the image, since writing mends bad sectors.
        Reuse::Sampled => {
            read_what_is_of_use(&shipment.layout, device, &used, supply).unwrap_or_else(|fault| {
                tracing::warn!(%fault, "nothing on the disk is reused");
                Contents::default()
            })
        }
        Reuse::Scanned(scan) => scan.into_contents(),
        Reuse::Nothing => Contents::default(),
    };
    let indexes = fetch_indexes(&shipment, &contents, supply)?;
    writer::carry_out(Plan::new(&shipment.layout, &used, contents, indexes), &shipment, device, supply)?;
    Ok(device.report())
}

fn read_what_is_of_use(
    layout: &Layout,
    device: &Device,
    used: &[Range<u64>],
    supply: &Supply,
) -> Result<Contents, Fault> {
    let spans = sample::worth_reading(layout, device, scan::spans_of(used))?;
    supply.expect(spans.len() * SPAN as u64);
    Contents::read(device, spans, |bytes| supply.advance(bytes))
}

fn fetch_indexes(shipment: &Shipment, contents: &Contents, supply: &Supply) -> Result<Indexes, Fault> {
    let packs = plan::packs_to_compare(&shipment.layout, contents);
    let mut missing: HashMap<Item, u32> =
        packs.iter().map(|pack| (Item::Index(shipment.numbers[pack as usize]), pack)).collect();
    let mut wants = Wants::default();
    missing.keys().for_each(|&item| wants.add_whole(item));
    supply.want(wants, Stage::Indexes);
    let mut indexes = Indexes::new();
    while !missing.is_empty() {
        let delivery = supply.next()?;
        indexes.extend(missing.remove(&delivery.item).map(|pack| (pack, decode_index(&delivery.body))));
    }
    Ok(indexes)
}

/// Runs `work` on two to four threads, each with its number, so that the disk and the processors work at once.
fn on_threads(work: impl Fn(usize) -> Result<(), Fault> + Sync) -> Result<(), Fault> {
    let (count, work) = (thread::available_parallelism().map_or(2, usize::from).clamp(2, 4), &work);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || work(number))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn check_fit(image: &Layout, disk: &Device) -> Result<(), Fault> {
    let path = disk.path().display();
    if image.size > disk.size() {
        let (needed, there) = (image.size, disk.size());
        let message = format!(
            "{path} is too small: the image needs {needed} ({} bytes), and it has {there} ({})",
            needed.0, there.0
        );
        return Err(Fault::new(Reason::DiskTooSmall, message));
    }
    match image.sector_size.zip(disk.sector_size()) {
        Some((Size(made_for), Size(found))) if made_for != found => {
            let message = format!(
                "the image's partition table is for {made_for}-byte sectors, but {path} has {found}-byte sectors"
            );
            Err(Fault::new(Reason::SectorSizeMismatch, message))
        }
        _ => Ok(()),
    }
}
