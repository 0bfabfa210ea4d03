//! Runs the PropagationTrees, and writes their status.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::Context;
use crate::{
    api::{Exclusion, Key, NodeAssignment, Objects, Pass, PropagationTree, PropagationTreeStatus, Verdict},
    model::{Fault, MemberState, NodeName, Reason, TreeProgress},
    relay::Tree,
};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
const SHOWN_AT_MOST: usize = 50;

struct Open {
    tree: Result<Arc<Tree>, Fault>,
    reported_at: Option<Instant>,
}

/// By name: the trees that have members still to serve.
#[derive(Default)]
pub struct Trees(Mutex<HashMap<String, Open>>);

impl Trees {
    pub fn get(&self, name: &str) -> Option<Result<Arc<Tree>, Fault>> {
        Some(self.0.lock().get(name)?.tree.clone())
    }

    fn is_report_due(&self, name: &str) -> bool {
        self.0.lock().get_mut(name).is_none_or(|open| {
            open.reported_at.take_if(|at| at.elapsed() >= PROGRESS_EVERY);
            let is_due = open.reported_at.is_none();
            open.reported_at.get_or_insert_with(Instant::now);
            is_due
        })
    }
}

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let (trees, records) = (context.trees.objects(), context.records.objects());
    context.open_trees.0.lock().retain(|name, _| trees.keys().any(|key| key.name == *name));
    let mut reports = Vec::new();
    for (key, tree) in trees.iter() {
        let members = members_of(&key.name, tree, &records);
        let waiting = || members.iter().filter(|(_, record)| record.spec.awaits_image());
        let (status, verdict) = if waiting().next().is_none() {
            context.open_trees.0.lock().remove(&key.name);
            let sent = tree.status.as_ref().and_then(|status| status.sent);
            let status = PropagationTreeStatus { sent, excluded: exclusions(&members), ..Default::default() };
            (status, Verdict::ready(Reason::Transferred, "no member waits for the image"))
        } else {
            pass.again_in(PROGRESS_EVERY);
            match open(context, &key.name, tree).await {
                Ok(open) => {
                    // A node that has failed once is not waited for. It joins a later cohort.
                    open.expect(waiting().filter(|(_, record)| is_on_its_way(record)).count());
                    let status =
                        describe(&open.progress(), tree.spec.members.len(), waiting().count(), &members);
                    (status, Verdict::reconciling(Reason::Transferring, "members wait for the image"))
                }
                Err(fault) => (Default::default(), fault.into()),
            }
        };
        if context.open_trees.is_report_due(&key.name) {
            reports.push((tree, status, verdict));
        }
    }
    let writes = reports.into_iter().map(async |(tree, status, verdict)| {
        context.writer.report(&context.trees, tree, status, &verdict).await
    });
    pass.apply(writes).await;
}

async fn open(context: &Context, name: &str, tree: &PropagationTree) -> Result<Arc<Tree>, Fault> {
    let known = context.open_trees.get(name);
    if let Some(Ok(open)) = known {
        return Ok(open);
    }
    let opened = context.hub.open_tree(&context.store, tree.spec.image).await.map(Arc::new);
    context.open_trees.0.lock().insert(name.to_owned(), Open { tree: opened.clone(), reported_at: None });
    if known.is_none() || opened.is_ok() {
        context.changes.ring();
    }
    opened
}

type Member<'a> = (&'a NodeName, &'a NodeAssignment);

fn members_of<'a>(
    name: &str,
    tree: &'a PropagationTree,
    records: &'a Objects<NodeAssignment>,
) -> Vec<Member<'a>> {
    let with_records =
        tree.spec.members.iter().filter_map(|node| Some((node, &**records.get(&Key::global(node))?)));
    with_records.filter(|(_, record)| record.spec.tree_name().as_deref() == Some(name)).collect()
}

fn is_on_its_way(record: &NodeAssignment) -> bool {
    match record.agent() {
        Some(agent) => agent.report.is_none(),
        None => record.spec.fault.is_none(),
    }
}

fn exclusions(members: &[Member]) -> Vec<Exclusion> {
    let faults = members.iter().filter_map(|(node, record)| Some((node, record.spec.fault.as_ref()?)));
    let of_transfer = faults.filter(|(_, fault)| fault.reason != Reason::ProbeFailed);
    of_transfer
        .take(SHOWN_AT_MOST)
        .map(|(node, fault)| Exclusion { node: node.to_string(), fault: fault.clone() })
        .collect()
}

fn describe(
    progress: &TreeProgress,
    total: usize,
    waiting: usize,
    members: &[Member],
) -> PropagationTreeStatus {
    let under_way = progress.members.iter().map(|member| match member.state {
        MemberState::Writing { done, total } => done.0 as f64 / total.0.max(1) as f64,
        MemberState::Done(_) => 1.0,
        MemberState::Waiting | MemberState::Failed(_) => 0.0,
    });
    let written = total.saturating_sub(waiting) as f64 + under_way.sum::<f64>();
    let route = |chain: &Vec<String>| match chain.split_at_checked(SHOWN_AT_MOST) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} > {} more", shown.join(" > "), rest.len()),
        _ => chain.join(" > "),
    };
    PropagationTreeStatus {
        standing: Default::default(),
        routes: progress.routes.iter().take(SHOWN_AT_MOST).map(route).collect(),
        sent: Some(progress.sent),
        percent_written: Some((100.0 * written / total.max(1) as f64).min(100.0) as u8),
        excluded: exclusions(members),
    }
}
