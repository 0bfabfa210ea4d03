//! Snapshots: a base image and a patch for each rank.

use multios::{
    agent::disk,
    image::{BLOCK, BlockHash, SPAN_BLOCKS, Span, Table, hash_blocks, span_hash},
    model::{Fault, Rank, Secret, Size},
    relay::{Donor, Outline, offer},
};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::rig::{Rig, assert_holds, assert_image_then_zeros, blocks, bytes_in, contents, patched};

/// Each rank has 300 blocks that all have, at a place of its own, and 40 that no other has.
fn worked_on(base: &[u8], ranks: u64, first_new: u64) -> Vec<Vec<u8>> {
    let disk = |rank| {
        let own = first_new + 1000 * (rank + 1);
        let shared = patched(base, 500 + 7 * rank as usize, &blocks(first_new..first_new + 300));
        patched(&shared, 2000, &blocks(own..own + 40))
    };
    (0..ranks).map(disk).collect()
}

#[tokio::test]
async fn shared_blocks_travel_once_and_each_rank_gets_its_disk_back() {
    let (rig, base) = (Rig::new().await, blocks(0..3000));
    let disks = worked_on(&base, 3, 10_000);
    let (snapshot, received) = rig.snapshot("work", rig.pack("base", &base, None), &disks).await;
    let new = bytes_in(300 + 3 * 40);
    let own = rig.store.info(snapshot).unwrap().own.0;
    assert!(
        (new..new * 101 / 100).contains(&received) && (new..new * 101 / 100).contains(&own),
        "{received} {own}"
    );

    let others = [0, 1, 2, 3].map(|_| rig.disk(&base));
    let (outcomes, sent) = rig.write_all(snapshot, &others).await;
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    others.iter().zip(disks.iter().chain([&base])).for_each(|(disk, image)| assert_holds(disk, image));
    assert!(sent < new * 110 / 100, "{sent}");
}

#[tokio::test]
async fn a_snapshot_of_a_snapshot_costs_only_its_own_blocks() {
    let (rig, base) = (Rig::new().await, blocks(0..3000));
    let mut disks = worked_on(&base, 2, 10_000);
    let (first, _) = rig.snapshot("first", rig.pack("base", &base, None), &disks).await;
    disks[1] = patched(&disks[1], 2000, &blocks(50_000..50_040));
    let (second, received) = rig.snapshot("second", first, &disks).await;
    assert!(received < bytes_in(41), "{received}");
    assert_eq!(rig.store.info(second).unwrap().parent, Some(first));

    let mut sent = Vec::new();
    for snapshot in [first, second] {
        let others = [0, 1].map(|_| rig.disk(&vec![0; base.len()]));
        sent.push(rig.write_all(snapshot, &others).await.1);
        (0..)
            .zip(&others)
            .for_each(|(rank, disk)| assert_holds(disk, &contents(&rig.store, snapshot, Some(rank))));
    }
    assert!(sent[1] < sent[0] * 102 / 100, "{sent:?}");
    assert_image_then_zeros(&contents(&rig.store, second, Some(1)), &disks[1]);
}

#[tokio::test]
async fn a_disk_is_saved_without_a_base_and_without_its_last_zeros() {
    let (rig, data) = (Rig::new().await, blocks(0..2500));
    let disk = rig.disk(&[&data[..], &[0; 900 * BLOCK]].concat());
    let saved = rig.save_rank(&rig.open_save(None).await, 0, &disk).await.unwrap();
    assert!(contents(&rig.store, saved, None) == data);
}

/// Says when it is asked for blocks, and never gives any.
struct Dying {
    hashes: Vec<BlockHash>,
    asked: mpsc::UnboundedSender<()>,
    end: Mutex<std::sync::mpsc::Receiver<()>>,
}

impl Donor for Dying {
    fn outline(&self) -> Outline {
        let spans = (0..).zip(self.hashes.chunks(SPAN_BLOCKS as usize));
        let spans = spans.map(|(number, hashes)| Span { number, hash: span_hash(hashes) }).collect();
        Outline { size: Size(bytes_in(self.hashes.len() as u64)), table: Table::default(), spans }
    }

    fn hashes(&self, span: u64) -> &[BlockHash] {
        &self.hashes[(span * SPAN_BLOCKS) as usize..][..SPAN_BLOCKS as usize]
    }

    fn with_blocks<T>(&self, _: &[u64], consume: impl FnOnce(&[u8]) -> T) -> Result<T, Fault> {
        let _ = (self.asked.send(()), self.end.lock().recv());
        Ok(consume(&[]))
    }
}

#[tokio::test]
async fn a_dead_rank_holds_up_no_other_and_is_carried_forward_as_stale() {
    let (rig, base) = (Rig::new().await, blocks(0..3072));
    let before = worked_on(&base, 2, 10_000);
    let (given, _) = rig.snapshot("given", rig.pack("base", &base, None), &before).await;
    let after = worked_on(&base, 2, 20_000);

    let (save, key) = (rig.open_save(Some(given)).await, Secret::generate());
    let _admission = save.admit(&key, Rank(0));
    let ((asked, mut is_asked), (_end, end)) = (mpsc::unbounded_channel(), std::sync::mpsc::channel());
    let dying = Dying { hashes: hash_blocks(&after[0]), asked, end: Mutex::new(end) };
    let living = async {
        is_asked.recv().await;
        rig.save_rank(&save, 1, &rig.disk(&after[1])).await.unwrap()
    };
    let saved = tokio::select! {
        outcome = offer(rig.hub.address(), &key, dying) => panic!("{outcome:?}"),
        saved = living => saved,
    };

    let info = rig.store.commit_snapshot(given, &[None, Some(saved)]).unwrap().info;
    assert_eq!(info.ranks.iter().map(|rank| rank.stale).collect::<Vec<_>>(), [true, false]);
    assert!(contents(&rig.store, info.digest, Some(0)) == before[0]);
    assert!(contents(&rig.store, info.digest, Some(1)) == after[1]);
}

#[tokio::test]
async fn a_disk_that_changes_after_its_scan_is_not_saved() {
    let (rig, key) = (Rig::new().await, Secret::generate());
    let disk = rig.disk(&blocks(0..100));
    let scan = disk::scan(&disk, |_, _| {}).await.unwrap();
    std::fs::write(&disk, blocks(1..101)).unwrap();
    let _admission = rig.open_save(None).await.admit(&key, Rank(0));
    let fault = scan.save(rig.hub.address(), &key).await.unwrap_err();
    assert!(fault.message.contains("do not match their hashes"), "{fault}");
    assert!(rig.packs().is_empty());
}
