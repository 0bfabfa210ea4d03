//! Grants Reservations: oldest first, each on the first nodes that are free.

use std::collections::BTreeMap;

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use kube::ResourceExt;

use super::{
    Node, Survey, World,
    calendar::{Calendar, Length, Window},
    disks::check_fit,
    world::project_of,
};
use crate::{
    api::{
        Deployment, FINALIZER, GRANTED_ANNOTATION, Key, RESERVATION_LABEL, Reservation, ReservationSpec,
        Session, SessionSpec, Verdict,
    },
    model::{Fault, NodeName, NodeSet, Period, Reason},
};

const DAY: u64 = 24 * 3600;
const LONGEST_BOOKING: Period = Period::from_secs(731 * DAY);
const HORIZON: Period = Period::from_secs(1827 * DAY);
const MOST_NODES: usize = 10_000;

#[derive(Debug)]
pub enum Answer<'a> {
    /// This Session is to be created.
    Grant(Box<Session>),
    Granted(&'a Session),
    /// There is no Session, for this reason.
    Ungranted(Verdict),
}

/// An answer for each Reservation that is not being deleted.
pub fn schedule<'a>(world: &'a World, survey: &Survey) -> Vec<(&'a Reservation, Answer<'a>)> {
    let mut reservations: Vec<_> = world.reservations.values().map(|reservation| &**reservation).collect();
    reservations.retain(|reservation| reservation.metadata.deletion_timestamp.is_none());
    reservations.sort_by_key(|reservation| reservation.creation_timestamp());
    let whole_seconds = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor);
    let now = world.now.round(whole_seconds).unwrap_or(world.now);
    let mut scheduler = Scheduler { world, survey, calendar: Calendar::of(world), now };
    reservations.into_iter().map(|reservation| (reservation, scheduler.answer(reservation))).collect()
}

struct Scheduler<'a, 'b> {
    world: &'a World,
    survey: &'b Survey<'b>,
    calendar: Calendar,
    now: Timestamp,
}

