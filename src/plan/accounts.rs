//! What each project has left of its quotas.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::ResourceExt;

use super::{
    World,
    timeline::Timeline,
    usage::{charges_within, hours, period_at, periods_within, settled},
};
use crate::{
    api::{Charge, Key, ProjectQuota, ProjectQuotaSpec, ProjectQuotaStatus, Session, Verdict},
    model::{Fault, Period, Reason, Size, Window},
};

/// Only projects with a quota have one.
#[derive(Default)]
struct Account<'a> {
    /// Each with the node-seconds that are charged or booked, by the start of their period.
    quotas: Vec<(&'a ProjectQuotaSpec, HashMap<Timestamp, i64>)>,
    nodes: Timeline<i64>,
}

pub struct Accounts<'a> {
    accounts: HashMap<&'a str, Account<'a>>,
    now: Timestamp,
}

/// The limit that leaves a project the fewest nodes in a window.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub nodes: usize,
    pub limit: Limit,
    /// No window that starts before this does better.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    NodesAtOnce(u32),
    NodeHours { allowed: u32, left: f64, period: Window },
}

impl<'a> Accounts<'a> {
    /// Sessions that are not over count in full. Best-effort ones count only with their past, since they give way.
    pub fn of(world: &'a World) -> Self {
        let mut all = Self { accounts: HashMap::new(), now: world.now };
        for (key, quota) in world.quotas.iter() {
            all.accounts.entry(&key.namespace).or_default().quotas.push((&quota.spec, HashMap::new()));
        }
        if all.accounts.is_empty() {
            return all;
        }
        for (project, charges) in settled(world) {
            all.shift(project, &charges, 1);
        }
        for session in world.live_sessions() {
            let end = if session.spec.is_best_effort() { world.now } else { Timestamp::MAX };
            all.shift_session(session, Window { start: Timestamp::MIN, end }, 1);
        }
        all
    }

    /// Adds what is still to come of a Session.
    pub fn book(&mut self, session: &Session) {
        self.shift_session(session, session.spec.window().from(self.now), 1);
    }

    pub fn lift(&mut self, session: &Session) {
        self.shift_session(session, session.spec.window().from(self.now), -1);
    }

    fn shift_session(&mut self, session: &Session, within: Window, sign: i64) {
        if let Some(project) =
            session.metadata.namespace.as_deref().filter(|&name| self.accounts.contains_key(name))
        {
            self.shift(project, &charges_within(session, within), sign);
        }
    }

    fn shift(&mut self, project: &str, charges: &[Charge], sign: i64) {
        let Some(account) = self.accounts.get_mut(project) else { return };
        for charge in charges {
            let to_come = charge.window().from(self.now);
            account.nodes.edit(to_come, |nodes| *nodes += sign * i64::from(charge.nodes));
            for (quota, spent) in &mut account.quotas {
                let current = charge.window().from(period_at(quota.period, self.now).start);
                for period in periods_within(quota.period, current) {
                    *spent.entry(period.start).or_default() +=
                        sign * charge.node_seconds_within(period) as i64;
                }
            }
        }
    }

    /// Nothing, if the project has no limit on nodes or hours.
    pub fn allowance(&self, project: &str, window: Window, wanted: usize) -> Option<Allowance> {
        let account = self.accounts.get(project)?;
        let by_nodes = account.quotas.iter().filter_map(|(quota, _)| {
            let most = quota.nodes_at_once?;
            let steps = || account.nodes.backwards(window);
            let (until, peak) = steps().min_by_key(|&(_, &nodes)| -nodes)?;
            let nodes = (i64::from(most) - peak).max(0) as usize;
            let too_full = steps().find(|&(_, &held)| held + wanted as i64 > i64::from(most));
            let next = || too_full.map(|(end, _)| end).or_else(|| account.nodes.next_change(window.start));
            let until = (*peak > 0 && wanted <= most as usize).then(|| next().unwrap_or(until));
            Some(Allowance { nodes, limit: Limit::NodesAtOnce(most), until })
        });
        let by_hours = account.quotas.iter().flat_map(|(quota, spent)| {
            periods_within(quota.period, window).filter_map(move |period| {
                let allowed = quota.node_hours?;
                let left = (i64::from(allowed) * 3600 - spent.get(&period.start).unwrap_or(&0)).max(0) as u64;
                let nodes = left.checked_div(window.within(period).length().seconds())? as usize;
                let limit = Limit::NodeHours { allowed, left: hours(left), period };
                // A window that starts late enough takes only what is left, and the rest from the next period.
                let lasting = |seconds: u64| Period::from_secs(seconds / wanted.max(1) as u64);
                let tail = Some(lasting(left).before(period.end)).filter(|&tail| tail > window.start);
                let [one, two] = [3600, 7200].map(|seconds| lasting(u64::from(allowed) * seconds));
                let can_ever_fit = one >= period.length() || two >= window.length();
                Some(Allowance { nodes, limit, until: can_ever_fit.then(|| tail.unwrap_or(period.end)) })
            })
        });
        by_nodes.chain(by_hours).min_by_key(|allowance| allowance.nodes)
    }

