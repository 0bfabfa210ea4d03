//! The lab's files. The folder may hold other files too, so the lab removes only what it names.

use std::{
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::{
    blueprint::{Endpoints, Node, Shape},
    lock,
    network::Host,
    service::Part,
};

const RECORD: &str = "multios-lab.json";
const DISKS: &str = "disks";
const SERIAL: &str = "serial";
const LOGS: &str = "logs";

/// The first file that a lab writes and the last that it removes.
#[derive(Clone, Serialize, Deserialize)]
struct Record {
    shape: Shape,
    endpoints: Endpoints,
    /// The folders that were not there before, inner ones first.
    new_folders: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
    record: Record,
}

impl Folder {
    /// Makes `dir` a lab's folder, unless that would overwrite something.
    pub(super) fn claim(dir: &Path, shape: Shape, endpoints: Endpoints) -> anyhow::Result<Self> {
        if let Some(other) = Self::open(dir)? {
            let is_alive =
                lock::holder(&other.supervisor_lock())?.or(lock::holder(&other.up_lock())?).is_some();
            let lab = if is_alive { "a running lab" } else { "a lab that has stopped" };
            bail!(
                "{} is in use by {lab}: remove it with `multios lab down`, or give another --dir",
                dir.display()
            );
        }
        let root = std::path::absolute(dir)?;
        let folders = [DISKS, SERIAL, LOGS].map(|name| root.join(name));
        let all = folders.iter().map(PathBuf::as_path).chain(root.ancestors());
        let new_folders = all.filter(|folder| !folder.exists()).map(Path::to_owned).collect();
        let folder = Self { root, record: Record { shape, endpoints, new_folders } };
        if let Some(taken) = folder.files().chain([folder.run()]).find(|path| path.symlink_metadata().is_ok())
        {
            bail!("{} is in the lab's way: move it, or give another --dir", taken.display());
        }
        folder.create(&folders).with_context(|| format!("cannot make a lab in {}", dir.display()))?;
        Ok(folder)
    }

    fn create(&self, folders: &[PathBuf]) -> anyhow::Result<()> {
        let text = serde_json::to_vec_pretty(&self.record)?;
        fs::create_dir_all(&self.root)?;
        let mut record = tempfile::NamedTempFile::new_in(&self.root)?;
        record.write_all(&text)?;
        record.persist_noclobber(self.root.join(RECORD)).context("it is in use by another lab")?;
        DirBuilder::new().mode(0o700).create(self.run())?;
        Ok(folders.iter().try_for_each(fs::create_dir_all)?)
    }

    /// The lab in `dir`, running or not.
    pub fn open(dir: &Path) -> anyhow::Result<Option<Self>> {
        let root = std::path::absolute(dir)?;
        let path = root.join(RECORD);
        let unreadable = || format!("cannot read {}", path.display());
        let text = unless_missing(fs::read(&path)).with_context(unreadable)?;
        let record = text.map(|text| serde_json::from_slice(&text)).transpose().with_context(unreadable)?;
        Ok(record.map(|record| Self { root, record }))
    }

    pub(super) fn remove(&self) -> anyhow::Result<()> {
        let stuck = |path: &Path| format!("cannot remove {}", path.display());
        // Just after a crash, a process on its way out may add one more file.
        let remove_run = || unless_missing(fs::remove_dir_all(self.run()));
        remove_run().or_else(|_| remove_run()).with_context(|| stuck(&self.run()))?;
        for file in self.files() {
            unless_missing(fs::remove_file(&file)).with_context(|| stuck(&file))?;
        }
        for folder in &self.record.new_folders {
            // This fails, as it should, where someone else has put a file.
            fs::remove_dir(folder).ok();
        }
        Ok(())
    }

    /// All that is the lab's outside [`Self::run`].
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let of_nodes = self.shape().nodes().flat_map(|node| [self.disk(node), self.serial(node)]);
        let logs = Part::all(self.shape()).map(|part| self.log(part));
        of_nodes.chain(logs).chain([self.kubeconfig(), self.ssh_config(), self.root.join(RECORD)])
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn shape(&self) -> Shape {
        self.record.shape
    }

    pub(super) fn endpoints(&self) -> &Endpoints {
        &self.record.endpoints
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.root.join("kubeconfig")
    }

    pub fn ssh_config(&self) -> PathBuf {
        self.root.join("ssh_config")
    }

    pub fn disk(&self, node: Node) -> PathBuf {
        self.root.join(DISKS).join(format!("{node}.raw"))
    }

    pub fn serial(&self, node: Node) -> PathBuf {
        self.root.join(SERIAL).join(format!("{node}.log"))
    }

    pub(super) fn log(&self, part: Part) -> PathBuf {
        self.root.join(LOGS).join(format!("{part}.log"))
    }

    /// The lab's private folder, and the working directory of all its processes. They name their
    /// files from there, so no configuration file has to quote the lab's path.
    pub(super) fn run(&self) -> PathBuf {
        self.root.join("run")
    }

    pub(super) fn pid_file(&self, part: Part) -> PathBuf {
        self.run().join(format!("{part}.pid"))
    }

    pub(super) fn network(&self, host: Host) -> PathBuf {
        self.run().join(format!("{host:?}.net").to_lowercase())
    }

    /// Exists once the supervisor has taken over from `up`.
    pub(super) fn up_mark(&self) -> PathBuf {
        self.run().join("is-up")
    }

    pub(super) fn up_lock(&self) -> PathBuf {
        self.run().join("up.lock")
    }

    pub(super) fn supervisor_lock(&self) -> PathBuf {
        self.run().join("supervisor.lock")
    }
}

pub fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> anyhow::Result<fs::File> {
    let file = fs::File::options().write(true).create_new(true).mode(0o600).open(path);
    file.with_context(|| format!("cannot create {}", path.display()))
}

pub fn append_to(path: &Path) -> anyhow::Result<fs::File> {
    let file = fs::File::options().append(true).create(true).open(path);
    file.with_context(|| format!("cannot open {}", path.display()))
}
