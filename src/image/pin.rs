//! The two ways to keep data that has no name from being collected.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::{
    BlockHash, Error, ImageInfo, Manifest, PackRef, Store,
    store::{Folder, or_missing},
};
use crate::model::{Digest, Name};

/// Keeps an image while this process uses it. It is a lock, so it works on a full store.
#[derive(Debug)]
pub struct Lease {
    _manifest: File,
}

/// An image that has no name yet. It is safe from collection until this is dropped.
#[derive(Debug)]
pub struct Packed {
    pub info: ImageInfo,
    _lease: Lease,
}

/// A journal of packs and images to keep. All that is added to the store goes through one.
#[derive(Debug)]
pub struct Pin {
    store: Store,
    path: PathBuf,
    journal: File,
    temporary: Option<TempPath>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Pinned {
    Pack(PackRef),
    Image(Digest),
}

impl Store {
    pub fn lease(&self, image: Digest) -> Result<Lease, Error> {
        let _no_collection = self.lock(Folder::Packs, File::lock_shared)?;
        let manifest = self.open_manifest(image)?;
        manifest.lock_shared().map_err(Error::at(&self.path(Folder::Manifests, image)))?;
        Ok(Lease { _manifest: manifest })
    }

    pub(super) fn packed(&self, image: Digest) -> Result<Packed, Error> {
        Ok(Packed { _lease: self.lease(image)?, info: self.info(image)? })
    }

    /// Opens the pin of this name, or makes it. It lasts until `unpin`, or until it has been
    /// closed and unchanged for 7 days.
    pub fn pin(&self, id: &Name) -> Result<Pin, Error> {
        let _no_collection = self.lock(Folder::Packs, File::lock_shared)?;
        let path = self.path(Folder::Pins, id);
        let journal = File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
        journal.lock_shared().map_err(Error::at(&path))?;
        self.sync(Folder::Pins)?;
        Ok(Pin { store: self.clone(), path, journal, temporary: None })
    }

    pub fn unpin(&self, id: &Name) -> Result<(), Error> {
        let path = self.path(Folder::Pins, id);
        or_missing(fs::remove_file(&path), &path)
    }

    /// A pin that lasts until it is dropped or this process dies. Its name starts with a dot.
    pub(super) fn temporary_pin(&self) -> Result<Pin, Error> {
        let _no_collection = self.lock(Folder::Packs, File::lock_shared)?;
        let folder = self.folder(Folder::Pins);
        let file = tempfile::Builder::new().prefix(".").append(true).tempfile_in(&folder);
        let (journal, path) = file.map_err(Error::at(&folder))?.into_parts();
        journal.lock_shared().map_err(Error::at(&path))?;
        Ok(Pin { store: self.clone(), path: path.to_path_buf(), journal, temporary: Some(path) })
    }
}

impl Pin {
    /// Stores a frame whose blocks have these hashes. A damaged copy of it is replaced.
    pub fn put_pack(&self, hashes: &[BlockHash], frame: &[u8]) -> Result<PackRef, Error> {
        let (pack, index) = PackRef::describe(hashes, frame);
        let _no_collection = self.store.lock(Folder::Packs, File::lock_shared)?;
        self.store.put(&self.store.path(Folder::Packs, pack.frame), &[&index, frame])?;
        self.record(&Pinned::Pack(pack))?;
        Ok(pack)
    }

    /// Stores a manifest. On return it is durable, and so are its packs and this pin.
    pub fn put_manifest(&self, manifest: &Manifest) -> Result<Digest, Error> {
        let bytes = manifest.encode()?;
        let image = Digest::of(&bytes);
        let _no_collection = self.store.lock(Folder::Packs, File::lock_shared)?;
        // The journal may have been removed under a save that went on.
        if let Manifest::Disk(layout) = manifest
            && let Some(lost) =
                layout.packs.iter().find(|pack| !self.store.path(Folder::Packs, pack.frame).exists())
        {
            return Err(Error::NotFound(format!("pack {}", lost.frame.short())));
        }
        self.store.sync(Folder::Packs)?;
        // Replacing a sound file would cut off the leases on it.
        if self.store.manifest_bytes(image).ok().as_ref() != Some(&bytes) {
            self.store.put(&self.store.path(Folder::Manifests, image), &[&bytes])?;
        }
        self.store.sync(Folder::Manifests)?;
        self.add_image(image)?;
        Ok(image)
    }

    /// Keeps an image that is in the store.
    pub fn add_image(&self, image: Digest) -> Result<(), Error> {
        let _no_collection = self.store.lock(Folder::Packs, File::lock_shared)?;
        self.store.open_manifest(image)?;
        self.record(&Pinned::Image(image))?;
        match self.temporary {
            Some(_) => Ok(()),
            None => self.journal.sync_data().map_err(Error::at(&self.path)),
        }
    }

    /// The packs that were stored through this pin, by any process.
    pub fn packs(&self) -> Result<Vec<PackRef>, Error> {
        let pack = |entry| if let Pinned::Pack(pack) = entry { Some(pack) } else { None };
        Ok(read_journal(&self.path)?.into_iter().filter_map(pack).collect())
    }

    fn record(&self, entry: &Pinned) -> Result<(), Error> {
        // The line break comes first, so that a line torn by a crash spoils no other.
        let line = format!("\n{}", serde_json::json!(entry));
        (&self.journal).write_all(line.as_bytes()).map_err(Error::at(&self.path))
    }
}

pub(super) fn read_journal(path: &Path) -> Result<Vec<Pinned>, Error> {
    let bytes = or_missing(fs::read(path), path)?;
    Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}