impl<'a> Scheduler<'a, '_> {
    fn answer(&mut self, reservation: &Reservation) -> Answer<'a> {
        let key = Key::of(&reservation.metadata);
        let granted_until =
            reservation.annotations().get(GRANTED_ANNOTATION).and_then(|end| end.parse().ok());
        Answer::Ungranted(match (self.world.sessions.get(&key), granted_until) {
            (Some(session), _) if session.labels().get(RESERVATION_LABEL) == Some(&key.name) => {
                return Answer::Granted(session);
            }
            (Some(_), _) => {
                Verdict::stalled(Reason::InvalidSpec, "a Session has this name already: choose another")
            }
            (None, Some(end)) if self.now < end => Verdict::stalled(
                Reason::SessionMissing,
                "its Session is gone: restore that, or delete this Reservation and book again",
            ),
            (None, Some(end)) => Verdict::ready(Reason::Ended, format!("ended at {end}")),
            (None, None) => match self.grant(reservation, &key) {
                Ok(session) => return Answer::Grant(Box::new(session)),
                Err(fault) if fault.reason == Reason::Expired => Verdict::ready(fault.reason, fault.message),
                Err(fault) => fault.into(),
            },
        })
    }

    fn grant(&mut self, reservation: &Reservation, key: &Key) -> Result<Session, Fault> {
        if let Some(fault) = &self.world.clock_fault {
            return Err(fault.clone());
        }
        let spec = &reservation.spec;
        let length = length_of(spec, self.now)?;
        let image = self.world.image(&spec.image, &project_of(reservation)?)?;
        let image_key = Key::of_image(&spec.image, &key.namespace);
        if self.world.images.get(&image_key).is_some_and(|image| image.metadata.deletion_timestamp.is_some())
        {
            return Err(Fault::new(Reason::ImageNotFound, format!("NodeImage {image_key} is being deleted")));
        }
        let (mut nodes, count) = self.candidates(spec, &image)?;
        let window = self.find_window(spec, key, &nodes, count, length)?;
        nodes.retain(|node| self.calendar.blocker(node, window).is_none());
        nodes.truncate(count);
        let expected_ready_at = nodes.iter().filter_map(|node| self.ready_at(node, window.start)).max();
        self.calendar.book(&nodes, window, key);

        let spec = SessionSpec {
            nodes,
            start: window.start,
            end: window.end,
            expected_ready_at,
            image: spec.image.clone(),
            image_digest: Some(image.stored.digest),
            on_end: spec.on_end,
            save_as: spec.save_as.clone(),
        };
        let mut session = Session::new(&key.name, spec);
        session.metadata.namespace = Some(key.namespace.clone());
        session.labels_mut().insert(RESERVATION_LABEL.to_owned(), key.name.clone());
        session.finalizers_mut().push(FINALIZER.to_owned());
        Ok(session)
    }

    /// The nodes that could serve the request, best first, and how many it needs.
    fn candidates(
        &self,
        spec: &ReservationSpec,
        image: &Deployment,
    ) -> Result<(Vec<NodeName>, usize), Fault> {
        let named = spec.nodes.ranked_names().take(MOST_NODES + 1).cloned().collect::<Vec<_>>();
        let count = spec.nodes.count.map_or(named.len(), |count| count as usize);
        if !(1..=MOST_NODES).contains(&count) {
            let reason = if count == 0 { Reason::InvalidSpec } else { Reason::NotEnoughNodes };
            let message =
                format!("a booking takes 1 to {MOST_NODES} nodes, and there are {}", self.survey.len());
            return Err(Fault::new(reason, message));
        }
        let considered = match spec.nodes.count {
            Some(_) => self.survey.keys().cloned().collect::<NodeSet>().iter().cloned().collect(),
            None => named,
        };
        let mut usable = Vec::new();
        let mut unusable = BTreeMap::<Reason, (String, Vec<NodeName>)>::new();
        for name in considered {
            let unknown = Err(Fault::new(Reason::NotEnoughNodes, "there is no such ComputeNode"));
            let node = self.survey.get(&name).unwrap_or(&unknown).as_ref().map_err(Fault::clone);
            match node.and_then(|node| check_usable(node, image)) {
                Ok(()) => usable.push(name),
                Err(fault) => {
                    unusable.entry(fault.reason).or_insert((fault.message, Vec::new())).1.push(name)
                }
            }
        }
        if usable.len() >= count {
            return Ok((usable, count));
        }
        let mut message = format!("asked for {count} nodes, and {} can be used", usable.len());
        let mut reason = Reason::NotEnoughNodes;
        for (cause, (why, nodes)) in unusable {
            if usable.len() + nodes.len() >= count {
                reason = cause;
            }
            message += &format!("; {}: {why}", NodeSet::from_iter(nodes));
        }
        Err(Fault::new(reason, message))
    }

    fn find_window(
        &self,
        spec: &ReservationSpec,
        key: &Key,
        nodes: &[NodeName],
        count: usize,
        length: Length,
    ) -> Result<Window, Fault> {
        let wanted = length.from(spec.start.map_or(self.now, |start| start.max(self.now)));
        let found = self.calendar.earliest_fit(nodes, count, wanted.start, length);
        if let Some(window) = found.filter(|window| spec.start.is_none() || *window == wanted) {
            return Ok(window);
        }
        let blockers = nodes.iter().filter_map(|node| Some((node, self.calendar.blocker(node, wanted)?)));
        let mut message =
            format!("{} taken", blockers.clone().map(|(node, _)| node.clone()).collect::<NodeSet>());
        // Other projects' bookings are not named.
        message += &match blockers
            .map(|(_, booking)| &booking.session)
            .find(|other| other.namespace == key.namespace)
        {
            Some(own) => format!(" by {}", own.name),
            None => " by another project".to_owned(),
        };
        let as_long = Length::For(Period::between(wanted.start, wanted.end));
        if let Some(later) = self.calendar.earliest_fit(nodes, count, wanted.start, as_long) {
            message += &format!("; the earliest start that fits is {}", later.start);
        }
        Err(Fault::new(Reason::NodesBusy, message))
    }

    fn ready_at(&self, name: &NodeName, start: Timestamp) -> Option<Timestamp> {
        let changeover = self.survey.get(name)?.as_ref().ok()?.cluster.spec.policy.changeover_time;
        let free_from = self.calendar.vacated_before(name, start).unwrap_or(self.now);
        Some(changeover.after(free_from).max(start))
    }
}

/// With a fixed start, the end is fixed too, however late the grant comes.
fn length_of(spec: &ReservationSpec, now: Timestamp) -> Result<Length, Fault> {
    let invalid = |why: String| Err(Fault::new(Reason::InvalidSpec, why));
    let length = match (spec.duration, spec.end) {
        (Some(duration), None) => Length::For(duration),
        (None, Some(end)) => Length::Until(end),
        _ => return invalid("give either duration or end".to_owned()),
    };
    let Window { start, end } = length.from(spec.start.unwrap_or(now));
    if end <= start && (spec.start.is_some() || spec.duration.is_some()) {
        invalid(format!("the end ({end}) must be after the start ({start})"))
    } else if end <= now {
        Err(Fault::new(Reason::Expired, format!("its window ended at {end} without a grant")))
    } else if end > LONGEST_BOOKING.after(start) || start > HORIZON.after(now) {
        invalid("a booking lasts at most 2 years, and starts at most 5 years ahead".to_owned())
    } else {
        Ok(if spec.start.is_some() { Length::Until(end) } else { length })
    }
}

fn check_usable(node: &Node, image: &Deployment) -> Result<(), Fault> {
    let record = &node.record.spec;
    match &record.fault {
        _ if node.machine.metadata.deletion_timestamp.is_some() => {
            Err(Fault::new(Reason::NotEnoughNodes, "the node is being removed"))
        }
        Some(fault) if record.is_dead() || fault.reason == Reason::StoreFailed => Err(fault.for_holder()),
        _ => check_fit(image, &record.hardware),
    }
}

#[cfg(test)]
mod tests;
