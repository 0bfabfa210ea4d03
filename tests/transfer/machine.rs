//! Loop devices and small file systems. They need root.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct LoopDevice(pub PathBuf);

impl LoopDevice {
    pub fn over(file: &Path, sector_size: u32) -> Self {
        let sector_size = format!("--sector-size={sector_size}");
        Self(run(Command::new("losetup").args(["--find", "--show", &sector_size]).arg(file)).trim().into())
    }
}

impl Drop for LoopDevice {
    fn drop(&mut self) {
        let _ = Command::new("losetup").arg("--detach").arg(&self.0).status();
    }
}

pub struct RamFolder(TempDir);

impl RamFolder {
    pub fn with_room_for(bytes: u64) -> Self {
        Self::mount("tmpfs", &format!("size={bytes}"))
    }

    /// Its files cannot have holes punched, so a loop device over one cannot offload zeroing.
    pub fn without_holes() -> Self {
        Self::mount("ramfs", "defaults")
    }

    fn mount(kind: &str, options: &str) -> Self {
        let dir = TempDir::new().unwrap();
        run(Command::new("mount").args(["-t", kind, "-o", options, kind]).arg(dir.path()));
        Self(dir)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for RamFolder {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(self.path()).status();
    }
}
