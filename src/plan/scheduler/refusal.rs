//! A refusal in words: the cause, what blocks the request, and when it would fit.

use std::collections::BTreeSet;

use super::{
    Scheduler,
    search::{Obstacle, Request},
};
use crate::{
    model::{Fault, Reason, Window},
    plan::{accounts::Limit, calendar::Owner, wish::Length},
};

const NAMED_BLOCKERS: usize = 3;

impl Scheduler<'_> {
    pub(super) fn refusal(&self, request: &Request, window: Window, obstacle: Obstacle) -> Fault {
        let mut fault = self.cause(request, window, obstacle);
        fault.message += &match self.earliest(request, window.start, Length::For(window.length())) {
            Ok(fit) => format!("; the earliest start that fits is {}", fit.window.start),
            Err(_) => "; it would fit at no time".to_owned(),
        };
        fault
    }

    pub(super) fn cause(&self, request: &Request, window: Window, obstacle: Obstacle) -> Fault {
        match obstacle {
            Obstacle::Busy(_) => self.blockers(request, window),
            Obstacle::Notice => Fault::new(
                Reason::NoticeTooShort,
                format!("the cluster needs {} of notice", self.floor.notice(&request.eligible)),
            ),
            Obstacle::DefaultRule => {
                let rules = self
                    .floor
                    .halls_of(&request.eligible)
                    .map(|hall| hall.cluster.spec.policy.min_default_partitions);
                let least = rules.max().unwrap_or_default();
                let message = format!(
                    "too few whole partitions would run the default image: minDefaultPartitions is {least}"
                );
                Fault::new(Reason::DefaultPartitionsNeeded, message)
            }
            Obstacle::Quota(allowance) => Fault::new(
                Reason::QuotaExceeded,
                match allowance.limit {
                    Limit::NodesAtOnce(most) => format!(
                        "the project's quota allows {most} nodes at once, which leaves {} for this",
                        allowance.nodes
                    ),
                    Limit::NodeHours { allowed, left, period } => format!(
                        "it needs more than the {left} of the project's {allowed} node-hours that are left in the period that ends at {}",
                        period.end
                    ),
                },
            ),
        }
    }

    fn blockers(&self, request: &Request, window: Window) -> Fault {
        let (mut taken, mut names, mut reason) = (self.floor.none(), BTreeSet::new(), Reason::Maintenance);
        for booking in self.calendar.blockers(request.layer, window, &request.eligible) {
            taken.union_with(&booking.nodes);
            names.insert(match &booking.owner {
                Owner::Maintenance(name) => (0, format!("maintenance {name}")),
                // Other projects' bookings are not named.
                Owner::Session(key) if key.namespace == request.project.as_str() => (1, key.name.clone()),
                Owner::Session(_) | Owner::Changeover => (2, "another project".to_owned()),
            });
            if !matches!(booking.owner, Owner::Maintenance(_)) {
                reason = Reason::NodesBusy;
            }
        }
        if names.is_empty() {
            let message = "the usable nodes cannot be divided as the groups and whole partitions need";
            return Fault::new(Reason::NotEnoughNodes, message);
        }
        let more = if names.len() > NAMED_BLOCKERS { " and others" } else { "" };
        let names: Vec<_> = names.into_iter().take(NAMED_BLOCKERS).map(|(_, name)| name).collect();
        let taken = self.floor.names(&(&taken & &request.eligible));
        Fault::new(reason, format!("{taken} taken by {}{more}", names.join(", ")))
    }
}
