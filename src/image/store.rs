//! The store's folder: immutable packs and manifests, each named by its hash.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    os::unix::fs::{DirBuilderExt, FileExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Error, Layout, Manifest, PackRef, Snapshot};
use crate::model::{Digest, Rank};

/// Any number of threads and processes may use one store. Every method blocks.
#[derive(Clone, Debug)]
pub struct Store {
    root: Arc<Path>,
}

#[derive(Clone, Copy)]
pub(super) enum Folder {
    Packs,
    Manifests,
    Names,
    Pins,
    Unfinished,
}

impl Store {
    /// Creates the store if there is none.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let store = Self { root: dir.as_ref().into() };
        for folder in [Folder::Packs, Folder::Manifests, Folder::Names, Folder::Pins, Folder::Unfinished] {
            let path = store.folder(folder);
            if !path.is_dir() {
                fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(Error::at(&path))?;
                sync_folder(&store.root)?;
                sync_folder(&store.root.join(".."))?;
            }
        }
        Ok(store)
    }

    pub fn exists(dir: &Path) -> bool {
        Self { root: dir.into() }.folder(Folder::Packs).is_dir()
    }

    pub(super) fn folder(&self, folder: Folder) -> PathBuf {
        self.root.join(match folder {
            Folder::Packs => "packs",
            Folder::Manifests => "manifests",
            Folder::Names => "names",
            Folder::Pins => "pins",
            Folder::Unfinished => "unfinished",
        })
    }

    pub(super) fn path(&self, folder: Folder, name: impl ToString) -> PathBuf {
        self.folder(folder).join(name.to_string())
    }

    /// Locks a folder until the result is dropped. Whoever adds a file or a root holds `Packs`
    /// shared, and a collection holds it alone.
    pub(super) fn lock(&self, folder: Folder, how: fn(&File) -> io::Result<()>) -> Result<File, Error> {
        let path = self.folder(folder);
        File::open(&path).and_then(|file| how(&file).map(|()| file)).map_err(Error::at(&path))
    }

    /// Makes a file appear whole or not at all. It is durable once its folder is synced.
    pub(super) fn put(&self, path: &Path, parts: &[&[u8]]) -> Result<(), Error> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.folder(Folder::Unfinished))?;
            parts.iter().try_for_each(|part| file.write_all(part))?;
            file.as_file().sync_data()?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        write().map_err(Error::at(path))
    }

    pub(super) fn sync(&self, folder: Folder) -> Result<(), Error> {
        sync_folder(&self.folder(folder))
    }

    pub(super) fn open_manifest(&self, image: Digest) -> Result<File, Error> {
        let path = self.path(Folder::Manifests, image);
        File::open(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::NotFound(format!("image {}", image.short())),
            _ => Error::at(&path)(cause),
        })
    }

    /// A manifest as it is stored. `Manifest::decode` checks it.
    pub fn manifest_bytes(&self, image: Digest) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        io::copy(&mut self.open_manifest(image)?, &mut bytes).map_err(Error::at(&self.root))?;
        Ok(bytes)
    }

    pub fn manifest(&self, image: Digest) -> Result<Manifest, Error> {
        Manifest::decode(image, &self.manifest_bytes(image)?)
    }

    /// Any image as a snapshot. A plain disk is one without ranks.
    pub fn as_snapshot(&self, image: Digest) -> Result<Snapshot, Error> {
        Ok(match self.manifest(image)? {
            Manifest::Disk(_) => Snapshot { parent: image, reference: image, ranks: Vec::new() },
            Manifest::Snapshot(snapshot) => snapshot,
        })
    }

    /// The disk that a rank gets. Without a rank, that is a snapshot's reference.
    pub fn layout(&self, image: Digest, rank: Option<Rank>) -> Result<Layout, Error> {
        match self.manifest(image)? {
            Manifest::Disk(layout) => Ok(layout),
            Manifest::Snapshot(snapshot) => self.layout(snapshot.disk_of(rank), None),
        }
    }

    /// Each pack of each of an image's disks, once.
    pub fn packs_of(&self, image: Digest) -> Result<Vec<PackRef>, Error> {
        let (mut packs, mut seen) = (Vec::new(), HashSet::new());
        for disk in self.as_snapshot(image)?.disks() {
            packs.extend(self.layout(disk, None)?.packs.into_iter().filter(|pack| seen.insert(pack.frame)));
        }
        Ok(packs)
    }

    /// A pack's compressed blocks, checked.
    pub fn read_frame(&self, pack: &PackRef) -> Result<Vec<u8>, Error> {
        self.read_part(pack, pack.frame_range(), pack.frame)
    }

    /// A pack's block hashes, checked.
    pub fn read_index(&self, pack: &PackRef) -> Result<Vec<u8>, Error> {
        self.read_part(pack, pack.index_range(), pack.index)
    }

    fn read_part(&self, pack: &PackRef, part: Range<usize>, digest: Digest) -> Result<Vec<u8>, Error> {
        let path = self.path(Folder::Packs, pack.frame);
        let damaged = |how| Err(Error::Damaged(format!("pack {} is damaged: {how}", pack.frame.short())));
        let mut bytes = vec![0; part.len()];
        match File::open(&path).and_then(|file| file.read_exact_at(&mut bytes, part.start as u64)) {
            Ok(()) if Digest::of(&bytes) == digest => Ok(bytes),
            Ok(()) => damaged("its hash is wrong"),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => damaged("its file is missing"),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => damaged("its file is too short"),
            Err(cause) => Err(Error::at(&path)(cause)),
        }
    }
}

/// The entries of a folder. One that is missing has none.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    or_missing(
        fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
        folder,
    )
}

/// Takes a missing file as an empty result.
pub(super) fn or_missing<T: Default>(outcome: io::Result<T>, path: &Path) -> Result<T, Error> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other.map_err(Error::at(path)),
    }
}

pub(super) fn sync_folder(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|folder| folder.sync_all()).map_err(Error::at(path))
}
