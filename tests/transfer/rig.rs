//! A store with a hub, and disks to try them on.

use std::{
    fs,
    io::Read,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use multios::{
    agent::disk,
    image::{BLOCK, Store, is_zero},
    model::{Digest, Fault, ImageRef, Name, Rank, Secret, WriteReport},
    relay::{Hub, Save},
};
use tempfile::TempDir;

/// One block for each number. Equal numbers give equal blocks, and none can be compressed.
pub fn blocks(numbers: Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; numbers.clone().count() * BLOCK];
    for (number, block) in numbers.zip(bytes.chunks_mut(BLOCK)) {
        blake3::Hasher::new().update(&number.to_le_bytes()).finalize_xof().fill(block);
    }
    bytes
}

pub fn bytes_in(blocks: u64) -> u64 {
    blocks * BLOCK as u64
}

pub fn patched(disk: &[u8], block: usize, patch: &[u8]) -> Vec<u8> {
    let mut disk = disk.to_vec();
    disk[block * BLOCK..][..patch.len()].copy_from_slice(patch);
    disk
}

pub fn name<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

pub fn in_days(days: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(24 * days)
}

#[track_caller]
pub fn assert_image_then_zeros(disk: &[u8], image: &[u8]) {
    let mut expected = image.to_vec();
    expected.extend_from_slice(&vec![0; disk.len() - image.len()]);
    let wrong =
        disk.chunks(BLOCK).zip(expected.chunks(BLOCK)).position(|(found, expected)| found != expected);
    assert_eq!(wrong, None, "the first block that is wrong");
}

#[track_caller]
pub fn assert_holds(disk: &Path, image: &[u8]) {
    assert_image_then_zeros(&fs::read(disk).unwrap(), image);
}

pub fn contents(store: &Store, image: Digest, rank: Option<u32>) -> Vec<u8> {
    let mut bytes = Vec::new();
    store.read(image, rank.map(Rank)).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub struct Rig {
    pub dir: TempDir,
    pub store: Store,
    pub hub: Hub,
}

impl Rig {
    pub async fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let store = Store::open(dir.path().join("store")).unwrap();
        Self { dir, store, hub: Hub::bind(name("127.0.0.1:0")).await.unwrap() }
    }

    pub fn pack(&self, image: &str, bytes: &[u8], base: Option<Digest>) -> Digest {
        let packed = self.store.pack(bytes, base).unwrap();
        self.store.set_name(&name::<ImageRef>(image), packed.info.digest, "a test").unwrap();
        packed.info.digest
    }

    pub fn packs(&self) -> Vec<PathBuf> {
        files_in(&self.dir.path().join("store/packs"))
    }

    pub fn disk(&self, bytes: &[u8]) -> PathBuf {
        let (_, path) = tempfile::NamedTempFile::new_in(self.dir.path()).unwrap().keep().unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Its blocks of zeros are holes.
    pub fn sparse_disk(&self, bytes: &[u8]) -> PathBuf {
        let path = self.disk(&[]);
        let file = fs::File::create(&path).unwrap();
        file.set_len(bytes.len() as u64).unwrap();
        for (number, block) in (0..).zip(bytes.chunks(BLOCK)).filter(|(_, block)| !is_zero(block)) {
            file.write_all_at(block, bytes_in(number)).unwrap();
        }
        path
    }

    /// Writes rank i to disk i, in one cohort. Also returns the bytes that the hub sent.
    pub async fn write_all(
        &self,
        image: Digest,
        disks: &[PathBuf],
    ) -> (Vec<Result<WriteReport, Fault>>, u64) {
        let tree = &self.hub.open_tree(&self.store, image).await.unwrap();
        tree.expect(disks.len());
        let write = async |(rank, path): (u32, &PathBuf)| {
            let key = Secret::generate();
            let _admission = tree.admit(&key, &format!("node{rank}"), Rank(rank));
            disk::write(self.hub.address(), &key, Some(image), path, |_, _| {}).await
        };
        (join_all((0..).zip(disks).map(write)).await, tree.progress().sent.0)
    }

    pub async fn write(&self, image: Digest, disk: &Path) -> Result<WriteReport, Fault> {
        self.write_all(image, &[disk.to_owned()]).await.0.remove(0)
    }

    pub async fn open_save(&self, base: Option<Digest>) -> Save {
        self.hub.open_save(&self.store, base, &name::<Name>("save")).await.unwrap()
    }

    pub async fn save_rank(&self, save: &Save, rank: u32, path: &Path) -> Result<Digest, Fault> {
        let key = Secret::generate();
        let mut admission = save.admit(&key, Rank(rank));
        let told = disk::scan(path, |_, _| {}).await?.save(self.hub.address(), &key).await;
        assert_eq!(admission.outcome().await.map(|packed| packed.info.digest), told);
        told
    }

    /// Saves the disks at once, as one named snapshot. Also returns the bytes that the hub received.
    pub async fn snapshot(&self, image: &str, base: Digest, disks: &[Vec<u8>]) -> (Digest, u64) {
        let save = self.open_save(Some(base)).await;
        let paths: Vec<_> = disks.iter().map(|bytes| self.disk(bytes)).collect();
        let saved = join_all((0..).zip(&paths).map(|(rank, path)| self.save_rank(&save, rank, path))).await;
        let ranks: Vec<_> = saved.into_iter().map(|outcome| Some(outcome.unwrap())).collect();
        let snapshot = self.store.commit_snapshot(base, &ranks).unwrap();
        self.store.set_name(&name(image), snapshot.info.digest, "a test").unwrap();
        self.store.unpin(&name("save")).unwrap();
        (snapshot.info.digest, save.received().0)
    }
}
