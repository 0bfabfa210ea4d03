//! Reads a folder of manifests, and refuses what the API server would.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::schema::Schema;
use crate::{
    api::{self, Key, Kind, Objects},
    model::Name,
    plan::World,
};

const LARGEST_FILE: u64 = 64 << 20;
const GROUP: &str = "multios.dev";

struct Reader {
    world: World,
    schemas: HashMap<String, Schema>,
    project: Name,
    faults: Vec<String>,
}

/// The resources under `paths`, and what is wrong with them. Other groups' objects are passed over.
///
/// `project` is the namespace of objects that name none. The path `-` is standard input.
pub fn read_manifests(paths: &[PathBuf], project: Name) -> anyhow::Result<(World, Vec<String>)> {
    let schemas =
        api::definitions().iter().map(|crd| (crd.spec.names.kind.clone(), Schema::of(crd))).collect();
    let mut reader = Reader { world: World::default(), schemas, project, faults: Vec::new() };
    for root in paths {
        if root == Path::new("-") {
            reader.read(root, std::io::stdin())?;
            continue;
        }
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in walkdir::WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_visible)
        {
            let entry = entry?;
            let extension = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
            if !entry.file_type().is_dir()
                && (entry.depth() == 0 || ["yaml", "yml", "json"].iter().any(|known| extension == *known))
            {
                let file = std::fs::File::open(entry.path())
                    .with_context(|| format!("cannot read {}", entry.path().display()))?;
                reader.read(entry.path(), file)?;
            }
        }
    }
    Ok((reader.world, reader.faults))
}

impl Reader {
    fn read(&mut self, path: &Path, file: impl std::io::Read) -> anyhow::Result<()> {
        use std::io::Read;
        let mut text = String::new();
        let mut decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(file.take(LARGEST_FILE + 1));
        decoded.read_to_string(&mut text).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(text.len() as u64 <= LARGEST_FILE, "{} is larger than 64 MiB", path.display());
        let options = serde_saphyr::options! {
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_documents: 1_000_000,
                max_events: 50_000_000,
                max_nodes: 20_000_000,
            },
        };
        match serde_saphyr::from_multiple_with_options::<Value>(&text, options) {
            Ok(documents) => documents.into_iter().for_each(|document| self.take(path, document)),
            Err(error) => self.faults.push(format!("{}: {error}", path.display())),
        }
        Ok(())
    }

    fn take(&mut self, path: &Path, mut document: Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, version) = (text(&document["kind"]), text(&document["apiVersion"]));
        if let (true, Some(Value::Array(items))) =
            (kind.ends_with("List"), document.get_mut("items").map(Value::take))
        {
            return items.into_iter().for_each(|item| self.take(path, item));
        }
        let is_ours = version.to_lowercase().starts_with(GROUP)
            || version.is_empty() && self.schemas.contains_key(&kind);
        if is_ours {
            let name = text(&document["metadata"]["name"]);
            if let Err(error) = self.admit(&kind, &version, document) {
                self.faults.push(format!("{}: {kind} {name}: {error:#}", path.display()));
            }
        }
    }

    fn admit(&mut self, kind: &str, version: &str, mut object: Value) -> anyhow::Result<()> {
        let schema = self.schemas.get(kind).with_context(|| format!("{GROUP} has no such kind"))?;
        ensure!(version == schema.api_version, "apiVersion must be {}", schema.api_version);
        let metadata =
            object.get_mut("metadata").and_then(Value::as_object_mut).context("metadata is missing")?;
        metadata.get("name").and_then(Value::as_str).context("metadata.name is missing")?.parse::<Name>()?;
        let given = metadata.remove("namespace").filter(|name| !name.is_null() && name != "");
        if schema.is_namespaced {
            let project = given.unwrap_or(json!(self.project));
            project.as_str().context("metadata.namespace must be text")?.parse::<Name>()?;
            metadata.insert("namespace".to_owned(), project);
        }
        schema.admit(&mut object)?;
        let world = &mut self.world;
        match kind {
            "ComputeCluster" => put(&mut world.clusters, object),
            "ComputeNode" => put(&mut world.nodes, object),
            "NodeImage" => put(&mut world.images, object),
            "ProjectQuota" => put(&mut world.quotas, object),
            "Reservation" => put(&mut world.reservations, object),
            "Session" => put(&mut world.sessions, object),
            "UsageRecord" => put(&mut world.usage, object),
            _ => Ok(()),
        }
    }
}

fn put<K: Kind>(objects: &mut Arc<Objects<K>>, object: Value) -> anyhow::Result<()> {
    let object: K = serde_path_to_error::deserialize(object)?;
    if Arc::make_mut(objects).insert(Key::of(object.meta()), Arc::new(object)).is_some() {
        bail!("it is declared twice");
    }
    Ok(())
}
