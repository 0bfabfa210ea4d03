//! Which PropagationTrees should exist.

use std::collections::BTreeMap;

use super::World;
use crate::{
    api::PropagationTreeSpec,
    model::{Digest, NodeName},
};

/// By name. A Session's tree stays while it holds nodes, so that people can see how the transfer went.
pub fn trees(world: &World) -> BTreeMap<String, PropagationTreeSpec> {
    let mut members = BTreeMap::<(String, Digest), Vec<NodeName>>::new();
    for (key, record) in world.records.iter() {
        let record = &record.spec;
        if let (Some(tree), Some(image)) = (record.tree_name(), &record.image)
            && (record.awaits_image() || record.holder.is_some())
        {
            members.entry((tree, image.stored.digest)).or_default().extend(key.name.parse());
        }
    }
    // Members that have finished stay listed, which spares a write for each.
    for (key, tree) in world.trees.iter() {
        if let Some(members) = members.get_mut(&(key.name.clone(), tree.spec.image)) {
            members.extend(tree.spec.members.iter().cloned());
        }
    }
    let specs = members.into_iter().map(|((name, image), members)| {
        (name, PropagationTreeSpec { image, members: members.into_iter().collect() })
    });
    specs.collect()
}
