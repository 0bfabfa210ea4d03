//! Makes the Sessions of an occurrence that has none.

use kube::ResourceExt;

use super::{
    Case, Scheduler,
    demand::{Demand, check_possible},
    search::{Fit, Obstacle, Request},
};
use crate::{
    api::{Deployment, FINALIZER, Grant, Key, RESERVATION_LABEL, Reservation, Session, SessionSpec},
    model::{Fault, ImageRef, Name, Reason, Window},
    plan::{
        calendar::Layer,
        wish::{Length, Part, Wish},
    },
};

impl<'c> Case<'c> {
    pub(super) fn image_of(&self, part: &Part<'c>) -> &'c ImageRef {
        self.turn.image.as_ref().unwrap_or(part.image)
    }

    pub(super) fn layer(&self) -> Layer {
        if self.turn.timing.start.is_some() && !self.wish.spec.best_effort {
            Layer::Held
        } else {
            Layer::Guarded
        }
    }
}

impl Scheduler<'_> {
    pub(super) fn grant(&mut self, case: &Case) -> Result<(), Fault> {
        let window = case.turn.timing.length.from(case.turn.timing.start.unwrap_or(self.now));
        if window.end <= self.now {
            return Err(Fault::new(
                Reason::Expired,
                format!("its window ended at {} without a grant", window.end),
            ));
        }
        self.book_new(case)?.into_iter().for_each(|session| self.edit(session));
        Ok(())
    }

    /// Finds the occurrence a place, and books it.
    pub(super) fn book_new(&mut self, case: &Case) -> Result<Vec<Session>, Fault> {
        let demands = self.demands(case)?;
        let fit = self.fit(case, &demands)?;
        let sessions = self.sessions_for(case, fit)?;
        sessions.iter().for_each(|session| self.book(session));
        Ok(sessions)
    }

    pub(super) fn check_not_barred(&self, case: &Case) -> Result<(), Fault> {
        self.barred.get(case.wish.project.as_str()).cloned().map_or(Ok(()), Err)
    }

    /// The image as a new Session may have it.
    pub(super) fn image(&self, case: &Case, part: &Part) -> Result<Deployment, Fault> {
        let image = self.world.image(case.image_of(part), &case.wish.project)?;
        let key = Key::of_image(&image.name, "");
        if self.world.images.get(&key).is_some_and(|image| image.metadata.deletion_timestamp.is_some()) {
            return Err(Fault::new(Reason::ImageNotFound, format!("NodeImage {key} is being deleted")));
        }
        Ok(image)
    }

    pub(super) fn demands(&mut self, case: &Case) -> Result<Vec<Demand>, Fault> {
        self.check_not_barred(case)?;
        let demands = case.wish.parts.iter().map(|part| {
            let image = self.image(case, part)?;
            let mut demand = self.pools.demand(self.floor, part.nodes, &image)?;
            check_possible(self.floor, part.nodes, &image, &demand)?;
            demand.held =
                self.floor.named(case.session_of(part).into_iter().flat_map(|session| &session.spec.nodes));
            Ok(demand)
        });
        demands.collect()
    }

    /// The window and the nodes that the occurrence would get now.
    pub(super) fn fit(&mut self, case: &Case, demands: &[Demand]) -> Result<Fit, Fault> {
        let (timing, project) = (case.turn.timing, &case.wish.project);
        let request = Request::new(self.floor, project, demands, case.layer());
        // With a fixed start, the end is fixed too, however late the grant comes.
        let asked = timing.length.from(timing.start.unwrap_or(self.now));
        let wanted = asked.from(self.now);
        if case.wish.spec.best_effort {
            return self.fit_best_effort(case, &request, wanted);
        }
        let fit = match timing.start {
            Some(_) => {
                self.accounts.check_length(project.as_str(), asked.length())?;
                let placement = self.attempt(&request, wanted);
                let placement = placement.map_err(|obstacle| self.refusal(&request, wanted, obstacle))?;
                Fit { window: wanted, placement, outwaited: None }
            }
            None => {
                if let Length::For(length) = timing.length {
                    self.accounts.check_length(project.as_str(), length)?;
                }
                // Frontiers hold only for the calendar with all of its Sessions.
                let found = match case.live.is_empty() {
                    true => self.earliest_from_now(&request, timing.length),
                    false => self.earliest(&request, self.now, timing.length),
                };
                found.map_err(|obstacle| self.refusal(&request, wanted, obstacle))?
            }
        };
        self.accounts.check_length(project.as_str(), fit.window.length())?;
        // Nobody who says "as soon as possible" means next month.
        match fit.outwaited {
            Some(allowance) => Err(self.refusal(&request, wanted, Obstacle::Quota(allowance))),
            None => Ok(fit),
        }
    }

