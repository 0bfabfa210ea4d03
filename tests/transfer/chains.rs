//! Several nodes in one tree.

use std::time::Duration;

use futures::future::join_all;
use multios::{
    agent::disk,
    model::{Fault, Rank, Reason, Secret},
    relay::{Member, Stage, Supply, Wants},
};

use crate::rig::{Rig, assert_holds, blocks, bytes_in, patched};

#[tokio::test]
async fn each_block_leaves_the_server_once_whatever_the_nodes_hold() {
    let (rig, image) = (Rig::new().await, blocks(0..5000));
    let olds = [
        image.clone(),
        vec![0xff; image.len()],
        patched(&image, 70, &blocks(9000..9900)),
        vec![0; image.len()],
    ];
    let disks = olds.map(|old| rig.disk(&old));
    let (outcomes, sent) = rig.write_all(rig.pack("image", &image, None), &disks).await;
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    disks.iter().for_each(|disk| assert_holds(disk, &image));
    assert!(sent < bytes_in(5150), "{sent}");
}

#[tokio::test]
async fn a_node_that_fails_does_not_stop_those_below_it() {
    let (rig, image) = (Rig::new().await, blocks(0..3000));
    let disks = [image.len(), 4096, image.len()].map(|length| rig.disk(&vec![1; length]));
    let (outcomes, _) = rig.write_all(rig.pack("image", &image, None), &disks).await;
    let reasons: Vec<_> =
        outcomes.iter().map(|outcome| outcome.as_ref().err().map(|fault| fault.reason)).collect();
    assert_eq!(reasons, [None, Some(Reason::DiskTooSmall), None]);
    assert_holds(&disks[2], &image);
}

/// The first member of the chain asks for every pack, and its disk then takes nothing.
#[tokio::test]
async fn a_node_whose_disk_hangs_is_routed_around() {
    let (rig, image) = (Rig::new().await, blocks(0..16_000));
    let tree = rig.hub.open_tree(&rig.store, rig.pack("image", &image, None)).await.unwrap();
    tree.set_gather(Duration::from_secs(60));
    tree.expect(3);
    let keys = [0, 1, 2].map(|_| Secret::generate());
    let _admissions: Vec<_> =
        (0..).zip(&keys).map(|(rank, key)| tree.admit(key, &format!("node{rank}"), Rank(rank))).collect();

    let (_release, released) = std::sync::mpsc::channel::<()>();
    let hang = move |supply: &Supply| {
        let mut wants = Wants::default();
        supply
            .shipment()?
            .numbers
            .into_iter()
            .for_each(|pack| wants.add_whole(multios::relay::Item::Blocks(pack)));
        supply.want(wants, Stage::Blocks);
        Err(Fault::new(Reason::DiskFailed, released.recv().unwrap_err()))
    };
    let hung = Member { hub: rig.hub.address(), key: keys[0].clone(), image: None, rank: None };
    let disks = [1, 2].map(|_| rig.sparse_disk(&vec![0; image.len()]));
    let write = async |(key, path)| {
        disk::write(rig.hub.address(), key, None, std::path::Path::new(path), |_, _| {}).await.unwrap()
    };
    tokio::select! {
        outcome = hung.run("hung".into(), hang, |_, _| {}) => panic!("{outcome:?}"),
        _ = join_all(keys[1..].iter().zip(&disks).map(write)) => {}
    }
    disks.iter().for_each(|disk| assert_holds(disk, &image));
}
