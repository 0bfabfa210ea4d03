//! Starts an occurrence from the disks that the last one left. It waits for them, and never takes older ones.

use std::collections::HashSet;

use kube::ResourceExt;

use super::{Case, Scheduler};
use crate::{
    api::{NodeImage, SAVE_OF_LABEL, SERIES_LABEL, Save, Session},
    model::{Fault, ImageRef, Reason},
};

impl<'a> Scheduler<'a> {
    pub(super) fn resume(&mut self, case: &Case) -> Result<(), Fault> {
        let resumes =
            case.wish.spec.repeat.as_ref().is_some_and(|repeat| repeat.resume) && case.turn.image.is_none();
        let mut outcome = Ok(());
        for &stored in &case.live {
            let session = self.current(stored);
            let is_unsettled = session.spec.grant.as_ref().is_some_and(|grant| grant.awaits_save);
            let is_due = self.is_under_way(session);
            // Before it is due, it follows the Reservation. After that, it is settled once.
            let awaits_save = resumes && (!is_due || is_unsettled);
            if awaits_save == is_unsettled && !(is_due && awaits_save) {
                continue;
            }
            let mut session = session.clone();
            if is_due && awaits_save {
                match self.last_save(case, &session) {
                    Ok(None) => {}
                    Ok(Some(save)) => {
                        session.spec.image_digest = save.stored().map(|stored| stored.digest);
                        session.spec.image =
                            ImageRef { namespace: None, ..save.full_name().unwrap_or(session.spec.image) };
                    }
                    Err(fault) => {
                        outcome = Err(fault);
                        continue;
                    }
                }
            }
            session.spec.grant.iter_mut().for_each(|grant| grant.awaits_save = awaits_save && !is_due);
            self.edit(session);
        }
        outcome
    }

    /// Nothing, if the series has not run yet.
    fn last_save(&self, case: &Case, session: &Session) -> Result<Option<&'a NodeImage>, Fault> {
        let (world, series) = (self.world, session.spec.series());
        let mut earlier = self.own(&case.wish.key);
        earlier.retain(|other| other.spec.series() == series && other.spec.start < session.spec.start);
        let waiting = |what: String| {
            let (name, occurrence) = (&case.wish.key.name, case.turn.occurrence.annotation());
            let way_out = format!(
                "To start from another image, run `kubectl annotate reservation {name} {occurrence}=image=NAME`"
            );
            Err(Fault::new(Reason::AwaitingSave, format!("{what}. {way_out}")))
        };
        if let Some(busy) =
            earlier.iter().find(|other| !other.is_over(world.now) || world.unsaved(other).next().is_some())
        {
            return waiting(format!("it resumes once Session {} has ended and is saved", busy.name_any()));
        }
        let last =
            earlier.iter().filter(|other| other.booted().is_some()).max_by_key(|other| other.spec.start);
        let of_last = match last.map(|last| (last, world.save_of(last))) {
            Some((last, None)) => {
                let name = last.name_any();
                return waiting(format!("it resumes from the save of Session {name}, which is not there"));
            }
            found => found.and_then(|(_, save)| save),
        };
        // A later Session may have been deleted, or the Reservation made again.
        let known: HashSet<_> = earlier.iter().map(|other| other.id().short()).collect();
        let in_series = || {
            world.images_of(&case.wish.key.namespace).filter(|image| {
                image.labels().get(SERIES_LABEL).map(String::as_str) == series.map(|series| series.as_str())
            })
        };
        let orphans = in_series()
            .filter(|image| image.labels().get(SAVE_OF_LABEL).is_none_or(|id| !known.contains(id)));
        let save = orphans.chain(of_last).max_by_key(|image| image.creation_timestamp());
        let saved_at = save.and_then(|save| save.creation_timestamp()).map(|time| time.0);
        let is_to_come = |owed: &Save| {
            let id = owed.session.map(|id| id.short());
            owed.series.as_ref() == series
                && (owed.is_due() || Some(owed.since) > saved_at)
                && !in_series().any(|image| image.labels().get(SAVE_OF_LABEL) == id.as_ref())
        };
        if let Some(owed) =
            world.records.values().flat_map(|record| &record.spec.owed).find(|owed| is_to_come(owed))
        {
            return waiting(format!("it resumes from the save {}, which is not there", owed.name.name));
        }
        let Some(save) = save else { return Ok(None) };
        let ranks = save.status.as_ref().and_then(|status| status.ranks.as_ref());
        match ranks {
            _ if save.stored().is_none() || save.metadata.deletion_timestamp.is_some() => {
                waiting(format!("it resumes from NodeImage {}, which is not ready", save.name_any()))
            }
            Some(ranks) if !ranks.stale.is_empty() => {
                waiting(format!("it would resume from NodeImage {}, which has {ranks}", save.name_any()))
            }
            _ => Ok(Some(save)),
        }
    }
}