    pub(super) fn sessions_for(&self, case: &Case, fit: Fit) -> Result<Vec<Session>, Fault> {
        let parts = case.wish.parts.iter().zip(&fit.placement);
        let sessions = parts.map(|(part, nodes)| {
            let mut session = self.new_session(case, part, fit.window, nodes, 0)?;
            match case.session_of(part) {
                Some(old) => session.metadata = old.metadata.clone(),
                None => self.check_name_is_free(&session)?,
            }
            Ok(session)
        });
        sessions.collect()
    }

    pub(super) fn check_name_is_free(&self, session: &Session) -> Result<(), Fault> {
        let key = Key::of(&session.metadata);
        if self.world.sessions.contains_key(&key) || self.changed.contains_key(&key) {
            return Err(Fault::new(Reason::NameTaken, format!("a Session is named {} already", key.name)));
        }
        Ok(())
    }

    pub(super) fn new_session(
        &self,
        case: &Case,
        part: &Part,
        window: Window,
        nodes: &[usize],
        revision: u32,
    ) -> Result<Session, Fault> {
        let (wish, occurrence) = (case.wish, case.turn.occurrence);
        let set = self.floor.set(nodes.iter().copied());
        let changeover = self.floor.changeover(&set);
        let prepare_at =
            changeover.before(window.start).max(self.floor.notice(&set).after(self.now)).min(window.start);
        let resumes = wish.spec.repeat.as_ref().is_some_and(|repeat| repeat.resume);
        let grant = Grant {
            occurrence: occurrence.start(),
            start: case.turn.timing.start,
            group: part.group.cloned(),
            revision,
            request: part.request,
            image: case.image_of(part).clone(),
            series: wish.series(part),
            best_effort: wish.spec.best_effort,
            awaits_save: resumes && case.turn.image.is_none() && revision == 0,
        };
        let spec = SessionSpec {
            nodes: nodes.iter().map(|&number| self.floor.slots[number].name.clone()).collect(),
            start: window.start,
            end: window.end,
            partial: Vec::new(),
            prepare_at: Some(prepare_at),
            changeover: Some(changeover),
            expected_ready_at: Some(self.calendar.ready_at(
                &set,
                Window { start: prepare_at, end: window.start },
                changeover,
            )),
            image: grant.image.clone(),
            image_digest: Some(self.image(case, part)?.stored.digest),
            on_end: wish.spec.on_end,
            save_as: save_name(wish.spec.save_as.as_ref(), &grant),
            grant: Some(grant),
        };
        let suffix = if revision == 0 { String::new() } else { format!("-r{}", revision + 1) };
        let mut session = Session::new(&(Wish::name(&wish.key.name, part.group, occurrence) + &suffix), spec);
        session.metadata.namespace = Some(wish.key.namespace.clone());
        session.labels_mut().insert(RESERVATION_LABEL.to_owned(), wish.key.name.clone());
        session.finalizers_mut().push(FINALIZER.to_owned());
        Ok(session)
    }

    /// The owner's word on saving also reaches a Session that is over, whose save may be stuck.
    pub(super) fn pass_on_saving(&mut self, reservation: &Reservation, session: &Session) {
        let (wish, spec) = (&reservation.spec, &session.spec);
        let Some(grant) = &spec.grant else { return };
        let save_as = save_name(wish.save_as.as_ref(), grant);
        if (wish.on_end, &save_as) != (spec.on_end, &spec.save_as)
            && (!session.is_over(self.world.now) || self.world.unsaved(session).next().is_some())
        {
            let spec = SessionSpec { on_end: wish.on_end, save_as, ..spec.clone() };
            self.edit(Session { spec, ..session.clone() });
        }
    }

    /// Keeps `expectedReadyAt` true when the booking before a Session comes, goes or changes.
    pub(super) fn foretell(&mut self) {
        let changed = self.plan.changes.iter().map(|change| change.session());
        let new = changed.filter(|session| !self.world.sessions.contains_key(&Key::of(&session.metadata)));
        let all = self.world.live_sessions().map(|session| self.current(session)).chain(new);
        let edits = all.filter_map(|session| {
            let spec = &session.spec;
            spec.grant.as_ref().filter(|_| !self.is_under_way(session))?;
            let lead = Window { start: spec.prepare_at?, end: spec.start };
            let ready = Some(self.calendar.ready_at(&self.floor.named(&spec.nodes), lead, spec.changeover?));
            (ready != spec.expected_ready_at).then(|| Session {
                spec: SessionSpec { expected_ready_at: ready, ..spec.clone() },
                ..session.clone()
            })
        });
        for edited in edits.collect::<Vec<_>>() {
            self.edit(edited);
        }
    }
}

fn save_name(stem: Option<&Name>, grant: &Grant) -> Option<Name> {
    Wish::name(stem?.as_str(), grant.group.as_ref(), grant.occurrence()).parse().ok()
}
