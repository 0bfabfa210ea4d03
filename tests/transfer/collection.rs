//! Garbage collection removes only what nothing needs.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use jiff::Timestamp;
use multios::image::Pruned;

use crate::rig::{Rig, assert_holds, blocks, contents, in_days, name, patched};

#[tokio::test]
async fn a_deleted_image_can_be_recovered_for_seven_days() {
    let (rig, image) = (Rig::new().await, blocks(0..100));
    let (digest, store) = (rig.pack("image", &image, None), &rig.store);
    store.delete(&name("image"), Timestamp::now()).unwrap();
    assert_eq!(store.lookup(&name("image")).unwrap(), None);
    assert_eq!(store.prune(in_days(6), &[]).unwrap(), Pruned::default());
    assert_eq!(store.recover(&name("image")).unwrap().image, digest);
    assert_eq!(store.prune(in_days(100), &[]).unwrap(), Pruned::default());
    assert!(contents(store, digest, None) == image);

    store.delete(&name("image"), Timestamp::now()).unwrap();
    assert_eq!(store.prune(in_days(8), &[]).unwrap().packs, 1);
    assert!(store.recover(&name("image")).is_err() && store.names().unwrap().is_empty());
}

#[tokio::test]
async fn deleting_a_base_leaves_its_snapshots_whole() {
    let (rig, base) = (Rig::new().await, blocks(0..3000));
    let digest = rig.pack("base", &base, None);
    let (first, second) = (patched(&base, 9, &blocks(5000..5100)), patched(&base, 900, &blocks(6000..6100)));
    let patch = rig.pack("patch", &first, Some(digest));
    let (older, _) = rig.snapshot("older", digest, &[patched(&base, 0, &blocks(7000..7100))]).await;
    let (newer, _) = rig.snapshot("newer", older, std::slice::from_ref(&second)).await;
    for image in ["base", "older"] {
        rig.store.delete(&name(image), Timestamp::now()).unwrap();
    }
    assert_eq!(rig.store.prune(in_days(8), &[]).unwrap().packs, 1);
    assert!(contents(&rig.store, patch, None) == first);
    assert!(contents(&rig.store, newer, Some(0)) == second);
    assert!(contents(&rig.store, newer, Some(1)) == base);
}

#[tokio::test]
async fn a_booking_a_transfer_and_an_unfinished_save_each_keep_an_image() {
    let rig = Rig::new().await;
    let [booked, sent] =
        [0, 1].map(|first| rig.store.pack(&blocks(first..50)[..], None).unwrap().info.digest);
    let tree = rig.hub.open_tree(&rig.store, sent).await.unwrap();
    let saved = rig.save_rank(&rig.open_save(None).await, 0, &rig.disk(&blocks(2..50))).await.unwrap();
    assert_eq!(rig.store.prune(in_days(6), &[booked]).unwrap(), Pruned::default());
    [booked, sent, saved].into_iter().for_each(|image| rig.store.verify(image).unwrap());

    drop(tree);
    rig.store.unpin(&name("save")).unwrap();
    // The tree's tasks let go of the image a moment after it is dropped.
    for _ in 0..1000 {
        tokio::time::sleep(Duration::from_millis(10)).await;
        rig.store.prune(Timestamp::now(), &[]).unwrap();
        if rig.packs().is_empty() {
            return;
        }
    }
    panic!("{:?} are still there", rig.packs());
}

/// Each round brings back the very packs that the one before left as garbage.
#[test]
fn collection_is_safe_beside_imports_saves_and_transfers() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (rig, done) = (runtime.block_on(Rig::new()), AtomicBool::new(false));
    let base = blocks(0..2600);
    let work = [patched(&base, 9, &blocks(5000..5400)), patched(&base, 90, &blocks(5200..5600))];
    let round = async || {
        let (snapshot, _) = rig.snapshot("work", rig.pack("base", &base, None), &work).await;
        rig.store.forget(&name("base")).unwrap();
        rig.store.verify(snapshot).unwrap();
        let disks = [0, 1].map(|_| rig.disk(&vec![1; base.len()]));
        let _lease = rig.store.lease(snapshot).unwrap();
        rig.store.forget(&name("work")).unwrap();
        rig.write_all(snapshot, &disks).await;
        disks.iter().zip(&work).for_each(|(disk, image)| assert_holds(disk, image));
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let _stop = Raise(&done);
            (0..6).for_each(|_| runtime.block_on(round()));
        });
        let mut removed = 0;
        while !done.load(Ordering::Relaxed) {
            removed += rig.store.prune(in_days(100), &[]).unwrap().images;
            thread::sleep(Duration::from_millis(1));
        }
        assert!(removed + rig.store.prune(in_days(100), &[]).unwrap().images > 0);
    });
}

/// Sets a flag when it is dropped, by a panic too.
struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
