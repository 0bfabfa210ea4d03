//! Picks kernel modules, and indexes them for busybox's `modprobe`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, bail};

use super::{elf, initramfs::BUSYBOX, output_of, read};

/// Every module in these folders of `kernel/drivers` is taken.
/// USB storage is left out, so that a BMC's virtual media never show up as disks.
const FOLDERS: [&str; 12] = [
    "ata",
    "block/mtip32xx",
    "message/fusion",
    "net/ethernet",
    "net/hyperv",
    "net/mdio",
    "net/phy",
    "net/vmxnet3",
    "nvme/host",
    "pci/controller",
    "scsi",
    "virtio",
];
/// Further drivers, the power button, and the checksums that drivers ask the kernel for by name.
const NAMES: [&str; 9] = [
    "virtio_blk",
    "virtio_net",
    "xen_blkfront",
    "xen_netfront",
    "button",
    "evdev",
    "crc32c_generic",
    "crc64_rocksoft_generic",
    "crct10dif_generic",
];

struct Module {
    content: Vec<u8>,
    dependencies: Vec<String>,
    aliases: Vec<String>,
}

/// The files of the environment's `/lib/modules/VERSION`, by name. The modules are uncompressed.
pub fn collect(modules: &Path) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let (tree, mut available) = (modules.join("kernel"), BTreeMap::new());
    list(&tree, &mut available).with_context(|| format!("cannot read the modules in {}", tree.display()))?;
    let folders = FOLDERS.map(|folder| tree.join("drivers").join(folder));
    let is_wanted = |name: &str, path: &Path| {
        NAMES.contains(&name) || folders.iter().any(|folder| path.starts_with(folder))
    };
    let mut queue: Vec<String> =
        available.iter().filter(|(name, path)| is_wanted(name, path)).map(|(name, _)| name.clone()).collect();

    let mut chosen = BTreeMap::new();
    while let Some(name) = queue.pop() {
        if chosen.contains_key(&name) {
            continue;
        }
        let path = available.get(&name);
        let module =
            load(path.with_context(|| format!("a driver needs {name}, which {} lacks", tree.display()))?)?;
        queue.extend_from_slice(&module.dependencies);
        chosen.insert(name, module);
    }
    let indexes = indexes(&chosen)?;
    Ok(chosen
        .into_iter()
        .map(|(name, module)| (format!("{name}.ko"), module.content))
        .chain(indexes)
        .collect())
}

fn list(folder: &Path, found: &mut BTreeMap<String, PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            list(&entry.path(), found)?;
        } else if let Some((stem, _)) = entry.file_name().to_string_lossy().split_once(".ko") {
            found.insert(module_name(stem), entry.path());
        }
    }
    Ok(())
}

fn module_name(text: &str) -> String {
    text.replace('-', "_")
}

fn load(path: &Path) -> anyhow::Result<Module> {
    let name = path.display();
    let content = match path.extension().and_then(|extension| extension.to_str()) {
        Some("ko") => read(path)?,
        Some("zst") => zstd::decode_all(&read(path)?[..]).with_context(|| format!("cannot unpack {name}"))?,
        Some("xz") => output_of(Command::new(BUSYBOX).arg("xzcat").arg(path))?,
        Some("gz") => output_of(Command::new(BUSYBOX).arg("zcat").arg(path))?,
        _ => bail!("{name} is compressed in an unknown way"),
    };
    let info =
        elf::section(&content, ".modinfo").with_context(|| format!("{name} is not a kernel module"))?;
    let info = String::from_utf8_lossy(info);
    let values = |key| info.split('\0').filter_map(move |entry| entry.strip_prefix(key));
    let dependencies =
        values("depends=").flat_map(|names| names.split_terminator(',')).map(module_name).collect();
    let aliases = values("alias=").map(str::to_owned).collect();
    Ok(Module { content, dependencies, aliases })
}

fn indexes(modules: &BTreeMap<String, Module>) -> anyhow::Result<[(String, Vec<u8>); 2]> {
    let (mut dependencies, mut aliases) = (String::new(), String::new());
    for (name, module) in modules {
        let mut order = Vec::new();
        load_order(name, modules, &mut BTreeSet::new(), &mut order);
        // modprobe loads a line from right to left.
        let needed: String = order.iter().rev().skip(1).map(|name| format!(" {name}.ko")).collect();
        writeln!(dependencies, "{name}.ko:{needed}")?;
        module.aliases.iter().try_for_each(|alias| writeln!(aliases, "alias {alias} {name}"))?;
    }
    Ok([("modules.dep".into(), dependencies.into()), ("modules.alias".into(), aliases.into())])
}

fn load_order<'a>(
    name: &'a str,
    modules: &'a BTreeMap<String, Module>,
    seen: &mut BTreeSet<&'a str>,
    order: &mut Vec<&'a str>,
) {
    if seen.insert(name) {
        for dependency in &modules[name].dependencies {
            load_order(dependency, modules, seen, order);
        }
        order.push(name);
    }
}
