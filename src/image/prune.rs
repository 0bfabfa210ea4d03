//! Upkeep: garbage collection, and checking what is stored.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io,
    path::Path,
};

use jiff::{SignedDuration, Timestamp};

use super::{
    Error, Manifest, Named, PACK_BYTES, Store, decode_frame, decode_index, hash_blocks,
    pin::{Pinned, read_journal},
    store::{Folder, list, or_missing},
};
use crate::model::{Digest, Size};

/// How long a deleted image, or an idle save's journal, is kept.
const GRACE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What a collection removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    /// Manifests: a snapshot has one more for each rank.
    pub images: usize,
    pub packs: usize,
    pub freed: Size,
}

impl Named {
    /// When a deleted image may be collected.
    pub fn kept_until(&self) -> Option<Timestamp> {
        self.deleted.map(|deleted| deleted.saturating_add(GRACE).unwrap_or(Timestamp::MAX))
    }
}

impl Store {
    /// Removes all that no name, pin, lease or entry of `keep` leads to. It needs no free space,
    /// and may be killed at any point. If a manifest that counts cannot be read, nothing is removed.
    pub fn prune(&self, now: Timestamp, keep: &[Digest]) -> Result<Pruned, Error> {
        let _alone = self.lock(Folder::Packs, File::lock)?;
        let has_expired = |named: &Named| named.kept_until().is_some_and(|until| until <= now);
        let (expired, live): (Vec<_>, Vec<_>) = self.names()?.into_iter().partition(has_expired);
        let mut roots: Vec<Digest> =
            live.iter().map(|named| named.image).chain(keep.iter().copied()).collect();
        let mut marked = HashSet::new();
        for entry in self.pinned(now)? {
            match entry {
                Pinned::Image(image) => roots.push(image),
                Pinned::Pack(pack) => marked.extend([pack.frame]),
            }
        }
        for path in list(&self.folder(Folder::Manifests))? {
            if is_in_use(&path)? {
                roots.extend(digest_of(&path));
            }
        }
        self.mark(roots, &mut marked)?;

        // Manifests go first, so that none ever outlives its packs.
        let mut freed = Size(0);
        let images = self.sweep(Folder::Manifests, &marked, &mut freed)?;
        let packs = self.sweep(Folder::Packs, &marked, &mut freed)?;
        for path in list(&self.folder(Folder::Unfinished))? {
            freed.0 += remove(&path)?;
        }
        for Named { name, .. } in &expired {
            self.edit_history(name, |history| {
                history.retain(|named| !has_expired(named));
                Ok(())
            })?;
        }
        Ok(Pruned { images, packs, freed })
    }

    /// Reads every byte of an image, and checks each block against its hash.
    pub fn verify(&self, image: Digest) -> Result<(), Error> {
        let _lease = self.lease(image)?;
        let mut buffer = vec![0; PACK_BYTES];
        for pack in self.packs_of(image)? {
            let blocks = decode_frame(&self.read_frame(&pack)?, pack.blocks.into(), &mut buffer)?;
            if hash_blocks(blocks) != decode_index(&self.read_index(&pack)?) {
                return Err(Error::Damaged(format!("pack {} does not match its index", pack.frame.short())));
            }
        }
        Ok(())
    }

    /// The entries of the pins that still count. The other pins are removed.
    fn pinned(&self, now: Timestamp) -> Result<Vec<Pinned>, Error> {
        let mut entries = Vec::new();
        for path in list(&self.folder(Folder::Pins))? {
            let is_temporary = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            let written =
                path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.try_into().ok());
            let is_idle = written.is_some_and(|written| now.duration_since(written) >= GRACE);
            if (is_temporary || is_idle) && !is_in_use(&path)? {
                remove(&path)?;
            } else {
                entries.extend(read_journal(&path)?);
            }
        }
        Ok(entries)
    }

    fn mark(&self, mut images: Vec<Digest>, marked: &mut HashSet<Digest>) -> Result<(), Error> {
        while let Some(image) = images.pop() {
            match marked.insert(image).then(|| self.manifest(image)) {
                Some(Ok(Manifest::Disk(layout))) => marked.extend(layout.packs.iter().map(|pack| pack.frame)),
                Some(Ok(Manifest::Snapshot(snapshot))) => images.extend(snapshot.disks()),
                Some(Err(Error::NotFound(_))) | None => {}
                Some(Err(error)) => return Err(error),
            }
        }
        Ok(())
    }

    fn sweep(&self, folder: Folder, marked: &HashSet<Digest>, freed: &mut Size) -> Result<usize, Error> {
        let mut garbage = list(&self.folder(folder))?;
        garbage.retain(|path| digest_of(path).is_some_and(|digest| !marked.contains(&digest)));
        for path in &garbage {
            freed.0 += remove(path)?;
        }
        self.sync(folder).map(|()| garbage.len())
    }
}

fn digest_of(path: &Path) -> Option<Digest> {
    path.file_name()?.to_str()?.parse().ok()
}

fn is_in_use(path: &Path) -> Result<bool, Error> {
    let probe = File::open(path).and_then(|file| match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(true),
        other => other.map(|()| false).map_err(io::Error::from),
    });
    or_missing(probe, path)
}

/// Returns the bytes freed.
fn remove(path: &Path) -> Result<u64, Error> {
    or_missing(path.metadata().and_then(|file| fs::remove_file(path).map(|()| file.len())), path)
}
