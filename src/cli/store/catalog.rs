//! `multios image list`, `show`, `verify`, `delete`, `recover` and `prune`, on a store's folder.

use std::path::Path;

use jiff::Timestamp;

use super::{open_existing, resolve};
use crate::{
    image::{ImageInfo, Named, Pruned},
    model::ImageRef,
};

pub fn list(dir: &Path) -> anyhow::Result<()> {
    let store = open_existing(dir)?;
    let names = store.names()?;
    let width = names.iter().map(|named| named.name.to_string().len()).fold("NAME".len(), usize::max);
    let row = |[name, digest, size, own, ranks, state]: [&str; 6]| {
        println!("{name:width$}  {digest:12}  {size:>10}  {own:>10}  {ranks:>5}  {state}");
    };
    row(["NAME", "DIGEST", "SIZE", "OWN", "RANKS", "STATE"]);
    for named in names {
        let (name, digest) = (named.name.to_string(), named.image.short());
        match store.info(named.image) {
            Ok(ImageInfo { size, own, ranks, .. }) => {
                row([
                    &name,
                    &digest,
                    &size.to_string(),
                    &own.to_string(),
                    &ranks.len().to_string(),
                    &state(&named),
                ]);
            }
            Err(error) => row([&name, &digest, "", "", "", &error.to_string()]),
        }
    }
    Ok(())
}

pub fn show(dir: &Path, name: &ImageRef) -> anyhow::Result<()> {
    let store = open_existing(dir)?;
    let info = store.info(resolve(&store, name)?)?;
    let names = store.names()?;
    let parent = info.parent.map(|parent| match names.iter().find(|named| named.image == parent) {
        Some(named) => format!("{} ({})", named.name, parent.short()),
        None => parent.short(),
    });
    println!("Name:      {name}");
    println!("Digest:    {}", info.digest);
    println!("Size:      {} ({} bytes)", info.size, info.size.0);
    println!("Stored:    {}", info.stored);
    println!("Own size:  {}", info.own);
    println!("Parent:    {}", parent.as_deref().unwrap_or("none"));
    println!("Ranks:     {}", info.ranks.len());
    for (number, rank) in info.ranks.iter().enumerate() {
        let note = if rank.stale { ", stale" } else { "" };
        println!("  {number}: {}, size {}, own size {}{note}", rank.disk.short(), rank.size, rank.own);
    }
    Ok(())
}

pub fn verify(dir: &Path, name: &ImageRef) -> anyhow::Result<()> {
    let store = open_existing(dir)?;
    store.verify(resolve(&store, name)?)?;
    println!("{name}: every block matches its hash");
    Ok(())
}

pub fn recover(dir: &Path, name: &ImageRef) -> anyhow::Result<()> {
    let named = open_existing(dir)?.recover(name)?;
    println!("{name}: recovered, digest {}", named.image);
    Ok(())
}

pub fn delete(dir: &Path, name: &ImageRef, for_good: bool) -> anyhow::Result<()> {
    let store = open_existing(dir)?;
    if for_good {
        anyhow::ensure!(
            store.names()?.iter().any(|named| named.name == *name),
            "the store has no image named {name}"
        );
        store.forget(name)?;
        println!("{name}: deleted; `multios image prune` frees its space");
    } else {
        resolve(&store, name)?;
        store.delete(name, Timestamp::now())?;
        println!("{name}: deleted; `multios image recover` brings it back within 7 days");
    }
    Ok(())
}

pub fn prune(dir: &Path) -> anyhow::Result<()> {
    let Pruned { images, packs, freed } = open_existing(dir)?.prune(Timestamp::now(), &[])?;
    println!("removed {images} manifest(s) and {packs} pack(s), {freed}");
    Ok(())
}

fn state(named: &Named) -> String {
    named.kept_until().map_or_else(|| "ready".into(), |until| format!("deleted, kept until {until:.0}"))
}
