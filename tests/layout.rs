//! Each folder in `src` imports only what `docs/architecture.md` allows it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The rows of the table under "Layout": folder, job, imports.
fn allowed_imports() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<BTreeSet<_>>();
    let rows = page.split("## Layout").nth(1).unwrap().lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        let cells: Vec<_> = row.split('|').collect();
        (quoted(cells[1]).pop_first().unwrap(), quoted(cells[3]))
    })
    .collect()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The first name of each path that starts at the crate's root, also inside braces.
fn imports(source: &str) -> BTreeSet<String> {
    let first_name =
        |path: &str| path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    let mut found = BTreeSet::new();
    for path in source.split("crate::").skip(1) {
        found.insert(first_name(path));
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => drop(found.insert(first_name(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    found.remove("");
    found
}

#[test]
fn imports_are_found_in_every_spelling() {
    let source = "use crate::{\n a::{x, y},\n b,\n};\nfn f() { crate::c::z(d, e) }";
    assert_eq!(imports(source), ["a", "b", "c"].map(str::to_owned).into());
}

#[test]
fn each_folder_imports_only_what_the_layout_allows() {
    let layout = allowed_imports();
    let mut breaches = Vec::new();
    for file in sources(&root().join("src")).into_iter().filter(|file| !file.ends_with("src/lib.rs")) {
        let inside = file.strip_prefix(root().join("src")).unwrap();
        let folder = inside.iter().next().unwrap().to_str().unwrap();
        let allowed = layout.get(folder).unwrap_or_else(|| panic!("the layout has no row for {folder}"));
        let source = fs::read_to_string(&file).unwrap();
        if source.contains(&"super::".repeat(inside.iter().count() - usize::from(file.ends_with("mod.rs")))) {
            breaches.push(format!("{} reaches the root through super", inside.display()));
        }
        let is_allowed = |import: &String| {
            allowed.contains(import) || [folder, "model", "command"].contains(&import.as_str())
        };
        let forbidden = imports(&source).into_iter().filter(|import| !is_allowed(import));
        breaches.extend(forbidden.map(|import| format!("{} imports {import}", inside.display())));
    }
    assert_eq!(breaches, Vec::<String>::new());
}
