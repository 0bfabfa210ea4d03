mod edits;
mod properties;
mod repeats;
mod requests;
mod rules;

use crate::{
    api::*,
    model::*,
    plan::fixtures::{GIB, PROJECT, Room, at, edit, yaml},
};

const HOUR: u64 = 3600;

fn nodes(session: &SessionSpec) -> Vec<&str> {
    session.present().map(|seat| seat.node.as_str()).collect()
}

/// The fields of a booking of `nodes` from hour `start`, for `hours`.
fn fixed(nodes: &str, start: u64, hours: u64) -> String {
    format!("nodes: {{{nodes}}}, start: '{}', duration: {hours}h", at(start * HOUR))
}

#[track_caller]
fn assert_refused(outcome: Result<SessionSpec, Verdict>, reason: Reason, words: &str) {
    let verdict = outcome.unwrap_err();
    assert_eq!(verdict.reason, reason, "{}", verdict.message);
    assert!(verdict.message.contains(words), "{}", verdict.message);
}
