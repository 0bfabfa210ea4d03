//! Draws a calendar as text: a row for each set of nodes that fare alike, and a table of the Sessions.

use std::{collections::HashMap, fmt::Write};

use jiff::Timestamp;

use super::table;
use crate::{
    api::{Key, Session},
    model::{NodeName, NodeSet, Period, Window, Zone},
    plan::{World, maintenance_of},
};

const COLUMNS: u64 = 72;
const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const MINUTES_PER_COLUMN: [u64; 11] = [1, 2, 5, 10, 15, 30, 60, 120, 240, 480, 720];

pub fn draw(world: &World, zone: &Zone) -> String {
    let mut sessions: Vec<_> = world.live_sessions().collect();
    sessions.sort_by_key(|session| session.spec.start);
    let (Some(first), Some(end)) = (sessions.first(), sessions.iter().map(|session| session.spec.end).max())
    else {
        return "No Session is granted.\n".to_owned();
    };
    let mut letters = HashMap::new();
    let mut letter_of = |session: &Session| {
        let next = char::from(LETTERS[letters.len() % LETTERS.len()]);
        *letters.entry(session.reservation().unwrap_or(Key::of(&session.metadata))).or_insert(next)
    };
    let lettered: Vec<_> = sessions.iter().map(|&session| (letter_of(session), session)).collect();
    let local = |time: Timestamp| zone.0.to_datetime(time).strftime("%a %F %H:%M").to_string();
    let span = Window { start: first.spec.start, end }.from(world.now);
    let minutes = span.length().seconds().div_ceil(60 * COLUMNS);
    let minutes = MINUTES_PER_COLUMN
        .into_iter()
        .find(|&round| round >= minutes)
        .unwrap_or(minutes.next_multiple_of(24 * 60));
    let column = Period::from_secs(minutes * 60);

    let mut text = format!(
        "From {} ({zone}), {column} per column. A dot is the default image, and # maintenance.\n\n",
        local(span.start)
    );
    let rows = rows(world, &lettered, span, column);
    let width = rows.iter().map(|(nodes, _)| nodes.len()).max().unwrap_or(0);
    for (nodes, cells) in rows {
        let _ = writeln!(text, "{nodes:width$}  {cells}");
    }
    let listing = lettered.iter().map(|(letter, session)| {
        let spec = &session.spec;
        [
            letter.to_string(),
            Key::of(&session.metadata).to_string(),
            local(spec.start),
            local(spec.end),
            spec.expected_ready_at
                .filter(|&ready| ready > spec.start)
                .map_or("-".to_owned(), |ready| Period::between(spec.start, ready).to_string()),
            spec.image.to_string(),
            spec.nodes.iter().cloned().collect::<NodeSet>().to_string(),
        ]
    });
    text + "\n" + &table::render(["", "SESSION", "START", "END", "LATE", "IMAGE", "NODES"], listing)
}

fn rows(world: &World, sessions: &[(char, &Session)], span: Window, column: Period) -> Vec<(String, String)> {
    let nodes: NodeSet = world.nodes.keys().filter_map(|key| key.name.parse().ok()).collect();
    let place = |time| Window { start: span.start, end: time }.length().seconds();
    let blank = vec!['.'; place(span.end).div_ceil(column.seconds()) as usize];
    let mut cells: HashMap<&NodeName, _> = nodes.iter().map(|node| (node, blank.clone())).collect();
    let mut paint = |node: &NodeName, window: Window, letter| {
        let window = window.within(span);
        let range = (place(window.start) / column.seconds()) as usize
            ..place(window.end).div_ceil(column.seconds()) as usize;
        if let Some(cells) = cells.get_mut(node).filter(|_| !window.is_empty()) {
            cells[range].fill(letter);
        }
    };
    for node in nodes.iter() {
        maintenance_of(world, node).for_each(|window| paint(node, window, '#'));
    }
    for &(letter, session) in sessions {
        session.spec.seats().for_each(|seat| paint(seat.node, seat.window, letter));
    }
    let in_order: Vec<_> = nodes.iter().collect();
    let alike = in_order.chunk_by(|a, b| cells[a] == cells[b]);
    alike
        .map(|run| {
            (run.iter().copied().cloned().collect::<NodeSet>().to_string(), cells[run[0]].iter().collect())
        })
        .collect()
}
