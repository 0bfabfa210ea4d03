//! What people want to know about an image.

use std::collections::HashMap;

use serde::Serialize;

use super::{Error, Manifest, PackRef, Store};
use crate::model::{Digest, Size};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageInfo {
    pub digest: Digest,
    /// The least disk that holds it. For a snapshot, that holds any of its ranks.
    pub size: Size,
    /// All its packs.
    pub stored: Size,
    /// The packs that it added to its parent's.
    pub own: Size,
    /// Known only if the image has a GPT.
    pub sector_size: Option<Size>,
    /// Whether it has the signature of an MBR or a GPT.
    pub partitioned: bool,
    pub parent: Option<Digest>,
    /// Empty unless it is a snapshot.
    pub ranks: Vec<RankInfo>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct RankInfo {
    pub disk: Digest,
    pub size: Size,
    /// The new packs that this rank uses. Other ranks may use them too.
    pub own: Size,
    pub stale: bool,
}

impl Store {
    pub fn info(&self, image: Digest) -> Result<ImageInfo, Error> {
        let _lease = self.lease(image)?;
        let reference = self.layout(image, None)?;
        let mut info = ImageInfo {
            digest: image,
            size: reference.size,
            stored: total(&self.packs_of(image)?),
            own: total(reference.own_packs()),
            sector_size: reference.sector_size,
            partitioned: reference.partitioned,
            parent: reference.parent,
            ranks: Vec::new(),
        };
        if let Manifest::Snapshot(snapshot) = self.manifest(image)? {
            let mut own = HashMap::new();
            for rank in &snapshot.ranks {
                let layout = self.layout(rank.disk, None)?;
                let added = if rank.stale { &[][..] } else { layout.own_packs() };
                own.extend(added.iter().map(|pack| (pack.frame, pack.file_size())));
                info.size = info.size.max(layout.size);
                let own = total(added);
                info.ranks.push(RankInfo { disk: rank.disk, size: layout.size, own, stale: rank.stale });
            }
            (info.parent, info.own) = (Some(snapshot.parent), Size(own.values().sum()));
        }
        Ok(info)
    }
}

fn total(packs: &[PackRef]) -> Size {
    Size(packs.iter().map(PackRef::file_size).sum())
}
