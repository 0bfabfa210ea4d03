//! Which saves a node's record should hold.

use std::collections::HashMap;

use jiff::Timestamp;

use super::World;
use crate::{
    api::{Holder, NodeAssignmentSpec as Record, Occasion, Save, Session},
    model::{Digest, ImageRef, Name},
};

/// What owners ask for right now.
pub struct Wishes<'a> {
    /// By Session id.
    sessions: HashMap<Digest, &'a Session>,
    /// By project and Session id: the snapshot that has started and not finished. The id comes from an
    /// annotation, which its project can forge.
    snapshots: HashMap<(Name, Digest), (Digest, ImageRef)>,
}

impl<'a> Wishes<'a> {
    pub fn of(world: &'a World) -> Self {
        let snapshots = world.images.values().filter_map(|image| {
            let mark = image.snapshot_under_way()?;
            let name = image.full_name()?;
            Some(((name.namespace.clone()?, mark.session), (mark.id(&name), name)))
        });
        Self {
            snapshots: snapshots.collect(),
            sessions: world.sessions.values().map(|session| (session.id(), &**session)).collect(),
        }
    }

    /// The record with the owners' latest word in it. Only a Session that says so gives a save up.
    pub fn apply(&self, mut record: Record) -> Record {
        if let Some(holder) = &mut record.holder
            && let Some(session) = self.sessions.get(&holder.id)
        {
            holder.save_as = session.save_as();
            holder.ranks = holder.ranks.max(session.spec.nodes.len() as u32);
        }
        record.owed.take_if(|owed| {
            let session = owed.session.and_then(|id| self.sessions.get(&id));
            owed.is_due() && session.is_some_and(|session| session.save_as().is_none())
        });
        record.snapshot.take_if(|taken| {
            let asked =
                taken.name.namespace.clone().zip(taken.session).and_then(|key| self.snapshots.get(&key));
            taken.is_due() && asked.is_none_or(|(id, _)| *id != taken.id)
        });
        record
    }

    /// The snapshot that the node's holder waits for, if the node has not started on it.
    pub fn new_snapshot(&self, record: &Record) -> Option<Save> {
        let holder = record.holder.as_ref()?;
        let (id, name) = self.snapshots.get(&(holder.project.clone(), holder.id))?;
        let is_new = record.snapshot.as_ref().is_none_or(|taken| taken.id != *id);

        let save = save_of(record, holder, &name.name).filter(|_| is_new)?;
        Some(Save { id: *id, occasion: Occasion::Snapshot, ..save })
    }
}

/// The save that falls due when the node's holder leaves.
pub fn owed_on_leaving(record: &Record, now: Timestamp) -> Option<Save> {
    let holder = record.holder.as_ref()?;
    let save = save_of(record, holder, holder.save_as.as_ref()?)?;
    // An occurrence that is called off before its start must not push real work out of `keep`.
    Some(Save { series: save.series.filter(|_| holder.start <= now), ..save })
}

/// Nothing, unless the holder's system has run: a half-written disk is never saved.
fn save_of(record: &Record, holder: &Holder, name: &Name) -> Option<Save> {
    let image = record.image.as_ref().filter(|_| record.has_booted())?;
    Some(Save {
        id: holder.id,
        occasion: Occasion::End,
        session: Some(holder.id),
        name: ImageRef { namespace: Some(holder.project.clone()), name: name.clone() },
        since: holder.start,
        rank: holder.rank,
        ranks: holder.ranks,
        base: Some(image.stored.digest),
        readiness_probe: image.readiness_probe,
        boot_mode: image.boot_mode,
        series: holder.series.clone(),
        clean: None,
        digest: None,
    })
}
