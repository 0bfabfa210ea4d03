//! Creates, updates and removes PropagationTrees.

use super::Context;
use crate::{
    api::{Key, Pass, PropagationTree},
    plan,
};

pub async fn reconcile(context: &Context, pass: &mut Pass) {
    let Some(world) = context.world() else { return };
    let Context { writer, trees, namespace, .. } = context;
    let wanted = plan::trees(&world);
    let unwanted = world.trees.iter().filter(|(key, _)| !wanted.contains_key(&key.name));
    pass.apply(unwanted.map(|(_, tree)| writer.delete::<PropagationTree>(&tree.metadata))).await;
    pass.apply(wanted.into_iter().map(async |(name, spec)| {
        let mut tree = PropagationTree::new(&name, spec);
        match world.trees.get(&Key::new(namespace, name)) {
            Some(existing) if existing.spec == tree.spec => Ok(()),
            Some(existing) => {
                tree.metadata = existing.metadata.clone();
                writer.replace(trees, &tree).await
            }
            None => {
                tree.metadata.namespace = Some(namespace.clone());
                writer.create(trees, &tree).await
            }
        }
    }))
    .await;
}
