//! Whatever a disk held, it ends as the image and then zeros.

use std::fs;

use multios::{
    agent::disk,
    image::{BLOCK, SPAN},
    model::{Rank, Reason, Secret},
};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{
    machine::{LoopDevice, RamFolder},
    rig::{Rig, assert_holds, assert_image_then_zeros, blocks, bytes_in, contents, patched},
};

#[derive(Clone, Debug)]
enum Piece {
    Filled(u8, usize),
    /// Drawn from so few blocks that disks share many, in any order.
    Data(u64, u64),
}

/// Pieces, and then a part of a block.
#[derive(Clone, Debug)]
struct Recipe(Vec<Piece>, usize);

impl Recipe {
    fn bytes(&self) -> Vec<u8> {
        let piece = |piece: &Piece| match *piece {
            Piece::Filled(byte, count) => vec![byte; count * BLOCK],
            Piece::Data(first, count) => blocks(first..first + count),
        };
        [self.0.iter().map(piece).collect::<Vec<_>>().concat(), blocks(0..1)[..self.1].to_vec()].concat()
    }
}

fn recipe() -> impl Strategy<Value = Recipe> {
    let length = || prop_oneof![1..20_usize, 1..400_usize];
    let piece = prop_oneof![
        1 => (prop_oneof![Just(0), Just(0xff)], length()).prop_map(|(byte, count)| Piece::Filled(byte, count)),
        3 => (0..400_u64, length()).prop_map(|(first, count)| Piece::Data(first, count as u64)),
    ];
    (prop::collection::vec(piece, 1..8), prop_oneof![Just(0), 1..BLOCK])
        .prop_map(|(pieces, tail)| Recipe(pieces, tail))
}

/// An image and an old disk: of other pieces, of the same ones in another order, or all 0xFF.
fn image_and_disk() -> impl Strategy<Value = (Recipe, Recipe)> {
    recipe().prop_flat_map(|image| {
        let shuffled = Just(image.0.clone()).prop_shuffle().prop_map(|pieces| Recipe(pieces, 0));
        (Just(image), prop_oneof![2 => recipe(), 2 => shuffled, 1 => Just(Recipe(vec![], 1))])
    })
}

fn old_disk(recipe: &Recipe, at_least: usize) -> Vec<u8> {
    let old = if recipe.0.is_empty() { vec![0xff; 70_000] } else { recipe.bytes() };
    [&old[..], &vec![0xff; at_least.saturating_sub(old.len())]].concat()
}

fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Runtime::new().unwrap().block_on(test);
}

fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn any_file_ends_as_the_image((image, old) in image_and_disk(), sparse: bool) {
        block_on(async {
            let (rig, image) = (Rig::new().await, image.bytes());
            let old = old_disk(&old, image.len());
            let disk = if sparse { rig.sparse_disk(&old) } else { rig.disk(&old) };
            rig.write(rig.pack("image", &image, None), &disk).await.unwrap();
            assert_eq!(disk.metadata().unwrap().len(), old.len() as u64);
            assert_holds(&disk, &image);
        });
    }

    #[test]
    fn one_read_serves_the_save_and_the_write((image, old) in image_and_disk()) {
        block_on(async {
            let (rig, image, key) = (Rig::new().await, image.bytes(), Secret::generate());
            let old = old_disk(&old, image.len());
            let (digest, disk) = (rig.pack("image", &image, None), rig.disk(&old));
            let scan = disk::scan(&disk, |_, _| {}).await.unwrap();

            let _saving = rig.open_save(Some(digest)).await.admit(&key, Rank(0));
            let saved = scan.save(rig.hub.address(), &key).await.unwrap();
            let tree = rig.hub.open_tree(&rig.store, digest).await.unwrap();
            let _writing = tree.admit(&key, "node", Rank(0));
            scan.write(rig.hub.address(), &key, Some(digest), |_, _| {}).await.unwrap();

            assert_image_then_zeros(&old, &contents(&rig.store, saved, None));
            assert_holds(&disk, &image);
        });
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn any_block_device_ends_as_the_image(
        (image, old) in image_and_disk(),
        sector in prop_oneof![Just(512_usize), Just(4096)],
        offloads_zeroing: bool,
    ) {
        block_on(async {
            let (rig, image, ram) = (Rig::new().await, image.bytes(), RamFolder::without_holes());
            let mut old = old_disk(&old, image.len());
            old.resize(old.len().next_multiple_of(sector), 0xff);
            let file = if offloads_zeroing { rig.dir.path() } else { ram.path() }.join("disk");
            fs::write(&file, old).unwrap();
            let device = LoopDevice::over(&file, sector as u32);
            rig.write(rig.pack("image", &image, None), &device.0).await.unwrap();
            assert_holds(&file, &image);
        });
    }
}

