//! One researcher's namespace in a lab.

use std::{fs, os::unix::fs::FileExt, process::Command};

use multios::model::Checksum;
use serde_json::Value;

use crate::harness::{Lab, Run, condition};

/// A small disk that is like no other `seed`'s: a boot signature, noise, a hole, and an odd end.
pub fn disk(seed: &str) -> Vec<u8> {
    let mut bytes = vec![0; (3 << 20) + 1536];
    blake3::Hasher::new().update(seed.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes[446..510].fill(0);
    bytes[510..512].copy_from_slice(&[0x55, 0xaa]);
    bytes[1 << 20..2 << 20].fill(0);
    bytes
}

pub struct Project<'a> {
    pub lab: &'a Lab,
    name: &'a str,
}

impl<'a> Project<'a> {
    pub fn new(lab: &'a Lab, name: &'a str) -> Self {
        lab.kubectl(&format!("create namespace {name}")).succeeds();
        Self { lab, name }
    }

    /// `spec` is the inside of a YAML mapping.
    pub fn apply(&self, kind: &str, name: &str, spec: &str) -> Command {
        self.lab.apply(&self.manifest(kind, name, spec))
    }

    /// `multios plan` on that one object.
    pub fn plan(&self, kind: &str, spec: &str) -> Command {
        let file = self.lab.scratch().join("planned.yaml");
        fs::write(&file, self.manifest(kind, "planned", spec)).unwrap();
        let mut command = self.multios("plan");
        command.arg("-f").arg(file);
        command
    }

    fn manifest(&self, kind: &str, name: &str, spec: &str) -> String {
        let metadata = format!("{{name: {name}, namespace: {}}}", self.name);
        format!("apiVersion: multios.dev/v1alpha1\nkind: {kind}\nmetadata: {metadata}\nspec: {{{spec}}}\n")
    }

    pub fn kubectl(&self, words: &str) -> Command {
        self.lab.kubectl(&format!("{words} -n {}", self.name))
    }

    pub fn multios(&self, words: &str) -> Command {
        self.lab.multios(&format!("{words} -n {}", self.name))
    }

    pub fn upload(&self, name: &str, disk: &[u8]) -> Command {
        let file = self.lab.scratch().join(format!("{}-{name}.raw", self.name));
        fs::write(&file, disk).unwrap();
        let mut command = self.multios(&format!("image upload --name {name}"));
        command.arg(file);
        command
    }

    pub fn import(&self, name: &str, url: &str, expected: &[u8]) {
        let source = format!("source: {{url: '{url}', checksum: '{}'}}", Checksum::sha256_of(expected));
        self.apply("NodeImage", name, &source).succeeds();
    }

    /// A Reservation whose disks are discarded.
    pub fn reserve(&self, name: &str, spec: &str) {
        self.apply("Reservation", name, &format!("onEnd: Discard, {spec}")).succeeds();
    }

    /// A Reservation with the default of saving its disks. Returns once it runs.
    pub fn run_saving(&self, name: &str, spec: &str) {
        self.apply("Reservation", name, &format!("duration: 1h, {spec}")).succeeds();
        self.wait_for(&format!("reservation/{name}"), "Running");
    }

    /// `words` are the image and further options.
    pub fn download(&self, words: &str) -> Vec<u8> {
        let file = self.lab.scratch().join("download.raw");
        self.multios(&format!("image download {words}")).arg("--output").arg(&file).succeeds();
        fs::read(file).unwrap()
    }

    pub fn get(&self, object: &str) -> Value {
        self.lab.get(&format!("{object} -n {}", self.name))
    }

    /// Waits until the object's `Ready` condition has `reason`, and returns the object.
    #[track_caller]
    pub fn wait_for(&self, object: &str, reason: &str) -> Value {
        self.lab.wait_for(&format!("{object} -n {}", self.name), |value| {
            condition(value, "Ready")["reason"] == reason
        })
    }

    /// Waits until the object is stalled for `reason`, in `words`.
    #[track_caller]
    pub fn expect_stall(&self, object: &str, reason: &str, words: &str) {
        let stalled = condition(&self.wait_for(object, reason), "Stalled").clone();
        assert_eq!(stalled["status"], "True", "{object} is not stalled");
        assert!(stalled["message"].as_str().unwrap().contains(words), "{stalled}");
    }
}

/// What a holder does: writes on a node's disk, and on `copy` of what it held.
pub fn work(lab: &Lab, node: &str, copy: &[u8], offset: usize, text: &str) -> Vec<u8> {
    let disk = fs::File::options().write(true).open(lab.disk(node)).unwrap();
    disk.write_all_at(text.as_bytes(), offset as u64).unwrap();
    let mut copy = copy.to_vec();
    copy.resize(copy.len().max(offset + text.len()), 0);
    copy[offset..][..text.len()].copy_from_slice(text.as_bytes());
    copy
}

/// Disks are equal if they differ only in the zeros at their end.
#[track_caller]
pub fn assert_same(found: &[u8], expected: &[u8]) {
    let length = |disk: &[u8]| disk.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    assert!(found[..length(found)] == expected[..length(expected)], "the disks differ");
}

pub fn epoch(lab: &Lab, node: &str) -> u64 {
    lab.get(&format!("nodeassignment/{node}"))["spec"]["epoch"].as_u64().unwrap()
}

/// The whole disk is `image`, and then zeros.
#[track_caller]
pub fn assert_disk(lab: &Lab, node: &str, image: &[u8]) {
    let expected = lab.scratch().join(format!("expected-on-{node}"));
    fs::write(&expected, image).unwrap();
    let mut compare = Command::new("qemu-img");
    compare.args(["compare", "-U", "-f", "raw", "-F", "raw"]).arg(expected).arg(lab.disk(node)).succeeds();
}

/// Waits until the node runs the default image, and checks its disk.
#[track_caller]
pub fn assert_restored(lab: &Lab, node: &str) {
    lab.wait_for_state(node, "Default");
    assert_disk(lab, node, &fs::read(lab.image("default")).unwrap());
}
