//! Which name in the store belongs to which NodeImage. A save never loses its name to another image.

use serde::{Deserialize, Serialize};

use crate::{
    api::{NodeImage, NodeImageStatus, SavedRanks, StoredImage},
    image::{Named, Store},
    model::{Checksum, Digest, Fault, ImageRef, Rank, Reason},
};

/// What the store notes beside a name, so that status can be rebuilt from the store alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Import { checksum: Option<Checksum> },
    Save { id: Digest, unclean: Vec<Rank> },
}

impl Origin {
    /// Nothing for an image that was packed by hand.
    pub fn of(named: &Named) -> Option<Self> {
        serde_json::from_str(&named.origin).ok()
    }

    pub fn save_id(named: &Named) -> Option<Digest> {
        match Self::of(named)? {
            Self::Save { id, .. } => Some(id),
            Self::Import { .. } => None,
        }
    }
}

pub fn give_name(store: &Store, name: &ImageRef, image: Digest, origin: &Origin) -> Result<(), Fault> {
    ensure_free(store, name, Some(image))?;
    Ok(store.set_name(name, image, &serde_json::json!(origin).to_string())?)
}

fn ensure_free(store: &Store, name: &ImageRef, for_image: Option<Digest>) -> Result<(), Fault> {
    let is_kept = |named: &Named| {
        Some(named.image) != for_image && !matches!(Origin::of(named), Some(Origin::Import { .. }))
    };
    if store.lookup(name)?.is_some_and(|named| is_kept(&named)) {
        let message = format!(
            "the store holds saved disks under this name: choose another, or delete this NodeImage and run \
             `multios image recover {}`",
            name.name
        );
        return Err(Fault::new(Reason::NameTaken, message));
    }
    Ok(())
}

/// Whether `named` is what the NodeImage's source stands for.
fn belongs_to(named: &Named, image: &NodeImage) -> bool {
    let source = &image.spec.source;
    match (&source.stored, &source.snapshot) {
        (Some(stored), _) => stored.digest.is_none_or(|digest| digest == named.image),
        (_, Some(_)) => {
            image.snapshot_mark().is_some_and(|mark| Origin::save_id(named) == Some(mark.id(&named.name)))
        }
        _ => Origin::of(named) == Some(Origin::Import { checksum: source.checksum }),
    }
}

/// The NodeImage's status, if the store has its content. A `stored` source brings a deleted image back.
pub fn find(store: &Store, image: &NodeImage, name: &ImageRef) -> Result<Option<NodeImageStatus>, Fault> {
    let mut found = store.lookup(name)?.filter(|named| belongs_to(named, image));
    if found.is_none() {
        ensure_free(store, name, None)?;
        if let (Some(_), Some(project)) = (&image.spec.source.stored, &name.namespace) {
            found = store
                .names_in(project)?
                .into_iter()
                .rfind(|named| named.name == *name && belongs_to(named, image));
            found.iter().try_for_each(|named| store.set_name(name, named.image, &named.origin))?;
        }
    }
    found.map(|named| describe(store, &named)).transpose()
}

fn describe(store: &Store, named: &Named) -> Result<NodeImageStatus, Fault> {
    let info = store.info(named.image)?;
    let ranks = match Origin::of(named) {
        Some(Origin::Save { unclean, .. }) => Some(SavedRanks {
            count: info.ranks.len().max(1) as u32,
            stale: (0..)
                .zip(&info.ranks)
                .filter(|(_, rank)| rank.stale)
                .map(|(rank, _)| Rank(rank))
                .collect(),
            unclean,
        }),
        _ => None,
    };
    Ok(NodeImageStatus {
        standing: Default::default(),
        stored: Some(StoredImage { digest: info.digest, size: info.size, sector_size: info.sector_size }),
        own_size: Some(info.own),
        parent: info.parent,
        ranks,
    })
}

/// Marks the NodeImage's own content as deleted, and nothing else of that name.
pub fn retire(store: &Store, image: &NodeImage, name: &ImageRef) -> Result<(), Fault> {
    if store.lookup(name)?.is_some_and(|named| belongs_to(&named, image)) {
        store.delete(name, jiff::Timestamp::now())?;
    }
    Ok(())
}
