//! When a snapshot starts, and what it waits for. The operator acts on the mark that is set here.

use jiff::Timestamp;
use kube::ResourceExt;

use super::Context;
use crate::{
    api::{DiskState, Key, NodeImage, SnapshotMark, Step, Verdict},
    model::{ImageRef, Name, NodeSet, Reason},
};

/// The mark to start with, or why the snapshot cannot start now.
pub fn start(context: &Context, image: &NodeImage, session_name: &Name) -> Result<SnapshotMark, Verdict> {
    let (project, now) = (image.namespace().unwrap_or_default(), Timestamp::now());
    let Some(session) =
        context.sessions.get(&Key::new(&project, session_name)).filter(|session| !session.is_over(now))
    else {
        return Err(Verdict::stalled(
            Reason::SessionMissing,
            format!("Session {session_name} does not exist or is over"),
        ));
    };
    let id = session.id();
    // Of those that wait for one Session, the first by name goes first.
    let images = context.images.objects();
    let rivals = images.iter().filter(|(key, other)| {
        key.namespace == project && other.spec.source.snapshot == image.spec.source.snapshot
    });
    let mut waiting = rivals
        .clone()
        .filter(|(_, other)| other.snapshot_mark().is_none() && other.metadata.deletion_timestamp.is_none());
    let ahead =
        rivals.clone().find(|(_, other)| other.snapshot_under_way().is_some()).or_else(|| waiting.next());
    if let Some((other, _)) = ahead.filter(|(key, _)| key.name != image.name_any()) {
        return Err(Verdict::reconciling(
            Reason::Scheduled,
            format!("it follows the snapshot {}", other.name),
        ));
    }
    let records = context.records.objects();
    let held = session.spec.present().filter_map(|seat| Some(&records.get(&Key::global(seat.node))?.spec));
    let held: Vec<_> =
        held.filter(|record| record.holder.as_ref().is_some_and(|holder| holder.id == id)).collect();
    let is_started = |step| matches!(step, Step::BootingDisk | Step::Up);
    if held.iter().any(|record| record.disk == DiskState::Written)
        && held.iter().all(|record| is_started(record.step) || record.is_dead())
    {
        Ok(SnapshotMark { session: id, at: now })
    } else {
        Err(Verdict::reconciling(Reason::Scheduled, format!("it is taken once Session {session_name} runs")))
    }
}

pub fn progress(context: &Context, mark: SnapshotMark, name: &ImageRef) -> Verdict {
    let (id, records) = (mark.id(name), context.records.objects());
    let owing: Vec<_> = records
        .iter()
        .filter(|(_, record)| super::saves::is_awaited(&record.spec, id, Some(mark.session)))
        .collect();
    let stuck = owing.iter().filter(|(_, record)| record.spec.is_stuck());
    let nodes: NodeSet = stuck.clone().filter_map(|(key, _)| key.name.parse().ok()).collect();
    match stuck.filter_map(|(_, record)| record.spec.fault.as_ref()).next() {
        Some(fault) => {
            let message =
                format!("{nodes}: {}. Deleting this NodeImage gives the snapshot up", fault.for_holder());
            Verdict::stalled(fault.reason, message)
        }
        None if owing.is_empty()
            && !records
                .values()
                .any(|record| record.spec.snapshot.as_ref().is_some_and(|save| save.id == id)) =>
        {
            Verdict::stalled(Reason::SessionMissing, "the Session ended before any disk was saved")
        }
        None => Verdict::reconciling(Reason::Saving, format!("{} disks are still to be saved", owing.len())),
    }
}
