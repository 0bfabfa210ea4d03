//! A root file system for Linux to unpack into RAM.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use libc::{S_IFDIR, S_IFLNK, S_IFREG};

use super::{drivers, elf, kernel::release_of_modules, output_of, read};

/// Its place on the build host and in the environment.
pub const BUSYBOX: &str = "/bin/busybox";
/// Higher levels take longer to build than they save in a boot.
const COMPRESSION_LEVEL: i32 = 1;

#[derive(Default)]
pub struct Initramfs {
    /// Modes and contents. Paths sort so that a folder comes before what is in it.
    entries: BTreeMap<PathBuf, (u32, Vec<u8>)>,
}

impl Initramfs {
    pub fn add_file(&mut self, path: &str, mode: u32, content: Vec<u8>) {
        self.add(path, S_IFREG | mode, content);
    }

    /// Adds a program of this machine, with its shared libraries and without its symbols.
    pub fn add_program(&mut self, path: &str, program: &Path) -> anyhow::Result<()> {
        let mut content = read(program)?;
        let is_dynamic = elf::strip(&mut content).and_then(|()| elf::is_dynamically_linked(&content));
        if is_dynamic.with_context(|| format!("{} is not a 64-bit Linux program", program.display()))? {
            // The environment has neither of these, so libraries must be found without them.
            let mut ldd = Command::new("ldd");
            let listing = String::from_utf8(output_of(
                ldd.arg(program).env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD"),
            )?)?;
            ensure!(!listing.contains("not found"), "{} lacks a library:\n{listing}", program.display());
            for library in listing.split_whitespace().filter(|word| word.starts_with('/')) {
                self.add_file(library, 0o755, read(Path::new(library))?);
            }
        }
        self.add_file(path, 0o755, content);
        Ok(())
    }

    /// Adds `/bin/busybox` and a link in `/bin` for each of its commands.
    pub fn add_busybox(&mut self) -> anyhow::Result<()> {
        let commands =
            output_of(Command::new(BUSYBOX).arg("--list")).context("install the package busybox-static")?;
        let links = str::from_utf8(&commands)?.lines().map(|command| format!("/bin/{command}"));
        // The kernel runs /sbin/modprobe when one driver asks for another.
        for link in links.chain(["/sbin/modprobe".to_owned()]) {
            self.add(&link, S_IFLNK | 0o777, BUSYBOX.into());
        }
        self.add_program(BUSYBOX, Path::new(BUSYBOX))
    }

    /// Adds the drivers for storage, network and the power button from `/lib/modules/VERSION`.
    pub fn add_drivers(&mut self, modules: &Path) -> anyhow::Result<()> {
        let release = release_of_modules(modules)?;
        for (name, content) in drivers::collect(modules)? {
            self.add_file(&format!("/lib/modules/{release}/{name}"), 0o644, content);
        }
        Ok(())
    }

    /// Writes a cpio archive under zstd. The same entries give the same bytes.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let file = File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut archive = zstd::Encoder::new(file, COMPRESSION_LEVEL)?;
        for (inode, (name, (mode, content))) in (1..).zip(&self.entries) {
            let header = cpio::NewcBuilder::new(&name.to_string_lossy()).ino(inode).mode(*mode);
            let mut entry = header.write(&mut archive, content.len().try_into()?);
            entry.write_all(content)?;
            entry.finish()?;
        }
        cpio::newc::trailer(archive)?.finish()?;
        Ok(())
    }

    fn add(&mut self, path: &str, mode: u32, content: Vec<u8>) {
        let path = Path::new(path.trim_start_matches('/'));
        for folder in path.ancestors().skip(1).filter(|folder| *folder != Path::new("")) {
            self.entries.insert(folder.to_owned(), (S_IFDIR | 0o755, Vec::new()));
        }
        self.entries.insert(path.to_owned(), (mode, content));
    }
}
