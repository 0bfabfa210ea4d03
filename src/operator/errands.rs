//! Hands each node's errand to the task of its BMC, and collects the outcomes.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;

use super::{
    Context,
    bmc_task::{BmcTask, Mission},
};
use crate::{
    api::Key,
    model::{Epoch, Fault, NodeName, Reason},
    plan::{self, Errand, Node, Outcome, Survey},
    power::Credentials,
};

/// An outcome counts only for the very errand, in the very epoch, that it came from.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fence {
    adopted_at: Timestamp,
    epoch: Epoch,
    errand: Errand,
}

impl Fence {
    fn of(node: &Node) -> Option<Self> {
        let record = &node.record.spec;
        Some(Self { adopted_at: record.adopted_at, epoch: record.epoch, errand: plan::errand(node)? })
    }
}

struct Running {
    fence: Fence,
    mission: Mission,
    task: BmcTask,
}

#[derive(Default)]
pub struct Errands {
    running: HashMap<NodeName, Running>,
}

impl Errands {
    pub fn outcome(&self, name: &NodeName, node: &Node) -> Outcome {
        let running = self.running.get(name).filter(|running| Some(running.fence) == Fence::of(node));
        running.map(|running| running.task.outcome()).unwrap_or_default()
    }

    pub fn dispatch(&mut self, context: &Context, survey: &Survey) {
        for (name, node) in survey {
            let Some((node, fence)) = node.as_ref().ok().and_then(|node| Some((node, Fence::of(node)?)))
            else {
                if let Some(running) = self.running.get(name) {
                    running.task.stop();
                }
                continue;
            };
            let bmc = &node.machine.spec.bmc;
            let key = Key::new(&context.namespace, &bmc.credentials_name);
            let credentials = credentials(&key, context.secrets.get(&key).as_deref());
            let mission = Mission { errand: fence.errand, address: bmc.address.clone(), credentials };
            let is_under_way = |running: &Running| {
                running.fence == fence && running.mission == mission && !running.task.is_stopped()
            };
            if !self.running.get(name).is_some_and(is_under_way) {
                let earlier = self.running.remove(name).map(|earlier| earlier.task);
                let task = BmcTask::start(mission.clone(), earlier, &context.leadership, &context.changes);
                self.running.insert(name.clone(), Running { fence, mission, task });
            }
        }
        self.running.retain(|name, running| {
            if !survey.contains_key(name) {
                running.task.stop();
            }
            !running.task.is_gone()
        });
    }
}

fn credentials(key: &Key, secret: Option<&Secret>) -> Result<Credentials, Fault> {
    let missing =
        |what: String| Fault::new(Reason::BmcCredentialsMissing, format!("the Secret {key} {what}"));
    let secret = secret.ok_or_else(|| missing("does not exist".to_owned()))?;
    let field = |name: &str| {
        let text = secret.data.as_ref().and_then(|data| str::from_utf8(&data.get(name)?.0).ok());
        // `echo` and editors end a file with a newline, which nobody means as part of a password.
        text.map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
            .ok_or_else(|| missing(format!("has no {name}")))
    };
    Ok(Credentials { username: field("username")?, password: field("password")? })
}