#[tokio::test]
async fn a_file_with_holes_packs_to_the_same_image_as_its_bytes() {
    let (rig, data) = (Rig::new().await, blocks(0..3));
    for (gap, tail) in
        [(0, 3 * SPAN), (3 * SPAN, 0), (2 * SPAN - BLOCK, 2 * SPAN + 1), (SPAN, 2 * SPAN - data.len())]
    {
        let bytes = [vec![0; gap], data.clone(), vec![0; tail]].concat();
        let file = fs::File::open(rig.sparse_disk(&bytes)).unwrap();
        assert_eq!(
            rig.store.pack_file(file, None, |_| {}).unwrap().info.digest,
            rig.pack("plain", &bytes, None)
        );
    }
}

#[tokio::test]
async fn a_warm_disk_gets_only_what_differs() {
    let (rig, old) = (Rig::new().await, blocks(0..6000));
    let image = patched(&patched(&old, 1000, &blocks(9000..9100)), 3000, &[0; 50 * BLOCK]);
    let disk = rig.disk(&old);
    let report = rig.write(rig.pack("image", &image, None), &disk).await.unwrap();
    assert_holds(&disk, &image);
    assert!(report.received.0 < bytes_in(130) && report.written.0 < bytes_in(150), "{report:?}");
}

#[tokio::test]
async fn moved_blocks_are_not_sent_even_in_a_cycle_longer_than_a_batch() {
    let (rig, old) = (Rig::new().await, blocks(0..5000));
    for (turn, label) in [(1, "one"), (2500, "half"), (4999, "back")] {
        let image = [&old[turn * BLOCK..], &old[..turn * BLOCK]].concat();
        let disk = rig.disk(&old);
        let report = rig.write(rig.pack(label, &image, None), &disk).await.unwrap();
        assert_holds(&disk, &image);
        assert!(report.received.0 < bytes_in(50), "{label}: {report:?}");
    }
}

#[tokio::test]
async fn unrelated_data_is_only_sampled() {
    let (rig, image) = (Rig::new().await, blocks(0..8000));
    let disk = rig.disk(&blocks(10_000..20_000));
    let report = rig.write(rig.pack("image", &image, None), &disk).await.unwrap();
    assert_holds(&disk, &image);
    assert!(report.read.0 < bytes_in(400), "{report:?}");
}

#[tokio::test]
async fn a_disk_that_does_not_fit_is_not_touched() {
    let rig = Rig::new().await;
    let mut image = blocks(0..100);
    image[512..520].copy_from_slice(b"EFI PART");
    image[544..552].copy_from_slice(&799_u64.to_le_bytes());
    let digest = rig.pack("image", &image, None);
    for (length, sector, reason) in [(99, 512, Reason::DiskTooSmall), (100, 4096, Reason::SectorSizeMismatch)]
    {
        let old = blocks(500..500 + length);
        let file = rig.disk(&old);
        let device = LoopDevice::over(&file, sector);
        assert_eq!(rig.write(digest, &device.0).await.unwrap_err().reason, reason);
        assert_holds(&file, &old);
    }
}

#[tokio::test]
async fn an_erased_disk_is_all_zeros() {
    let rig = Rig::new().await;
    let file = rig.disk(&vec![0xff; 3_000_320]);
    disk::erase(&LoopDevice::over(&file, 512).0).await.unwrap();
    assert_holds(&file, &[]);
}
