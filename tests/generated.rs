//! What is committed agrees with the Rust types.

use std::{collections::BTreeMap, ffi::OsString, fs, path::Path, process::Command};

use serde_json::Value;

fn files(folder: &Path) -> BTreeMap<OsString, String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read_to_string(entry.path()).unwrap())).collect()
}

#[test]
fn the_crds_are_current() {
    let fresh = tempfile::tempdir().unwrap();
    let status =
        Command::new(env!("CARGO_BIN_EXE_multios")).args(["crds", "--output"]).arg(fresh.path()).status();
    assert!(status.unwrap().success());
    let committed = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crds"));
    assert!(committed == files(fresh.path()), "crds/ is out of date: run `make crds`");
}

fn undescribed(path: &str, schema: &Value) -> Vec<String> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let own = fields.flat_map(|(name, field)| {
        let path = format!("{path}.{name}");
        let missing = field["description"].is_null().then(|| path.clone());
        missing.into_iter().chain(undescribed(&path, field))
    });
    own.chain(schema.get("items").into_iter().flat_map(|items| undescribed(path, items))).collect()
}

#[test]
fn kubectl_can_explain_every_field() {
    let missing = multios::api::definitions().into_iter().flat_map(|crd| {
        let schema = serde_json::json!(crd.spec.versions[0].schema);
        undescribed(&crd.spec.names.kind, &schema["openAPIV3Schema"])
    });
    assert_eq!(missing.collect::<Vec<_>>(), Vec::<String>::new());
}
