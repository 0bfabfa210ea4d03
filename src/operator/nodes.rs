//! The node controller, which alone resets nodes and raises epochs. It saves each intent before it acts.

use super::{Context, errands::Errands, hooks::HookRuns, stagger::Stagger};
use crate::{
    api::{ComputeNode, HALTED_ANNOTATION, Key, NodeAssignment, NodeAssignmentSpec, Pass, Step, WriteError},
    model::NodeName,
    plan::{self, Claims, Floor, Survey, World},
};

#[derive(Default)]
pub struct NodeController {
    errands: Errands,
    hooks: HookRuns<NodeName>,
    stagger: Stagger,
}

impl NodeController {
    pub async fn reconcile(&mut self, context: &Context, pass: &mut Pass) {
        let Some(world) = context.world() else { return };
        let survey = plan::survey(&world);
        let floor = Floor::of(&world, &survey);
        let claims = Claims::of(&world, &floor);
        let halts = world
            .clusters
            .values()
            .filter_map(|cluster| Some((&cluster.metadata, plan::halt_due(&claims, cluster)?)));
        pass.apply(
            halts.map(|(meta, image)| {
                context.writer.annotate(&context.clusters, meta, HALTED_ANNOTATION, image)
            }),
        )
        .await;
        let changed = self.decide(&world, &survey, &claims, pass);
        pass.apply(changed.into_iter().map(|(record, spec)| save(context, record, spec))).await;

        let Some(world) = context.world() else { return };
        let survey = plan::survey(&world);
        self.errands.dispatch(context, &survey);
        let calls = survey
            .iter()
            .filter_map(|(name, node)| Some((name.clone(), plan::node_call(name, node.as_ref().ok()?)?)));
        self.hooks.keep(calls, &context.changes);
        pass.apply(world.nodes.values().map(|machine| hold_or_remove(context, &world, machine))).await;
    }

    fn decide<'a>(
        &mut self,
        world: &'a World,
        survey: &Survey,
        claims: &Claims,
        pass: &mut Pass,
    ) -> Vec<(&'a NodeAssignment, NodeAssignmentSpec)> {
        let mut changed = Vec::new();
        for (key, record) in world.records.iter() {
            let Ok(name) = key.name.parse() else { continue };
            let next = match survey.get(&name) {
                Some(Ok(node)) => {
                    let outcome = match plan::node_call(&name, node) {
                        Some(call) => self.hooks.outcome(&name, &call),
                        None => self.errands.outcome(&name, node),
                    };
                    let next = plan::next_record(world, claims, &name, node, &outcome);
                    let powers_on = next.step != record.spec.step
                        && matches!(next.step, Step::BootingAgent | Step::BootingDisk);
                    if powers_on && let Err(wait) = self.stagger.admit(node) {
                        pass.again_in(wait);
                        continue;
                    }
                    next
                }
                _ if world.clock_fault.is_none() => plan::updated(world, claims, &name, &record.spec),
                _ => continue,
            };
            if next != record.spec {
                changed.push((&**record, next));
            }
        }
        changed
    }
}

async fn save(
    context: &Context,
    record: &NodeAssignment,
    spec: NodeAssignmentSpec,
) -> Result<(), WriteError> {
    let next = NodeAssignment { metadata: record.metadata.clone(), spec, status: None };
    context.writer.replace(&context.records, &next).await?;
    let NodeAssignmentSpec { step, epoch, fault, .. } = &next.spec;
    let fault = fault.as_ref().map(|fault| fault.message.as_str());
    tracing::info!(node = %Key::of(&next.metadata), %epoch, ?step, fault);
    Ok(())
}

/// The record goes with its ComputeNode, so that a machine which comes back must be adopted again.
async fn hold_or_remove(context: &Context, world: &World, machine: &ComputeNode) -> Result<(), WriteError> {
    let meta = &machine.metadata;
    match world.records.get(&Key::of(meta)) {
        None => context.writer.set_finalizer(&context.nodes, meta, false).await,
        Some(_) if meta.deletion_timestamp.is_none() => {
            context.writer.set_finalizer(&context.nodes, meta, true).await
        }
        Some(record) if plan::may_be_removed(&record.spec) => {
            context.writer.delete::<NodeAssignment>(&record.metadata).await
        }
        Some(_) => Ok(()),
    }
}