    fn quotas(&self, project: &str) -> impl Iterator<Item = &ProjectQuotaSpec> {
        self.accounts.get(project).into_iter().flat_map(|account| &account.quotas).map(|(quota, _)| *quota)
    }

    pub fn priority(&self, project: &str, asked: i32) -> i32 {
        self.quotas(project).map(|quota| quota.max_priority).fold(asked, i32::min)
    }

    pub fn longest_booking(&self, project: &str) -> Option<Period> {
        self.quotas(project).filter_map(|quota| quota.longest_booking).min()
    }

    pub fn check_length(&self, project: &str, length: Period) -> Result<(), Fault> {
        match self.longest_booking(project) {
            Some(longest) if length > longest => Err(Fault::new(
                Reason::QuotaExceeded,
                format!("it would last {length}, and the project's quota allows {longest} for one booking"),
            )),
            _ => Ok(()),
        }
    }

    pub fn summarize(&self, world: &World, quota: &ProjectQuota) -> (ProjectQuotaStatus, Verdict) {
        let project = quota.namespace().unwrap_or_default();
        let (period, account) = (period_at(quota.spec.period, self.now), self.accounts.get(project.as_str()));
        let spent = account.and_then(|account| account.quotas.iter().find(|(spec, _)| **spec == quota.spec));
        let spent =
            spent.and_then(|(_, spent)| spent.get(&period.start)).map_or(0, |&seconds| seconds.max(0) as u64);
        let holders = world.records.values().filter_map(|record| record.spec.holder.as_ref());
        let status = ProjectQuotaStatus {
            standing: Default::default(),
            node_hours: hours(spent),
            period_end: Some(period.end),
            nodes: holders.filter(|holder| holder.project.as_str() == project).count() as u32,
            stored_bytes: stored_bytes(world, &project),
        };
        let verdict = match check_stored(world, &Key::of(&quota.metadata), quota) {
            Ok(()) => Verdict::ready(Reason::Available, "the limits hold"),
            Err(fault) => fault.into(),
        };
        (status, verdict)
    }
}

pub fn stored_bytes(world: &World, project: &str) -> Size {
    Size(world.images_of(project).filter_map(|image| Some(image.status.as_ref()?.own_size?.0)).sum())
}

fn check_stored(world: &World, key: &Key, quota: &ProjectQuota) -> Result<(), Fault> {
    let Some(allowed) = quota.spec.stored_bytes.map(|quantity| quantity.0) else { return Ok(()) };
    match stored_bytes(world, &key.namespace) {
        stored if stored > allowed => Err(Fault::new(
            Reason::QuotaExceeded,
            format!("the project stores {stored}, and its quota allows {allowed}: delete some NodeImages"),
        )),
        _ => Ok(()),
    }
}

/// The projects that get no further nodes, and why.
pub fn barred(world: &World) -> HashMap<&str, Fault> {
    let over = world
        .quotas
        .iter()
        .filter_map(|(key, quota)| Some((key.namespace.as_str(), check_stored(world, key, quota).err()?)));
    let stuck = world.records.iter().filter(|(_, record)| record.spec.is_stuck()).filter_map(|(node, record)| {
        let save = record.spec.owed.as_ref().filter(|save| save.is_due())?;
        let message = format!(
            "the project's save {} is stuck on {node}: it gets more nodes once that is finished or given up",
            save.name.name
        );
        Some((save.name.namespace.as_ref()?.as_str(), Fault::new(Reason::SaveStuck, message)))
    });
    over.chain(stuck).collect()
}
