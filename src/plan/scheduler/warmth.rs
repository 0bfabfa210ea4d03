//! Which nodes hold an image already, so that writing it moves little.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::{
    api::{DiskState, Session},
    model::{Digest, Window},
    plan::floor::{Floor, Nodes},
};

#[derive(Default)]
pub struct Warmth {
    /// What idle nodes run.
    idle: HashMap<Digest, Nodes>,
    /// By the time at which a booking leaves them with the image.
    left: BTreeMap<(Digest, Timestamp), Nodes>,
}

impl Warmth {
    pub fn of(floor: &Floor) -> Self {
        let mut warmth = Self::default();
        for (number, slot) in floor.slots.iter().enumerate() {
            if let Ok(record) = slot.node.as_ref().map(|node| &node.record.spec)
                && let (Some(image), None, DiskState::Written) = (&record.image, &record.holder, record.disk)
            {
                warmth.idle.entry(image.stored.digest).or_insert_with(|| floor.none()).insert(number);
            }
        }
        warmth
    }

    pub fn note(&mut self, floor: &Floor, session: &Session) {
        if let Some(image) = session.spec.image_digest {
            let nodes = self.left.entry((image, session.spec.end)).or_insert_with(|| floor.none());
            nodes.union_with(&floor.named(&session.spec.nodes));
        }
    }

    /// A node that is left before `lead` goes back to the default image.
    pub fn holding(&self, floor: &Floor, image: Digest, lead: Window) -> Nodes {
        let left = self.left.range((image, lead.start)..=(image, lead.end)).map(|(_, nodes)| nodes);
        left.chain(self.idle.get(&image)).fold(floor.none(), |all, nodes| &all | nodes)
    }
}
