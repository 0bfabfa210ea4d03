//! Makes a disk read as an image, then zeros. `docs/propagation.md` gives the steps and their order.

mod device;
mod plan;
mod target;
mod writer;

use std::{net::SocketAddr, path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

use self::{device::Device, plan::Plan, target::Target};
use crate::{
    image::Layout,
    model::{Digest, Fault, Reason, Secret, Size, WriteReport},
    relay::{Member, Supply, blocking},
};

/// Joins the tree that `key` admits to, and writes its image. On success the disk is flushed.
/// `progress` gets the bytes done and their total. Dropping the future stops the writing.
pub async fn write(
    from: SocketAddr,
    key: &Secret,
    image: Option<Digest>,
    disk: &Path,
    progress: impl Fn(Size, Size) + Send + Sync,
) -> Result<WriteReport, Fault> {
    write_as(Member { hub: from, key: key.clone(), image, rank: None }, disk, progress).await
}

pub async fn write_as(
    member: Member,
    disk: &Path,
    progress: impl Fn(Size, Size) + Send + Sync,
) -> Result<WriteReport, Fault> {
    let stop = CancellationToken::new();
    let _stop_on_drop = stop.clone().drop_guard();
    let path: Arc<Path> = std::path::absolute(disk).as_deref().unwrap_or(disk).into();
    let name = path.display().to_string();
    member.run(name, move |supply| write_from(supply, &Device::open(&path, stop)?), progress).await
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

fn write_from(supply: &Supply, device: &Device) -> Result<WriteReport, Fault> {
    let shipment = supply.shipment()?;
    check_fit(&shipment.layout, device)?;
    let plan = Plan::blind(&shipment.layout, &device.used_ranges()?);
    writer::carry_out(plan, &shipment, device, supply)?;
    Ok(device.report())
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
