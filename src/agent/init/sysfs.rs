//! Reading sysfs, where a device may vanish or lack any attribute.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// What is in a folder, in order.
pub fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn attribute(device: &Path, name: &str) -> Option<String> {
    text(&fs::read(device.join(name)).ok()?)
}

/// Without the padding that devices add. Empty text is none.
pub fn text(bytes: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(bytes);
    Some(text.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
        .filter(|text| !text.is_empty())
}

pub fn is(device: &Path, name: &str, value: &str) -> bool {
    attribute(device, name).is_some_and(|found| found == value)
}

pub fn name(device: &Path) -> String {
    device.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
