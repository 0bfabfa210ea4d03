//! A store that is damaged or full.

use std::{fs, path::Path};

use jiff::Timestamp;
use multios::{
    image::{BLOCK, Error, Store, is_zero},
    model::Reason,
};

use crate::{
    machine::RamFolder,
    rig::{Rig, assert_holds, blocks, bytes_in, contents, files_in, name, patched},
};

fn flip(path: &Path, offset: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[offset] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn a_damaged_pack_is_reported_and_never_written_and_packing_again_heals_it() {
    let harms: [fn(&Path); 3] = [
        |pack| flip(pack, 100_000),
        |pack| fs::write(pack, b"short").unwrap(),
        |pack| fs::remove_file(pack).unwrap(),
    ];
    let image = blocks(0..3000);
    for harm in harms {
        let rig = Rig::new().await;
        let (digest, disk) = (rig.pack("image", &image, None), rig.disk(&vec![0; image.len()]));
        harm(&rig.packs()[0]);
        assert!(matches!(rig.store.verify(digest), Err(Error::Damaged(_))));
        assert_eq!(rig.write(digest, &disk).await.unwrap_err().reason, Reason::ImageDamaged);
        let left = fs::read(&disk).unwrap();
        assert!(is_zero(&left[..BLOCK]), "a half-written disk has no boot sector");
        assert!(
            left.chunks(BLOCK)
                .zip(image.chunks(BLOCK))
                .all(|(found, right)| found == right || is_zero(found))
        );

        assert_eq!(rig.pack("image", &image, None), digest);
        rig.store.verify(digest).unwrap();
        rig.write(digest, &disk).await.unwrap();
        assert_holds(&disk, &image);
    }
}

#[tokio::test]
async fn a_save_does_not_build_on_a_damaged_pack_or_index() {
    let base = blocks(0..3000);
    for offset in [100, 100_000] {
        let rig = Rig::new().await;
        let digest = rig.pack("base", &base, None);
        flip(&rig.packs()[0], offset);
        assert!(matches!(rig.store.verify(digest), Err(Error::Damaged(_))));
        let work = patched(&base, 5, &blocks(5000..5001));
        let (snapshot, _) = rig.snapshot("work", digest, std::slice::from_ref(&work)).await;
        rig.store.verify(rig.store.info(snapshot).unwrap().ranks[0].disk).unwrap();
        assert!(contents(&rig.store, snapshot, Some(0)) == work);
    }
}

#[tokio::test]
async fn a_damaged_manifest_stops_collection_until_it_is_healed() {
    let (rig, image) = (Rig::new().await, blocks(0..100));
    rig.pack("image", &image, None);
    flip(&files_in(&rig.dir.path().join("store/manifests"))[0], 20);
    assert!(matches!(rig.store.prune(Timestamp::now(), &[]), Err(Error::Damaged(_))));
    assert_eq!(rig.packs().len(), 1);
    rig.pack("image", &image, None);
    assert_eq!(rig.store.prune(Timestamp::now(), &[]).unwrap().packs, 0);
}

#[tokio::test]
async fn a_save_into_a_full_store_fails_clearly_and_resumes_later() {
    let folder = RamFolder::with_room_for(bytes_in(6000));
    let rig = Rig { store: Store::open(folder.path()).unwrap(), ..Rig::new().await };
    rig.pack("ballast", &blocks(10_000..13_000), None);
    let work = blocks(0..4000);
    let disk = rig.disk(&work);
    let fault = rig.save_rank(&rig.open_save(None).await, 0, &disk).await.unwrap_err();
    assert!(fault.reason == Reason::StoreFailed && fault.message.contains("the store is full"), "{fault}");
    assert!(matches!(rig.store.pack(&blocks(20_000..23_000)[..], None), Err(Error::Full(_))));

    assert!(fs::write(folder.path().join("last-bytes"), &work).is_err());
    rig.store.forget(&name("ballast")).unwrap();
    rig.store.prune(Timestamp::now(), &[]).unwrap();
    let save = rig.open_save(None).await;
    let saved = rig.save_rank(&save, 0, &disk).await.unwrap();
    assert!(contents(&rig.store, saved, None) == work);
    assert!(save.received().0 < bytes_in(2000), "the first pack is not sent again");
}
