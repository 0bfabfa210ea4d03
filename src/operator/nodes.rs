//! The node controller, which alone resets nodes and raises epochs. It saves each intent before it acts.

use super::{Context, errands::Errands, stagger::Stagger};
use crate::{
    api::{ComputeNode, Key, NodeAssignment, NodeAssignmentSpec, Pass, Step, WriteError},
    plan::{self, Claims, World},
};

#[derive(Default)]
pub struct NodeController {
    errands: Errands,
    stagger: Stagger,
}

impl NodeController {
    pub async fn reconcile(&mut self, context: &Context, pass: &mut Pass) {
        let Some(world) = context.world() else { return };
        let changed = self.decide(&world, pass);
        pass.apply(changed.into_iter().map(|(record, spec)| save(context, record, spec))).await;

        let Some(world) = context.world() else { return };
        self.errands.dispatch(context, &plan::survey(&world));
        pass.apply(world.nodes.values().map(|machine| hold_or_remove(context, &world, machine))).await;
    }

    fn decide<'a>(
        &mut self,
        world: &'a World,
        pass: &mut Pass,
    ) -> Vec<(&'a NodeAssignment, NodeAssignmentSpec)> {
        let (survey, claims) = (plan::survey(world), Claims::of(world));
        let mut changed = Vec::new();
        for (key, record) in world.records.iter() {
            let next = match key.name.parse().ok().and_then(|name| survey.get_key_value(&name)) {
                Some((name, Ok(node))) => {
                    let outcome = self.errands.outcome(name, node);
                    let next = plan::next_record(world, &claims, name, node, &outcome);
                    let powers_on = next.step != record.spec.step
                        && matches!(next.step, Step::BootingAgent | Step::BootingDisk);
                    if powers_on && let Err(wait) = self.stagger.admit(node) {
                        pass.again_in(wait);
                        continue;
                    }
                    next
                }
                _ if world.clock_fault.is_none() => plan::released(world, &claims, &record.spec),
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
