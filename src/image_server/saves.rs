//! Joins the disks that nodes have saved into one image, and gives it a NodeImage.
//!
//! Each disk first gets a name of its own in the store, with its [`Save`] beside it. From then on the
//! store alone is enough to finish, whatever becomes of the node, the Session or its namespace.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    Context,
    naming::{Origin, give_name},
    upkeep, with_store,
};
use crate::{
    api::{
        DiskState, ImageSource, Key, NodeAssignmentSpec, NodeImage, NodeImageSpec, Occasion, SAVE_OF_LABEL,
        SERIES_LABEL, Save, StoredSource, WriteError,
    },
    image::{Named, Packed, Store},
    model::{Digest, Fault, ImageRef, Name, Period, Rank, Reason},
};

/// No project can have a dot in its name.
const PARTS: &str = "multios.saves";
/// How long the other ranks' image waits for a node that has just stopped answering.
const PATIENCE_WITH_THE_DEAD: Period = Period::from_secs(60);

struct Part {
    named: Named,
    save: Save,
}

/// Makes `disk` durable as this rank of each of `saves`.
pub async fn keep(context: &Context, disk: Packed, saves: Vec<Save>) -> Result<Digest, Fault> {
    with_store(&context.store, move |store| {
        for save in saves {
            let name = ImageRef {
                namespace: Some(name(PARTS)?),
                name: name(&format!("{}.{}", save.id, save.rank))?,
            };
            store.set_name(&name, disk.info.digest, &serde_json::json!(save).to_string())?;
        }
        Ok(disk.info.digest)
    })
    .await
}

/// Whether the save `id`, of `session`, is still to get this node's disk.
pub fn is_awaited(record: &NodeAssignmentSpec, id: Digest, session: Option<Digest>) -> bool {
    let is_held = record.disk == DiskState::Written
        && record.holder.as_ref().is_some_and(|holder| Some(holder.id) == session);
    let has_not_started = is_held && record.snapshot.as_ref().is_none_or(|taken| taken.id != id);
    match session {
        Some(session) if session == id => record.will_save(session),
        _ => has_not_started || record.due_saves().any(|save| save.id == id),
    }
}

/// Finishes each save that is complete. Returns whether any is left. It is safe to repeat and to interrupt.
pub async fn assemble(context: &Context) -> bool {
    let _alone = context.assembling.lock().await;
    let listing = with_store(&context.store, |store| Ok(store.names_in(&name(PARTS)?)?)).await;
    let Ok(names) = listing.inspect_err(|fault| tracing::warn!(%fault, "cannot list the saves")) else {
        return true;
    };
    let mut sets = BTreeMap::<Digest, Vec<Part>>::new();
    for named in names.into_iter().filter(|named| named.deleted.is_none()) {
        if let Ok(save) = serde_json::from_str::<Save>(&named.origin) {
            sets.entry(save.id).or_default().push(Part { named, save });
        }
    }
    let mut is_any_left = false;
    for (id, parts) in sets {
        let outcome = finish(context, parts).await;
        is_any_left |= !outcome
            .inspect_err(|error| tracing::warn!(?id, "cannot finish a save: {error:#}"))
            .unwrap_or(false);
    }
    is_any_left
}

/// Whether nothing of the save is left to do.
async fn finish(context: &Context, parts: Vec<Part>) -> anyhow::Result<bool> {
    let Some(latest) = parts.iter().max_by_key(|part| part.named.created) else { return Ok(true) };
    let (save, records) = (&latest.save, context.records.objects());
    let awaited: Vec<_> = records
        .values()
        .map(|record| &record.spec)
        .filter(|record| is_awaited(record, save.id, save.session))
        .collect();
    let is_in = |record: &NodeAssignmentSpec| {
        record.due_saves().any(|due| due.id == save.id && parts.iter().any(|part| part.save.rank == due.rank))
    };
    let is_patient = Timestamp::now() < PATIENCE_WITH_THE_DEAD.after(latest.named.created);
    if awaited.iter().any(|record| !is_in(record) && (is_patient || !record.is_dead())) {
        return Ok(false);
    }
    publish(context, save, &parts).await?;
    // A rank that comes late, or again, is joined with the others into a further image.
    if !awaited.is_empty() {
        return Ok(false);
    }
    let journal = journal_of(save)?;
    with_store(&context.store, move |store| {
        store.unpin(&journal)?;
        parts.iter().try_for_each(|part| Ok(store.forget(&part.named.name)?))
    })
    .await?;
    Ok(true)
}

