use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::Signal;

use super::project::{Project, assert_disk, assert_restored, assert_same, disk, epoch, work};
use crate::harness::{Lab, Run};

/// The lab's store, moved onto a file system that can be filled.
struct SmallStore(PathBuf);

impl SmallStore {
    fn of(lab: &Lab) -> Self {
        let script = r#"cp -a "$0" "$1" && mount -t tmpfs -o size=128m store "$0" && cp -a "$1/." "$0""#;
        let store = Self(lab.store());
        Command::new("sh").args(["-c", script]).arg(&store.0).arg(lab.scratch().join("store")).succeeds();
        store
    }

    fn fill(&self) {
        let full = fs::write(self.0.join("ballast"), vec![1; 128 << 20]).unwrap_err();
        assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.0.join("ballast")).unwrap();
    }
}

impl Drop for SmallStore {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

#[test]
fn a_full_store_holds_the_disks_until_there_is_room_or_the_owner_gives_up() {
    let lab = Lab::process(2);
    let store = SmallStore::of(&lab);
    let project = Project::new(&lab, "os-lab");
    let base = disk("base");
    project.upload("base", &base).succeeds();
    project.run_saving("kept", "image: base, nodes: {names: [node1]}");
    project.run_saving("dropped", "image: base, nodes: {names: [node2]}");
    let kept = work(&lab, "node1", &base, 5000, "worth keeping");
    work(&lab, "node2", &base, 5000, "not worth it");

    store.fill();
    project.kubectl("delete reservations --all --wait=false").succeeds();
    project.expect_stall("reservation/kept", "StoreFailed", "the store is full");
    project.expect_stall("reservation/dropped", "StoreFailed", "onEnd: Discard");
    project.expect_stall("computenode/node1", "StoreFailed", "until it is saved as os-lab/kept");
    assert_disk(&lab, "node1", &kept);

    project.kubectl(r#"patch reservation/dropped --type=merge -p {"spec":{"onEnd":"Discard"}}"#).succeeds();
    project.kubectl("wait --for=delete --timeout=5m reservation/dropped").succeeds();
    lab.wait_for("nodeassignment/node2", |record| record["spec"]["owed"].is_null());
    assert_disk(&lab, "node1", &kept);

    store.free();
    project.wait_for("nodeimage/kept", "Saved");
    assert_same(&project.download("kept"), &kept);
    assert_restored(&lab, "node1");
    assert_restored(&lab, "node2");
    assert!(project.kubectl("get nodeimage/dropped").fails().contains("NotFound"));
}

#[test]
fn an_image_server_that_is_away_holds_the_disk_until_it_is_back() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    let base = disk("base");
    project.upload("base", &base).succeeds();
    project.run_saving("work", "image: base, nodes: {count: 1}");
    let worked = work(&lab, "node1", &base, 5000, "results");
    let false_alarms =
        lab.kubectl("get events -A -o name --field-selector reason=StoreUnreachable").succeeds();
    assert_eq!(false_alarms, "");

    lab.signal("images", Signal::STOP);
    // Spares the test the wait for the heartbeat to grow old.
    let long_ago = r#"{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}"#;
    lab.kubectl("patch lease multios-images -n multios-system --type=merge -p").arg(long_ago).succeeds();
    project.kubectl("delete reservation/work --wait=false").succeeds();
    project.expect_stall("reservation/work", "StoreUnreachable", "no image server");
    project.expect_stall("computenode/node1", "StoreUnreachable", "until it is saved as os-lab/work");
    assert_disk(&lab, "node1", &worked);

    lab.crash("images");
    project.wait_for("nodeimage/work", "Saved");
    assert_same(&project.download("work"), &worked);
    assert_restored(&lab, "node1");
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_damaged_image_is_reported_never_booted_and_mended_by_a_new_upload() {
    let lab = Lab::process(1);
    let project = Project::new(&lab, "os-lab");
    let packs = lab.store().join("packs");
    let (image, others) = (disk("image"), files(&packs));
    project.upload("mine", &image).succeeds();
    project.multios("image verify mine").succeeds();
    let own = files(&packs).into_iter().filter(|pack| !others.contains(pack));
    let pack = fs::File::options()
        .write(true)
        .open(own.max_by_key(|pack| pack.metadata().unwrap().len()).unwrap())
        .unwrap();
    pack.write_all_at(b"bit rot", pack.metadata().unwrap().len() / 2).unwrap();

    project.apply("Reservation", "work", "image: mine, nodes: {count: 1}, duration: 1h").succeeds();
    project.expect_stall("nodeimage/mine", "ImageDamaged", "import the image again");
    project.expect_stall("reservation/work", "ImageFailed", "import the image again");
    assert_restored(&lab, "node1");
    assert!(project.multios("image verify mine").fails().contains("import the image again"));
    let resets = epoch(&lab, "node1");
    lab.crash("images");
    let refusal = project.multios("image download mine").arg("-o").arg(lab.scratch().join("copy")).fails();
    assert!(refusal.contains("multios image verify mine"), "{refusal}");
    assert!(!lab.scratch().join("copy").exists());
    assert_eq!(epoch(&lab, "node1"), resets);

    project.upload("same", &image).succeeds();
    project.multios("image verify mine").succeeds();
    project.wait_for("reservation/work", "Running");
    assert_disk(&lab, "node1", &image);
}
