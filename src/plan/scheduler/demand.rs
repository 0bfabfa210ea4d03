//! Which nodes could serve a request, whenever it is for.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use crate::{
    api::{Deployment, NodeRequest},
    model::{BootMode, Digest, Fault, NodeName, NodeSet, Period, Reason, Size},
    plan::{
        disks::check_suits,
        floor::{Floor, Nodes, Slot, without},
    },
};

const MOST_NODES: usize = NodeRequest::MOST_NODES;

#[derive(Clone)]
pub struct Demand {
    pub pool: Rc<Pool>,
    pub least: usize,
    pub most: usize,
    pub whole_partitions: bool,
    /// The named nodes in rank order.
    pub ranked: Vec<usize>,
    pub image: Option<Digest>,
    /// The nodes that the booking has already, and would rather keep.
    pub held: Nodes,
}

pub struct Pool {
    /// What the request asks among, usable or not.
    pub asked: Nodes,
    pub eligible: Nodes,
    pub changeover: Period,
}

impl Pool {
    pub fn of(floor: &Floor, asked: Nodes, eligible: Nodes) -> Rc<Self> {
        Rc::new(Self { changeover: floor.changeover(&eligible), asked, eligible })
    }
}

impl Demand {
    /// These very nodes.
    pub fn exactly(floor: &Floor, nodes: Nodes) -> Self {
        let count = nodes.count_ones(..);
        let (ranked, held) = (nodes.ones().collect(), nodes.clone());
        let pool = Pool::of(floor, nodes.clone(), nodes);
        Self { pool, least: count, most: count, whole_partitions: false, ranked, image: None, held }
    }

    /// From `least` to `most` of its nodes, apart from `taken`.
    pub fn further(&self, floor: &Floor, taken: &Nodes, least: usize, most: usize) -> Self {
        let eligible = without(&self.pool.eligible, taken);
        Self { pool: Pool::of(floor, self.pool.asked.clone(), eligible), least, most, ..self.clone() }
    }
}

/// All that the pool of a request without names depends on.
type Shape = (String, Size, Option<Size>, Option<BootMode>);

/// Thousands of requests share a few pools.
#[derive(Default)]
pub struct Pools(HashMap<Shape, Rc<Pool>>);

impl Pools {
    /// `least` may be more than there are. See [`check_possible`].
    pub fn demand(
        &mut self,
        floor: &Floor,
        request: &NodeRequest,
        image: &Deployment,
    ) -> Result<Demand, Fault> {
        let names: Vec<_> = request.ranked_names().collect();
        let ranked: Vec<_> = names.iter().filter_map(|name| floor.number(name)).collect();
        let pool = if request.names.is_some() {
            pool(floor, request, image, floor.set(ranked.iter().copied()))?
        } else {
            let filter = serde_json::to_string(&(&request.selector, &request.cluster)).unwrap_or_default();
            let shape = (filter, image.stored.size, image.stored.sector_size, image.boot_mode);
            match self.0.get(&shape) {
                Some(known) => known.clone(),
                None => self
                    .0
                    .entry(shape)
                    .or_insert(pool(floor, request, image, floor.matching(|_| true))?)
                    .clone(),
            }
        };
        let all = match request.names {
            Some(_) => names.len().max(pool.eligible.count_ones(..)),
            None => pool.eligible.count_ones(..).max(1),
        };
        let most = request.count.map_or(all, |count| count as usize);
        let least = request.min_count.map_or(most, |least| least as usize);
        if most == 0 || least > MOST_NODES {
            let reason = if most == 0 { Reason::InvalidSpec } else { Reason::NotEnoughNodes };
            let message =
                format!("a booking takes 1 to {MOST_NODES} nodes, and there are {}", floor.slots.len());
            return Err(Fault::new(reason, message));
        }
        Ok(Demand {
            pool,
            least,
            most: most.clamp(least, MOST_NODES),
            whole_partitions: request.whole_partitions,
            ranked,
            image: Some(image.stored.digest),
            held: floor.none(),
        })
    }
}

fn pool(
    floor: &Floor,
    request: &NodeRequest,
    image: &Deployment,
    mut asked: Nodes,
) -> Result<Rc<Pool>, Fault> {
    let selector = Selector::try_from(request.selector.clone().unwrap_or_default())
        .map_err(|error| Fault::new(Reason::InvalidSpec, format!("nodes.selector: {error}")))?;
    if request.whole_partitions {
        let touched: Vec<_> =
            floor.partitions().filter(|&range| asked.contains_any_in_range(range.clone())).collect();
        touched.into_iter().for_each(|range| asked.insert_range(range.clone()));
    }
    let is_meant = |slot: &Slot| {
        selector.matches(slot.machine.labels())
            && request.cluster.as_ref().is_none_or(|cluster| *cluster == slot.machine.spec.cluster)
    };
    let asked = floor.set(asked.ones().filter(|&number| is_meant(&floor.slots[number])));
    let eligible = floor.set(asked.ones().filter(|&number| check(&floor.slots[number], image).is_ok()));
    Ok(Pool::of(floor, asked, eligible))
}

pub fn check(slot: &Slot, image: &Deployment) -> Result<(), Fault> {
    check_suits(image, slot.node.as_ref().map_err(Fault::clone)?)
}

/// Refuses a demand that no time would do for, with the unusable nodes by cause.
pub fn check_possible(
    floor: &Floor,
    request: &NodeRequest,
    image: &Deployment,
    demand: &Demand,
) -> Result<(), Fault> {
    let usable = demand.pool.eligible.count_ones(..);
    if usable >= demand.least {
        return Ok(());
    }
    let unknown = request.ranked_names().filter(|name| floor.number(name).is_none());
    let unknown =
        unknown.map(|name| (name, Fault::new(Reason::NotEnoughNodes, "there is no such ComputeNode")));
    let slots = demand.pool.asked.ones().map(|number| &floor.slots[number]);
    let mut causes = BTreeMap::<Reason, (String, Vec<NodeName>)>::new();
    for (name, fault) in unknown.chain(slots.filter_map(|slot| Some((slot.name, check(slot, image).err()?))))
    {
        causes.entry(fault.reason).or_insert((fault.message, Vec::new())).1.push(name.clone());
    }
    let mut message = format!("asked for {} nodes, and {usable} can be used", demand.least);
    if request.selector.is_some() || request.cluster.is_some() {
        message += &format!("; {} match the selector and cluster", demand.pool.asked.count_ones(..));
    }
    let mut reason = Reason::NotEnoughNodes;
    for (cause, (why, nodes)) in causes {
        if usable + nodes.len() >= demand.least {
            reason = cause;
        }
        message += &format!("; {}: {why}", NodeSet::from_iter(nodes));
    }
    Err(Fault::new(reason, message))
}
