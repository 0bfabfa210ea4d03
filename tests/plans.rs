//! `multios plan` on the scenarios in `examples/plans`. `UPDATE_PLANS=1` writes what they should print.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

fn scenarios() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/plans")
}

/// Whether it succeeded, and all that it printed.
fn plan(file: &Path, flags: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_multios"))
        .args(["plan", "--now", "2027-03-01 08:00", "-f", "nodes.yaml", "-f"])
        .arg(file)
        .args(flags)
        .current_dir(scenarios())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_scenario_prints_the_chart_beside_it() {
    for name in ["backfill", "groups", "refusals", "turns"] {
        let (succeeded, printed) = plan(Path::new(&format!("{name}.yaml")), &[]);
        let chart = scenarios().join(format!("{name}.txt"));
        if std::env::var_os("UPDATE_PLANS").is_some() {
            fs::write(&chart, &printed).unwrap();
        }
        assert_eq!(printed, fs::read_to_string(chart).unwrap(), "{name}");
        assert_eq!(succeeded, name != "refusals", "{name}");
    }
}

#[test]
fn json_lists_the_sessions_and_the_reservations_with_their_status() {
    let list: Value = serde_json::from_str(&plan(Path::new("groups.yaml"), &["-o", "json"]).1).unwrap();
    let items = list["items"].as_array().unwrap();
    let kinds: Vec<_> = items.iter().map(|item| item["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["Session", "Session", "Session", "Reservation", "Reservation"]);
    assert_eq!(items[3]["status"]["end"], "2027-03-01T14:00:00Z");
}

#[test]
fn a_file_gives_the_same_plan_however_an_editor_saved_it() {
    let clean = fs::read_to_string(scenarios().join("turns.yaml")).unwrap();
    let expected = plan(Path::new("turns.yaml"), &[]);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let other_kind = "apiVersion: v1\nkind: Namespace\nmetadata: {name: os-lab}";
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("---\n\n---\n{other_kind}\n---\n{clean}---\n# the end"),
        clean.replace("MON-FRI", "mon-fri").replace("Europe/Dublin", "europe/dublin").replace("12h", "720m"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        fs::write(folder.path().join("Saved.YML"), &bytes).unwrap();
        assert_eq!(plan(folder.path(), &[]), expected, "{}", String::from_utf8_lossy(&bytes));
    }
}