async fn publish(context: &Context, save: &Save, parts: &[Part]) -> anyhow::Result<()> {
    let project = save.name.namespace.clone().map_or_else(|| name(&context.namespace), Ok)?;
    let wanted = ImageRef { namespace: Some(project.clone()), name: save.name.name.clone() };
    if save.occasion == Occasion::Snapshot {
        let asked = context.images.get(&Key::of_image(&wanted, ""));
        if asked.and_then(|image| image.snapshot_under_way()).is_none_or(|mark| mark.id(&wanted) != save.id) {
            return Ok(());
        }
    }
    let disks: BTreeMap<_, _> = parts.iter().map(|part| (part.save.rank, part.named.image)).collect();
    let mut unclean: Vec<_> =
        parts.iter().filter(|part| part.save.clean == Some(false)).map(|part| part.save.rank).collect();
    unclean.sort();
    let (mut save, images) = (save.clone(), context.images.clone());
    // A rank that left early knows nothing of those that joined after it.
    save.ranks = parts.iter().map(|part| part.save.ranks).fold(save.ranks, u32::max);
    if let Some(base) = save.base
        && !upkeep::is_sound(context, base).await
    {
        save.base = None;
    }
    let to_create = with_store(&context.store, move |store| {
        let (digest, _pin) = join(&store, &save, &disks)?;
        let stored = store.names_in(&project)?;
        let earlier =
            stored.iter().find(|named| Origin::save_id(named) == Some(save.id) && named.image == digest);
        let is_taken = |name: &ImageRef| {
            images.has(&Key::of_image(name, ""))
                || stored.iter().any(|named| named.name == *name && named.deleted.is_none())
        };
        let name = match earlier {
            Some(named) if named.deleted.is_some() || save.occasion == Occasion::Snapshot => return Ok(None),
            Some(named) => named.name.clone(),
            None => {
                let name = if save.occasion == Occasion::Snapshot {
                    wanted
                } else {
                    free_name(wanted, save.since, is_taken)?
                };
                give_name(&store, &name, digest, &Origin::Save { id: save.id, unclean })?;
                tracing::info!(%name, ?digest, "saved");
                name
            }
        };
        Ok((!images.has(&Key::of_image(&name, "")) && save.occasion != Occasion::Snapshot)
            .then(|| node_image(&save, &name, digest)))
    })
    .await?;
    context.changes.ring();
    let Some(image) = to_create else { return Ok(()) };
    match context.writer.create(&context.images, &image).await {
        // With its namespace gone, the save stays in the store under its name, for an admin to recover.
        Err(WriteError::Stale) => Ok(()),
        Err(WriteError::Api(kube::Error::Api(status))) if status.message.contains("is being terminated") => {
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

/// An adopted disk stands alone. A Session's disks become a snapshot, whose missing ranks are stale.
fn join(
    store: &Store,
    save: &Save,
    disks: &BTreeMap<Rank, Digest>,
) -> Result<(Digest, Option<Packed>), Fault> {
    let first =
        *disks.values().next().ok_or_else(|| Fault::new(Reason::StoreFailed, "a save has no disk"))?;
    if save.occasion == Occasion::Adoption {
        return Ok((first, None));
    }
    let ranks: Vec<_> = (0..save.ranks).map(|rank| disks.get(&Rank(rank)).copied()).collect();
    let snapshot = store.commit_snapshot(save.base.unwrap_or(first), &ranks)?;
    Ok((snapshot.info.digest, Some(snapshot)))
}

/// What keeps a save's blocks in the store until they have a name.
pub fn journal_of(save: &Save) -> Result<Name, Fault> {
    name(&save.id.to_string())
}

/// A clash never fails a save: the name gets the start time, and then a number.
fn free_name(
    wanted: ImageRef,
    since: Timestamp,
    is_taken: impl Fn(&ImageRef) -> bool,
) -> Result<ImageRef, Fault> {
    const LONGEST_STEM: usize = 220;
    let stem = wanted.name.as_str();
    let stem = stem[..stem.len().min(LONGEST_STEM)].trim_end_matches(['-', '.']);
    let dated = format!("{stem}-{}", since.strftime("%Y%m%d-%H%M%S"));
    let mut candidate = wanted.clone();
    for attempt in 1.. {
        if !is_taken(&candidate) {
            break;
        }
        candidate.name = if attempt == 1 { name(&dated)? } else { name(&format!("{dated}-{attempt}"))? };
    }
    Ok(candidate)
}

fn node_image(save: &Save, name: &ImageRef, digest: Digest) -> NodeImage {
    let source = ImageSource { stored: Some(StoredSource { digest: Some(digest) }), ..Default::default() };
    let spec = NodeImageSpec {
        source,
        readiness_probe: save.readiness_probe,
        boot_mode: save.boot_mode,
        shared_with: Vec::new(),
    };
    let mut image = NodeImage::new(name.name.as_str(), spec);
    image.metadata.namespace = name.namespace.as_ref().map(Name::to_string);
    image.labels_mut().extend(save.session.map(|session| (SAVE_OF_LABEL.to_owned(), session.short())));
    image
        .labels_mut()
        .extend(save.series.as_ref().map(|series| (SERIES_LABEL.to_owned(), series.to_string())));
    image
}

fn name(text: &str) -> Result<Name, Fault> {
    text.parse().map_err(|error| Fault::new(Reason::InvalidSpec, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_taken_gets_the_start_time_and_then_a_number() {
        let since = "2027-03-01T20:00:00Z".parse().unwrap();
        let pick = |wanted: &str, taken: &[&str]| {
            free_name(wanted.parse().unwrap(), since, |name| taken.contains(&name.name.as_str()))
                .unwrap()
                .to_string()
        };
        assert_eq!(pick("lab/work", &[]), "lab/work");
        assert_eq!(pick("lab/work", &["work"]), "lab/work-20270301-200000");
        assert_eq!(pick("lab/work", &["work", "work-20270301-200000"]), "lab/work-20270301-200000-2");
        let longest = "a".repeat(253);
        assert!(pick(&longest, &[&longest]).ends_with("a-20270301-200000"));
    }
}
