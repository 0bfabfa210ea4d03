//! The server's port, which any number of trees share.

use std::{io, net::SocketAddr, sync::Arc};

use super::{Save, Tree, blocking, cargo::Cargo, gate::Gate, save::Turns};
use crate::{
    image::{Bases, Draft, Store},
    model::{Digest, Fault, Name},
};

/// Listens until it, its clones and its trees are dropped. It never dials out.
#[derive(Clone)]
pub struct Hub {
    gate: Gate,
    bases: Arc<Bases>,
    turns: Turns,
}

impl Hub {
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::bind_paused(address).inspect(Self::start)
    }

    /// Nodes wait until `start`, by when their keys should be admitted.
    pub fn bind_paused(address: SocketAddr) -> io::Result<Self> {
        Ok(Self { gate: Gate::bind_paused(address)?, bases: Arc::default(), turns: Turns::new() })
    }

    pub fn start(&self) {
        self.gate.start();
    }

    pub fn address(&self) -> SocketAddr {
        self.gate.address()
    }

    /// Offers an image to the members that the tree admits. It is not collected meanwhile.
    pub async fn open_tree(&self, store: &Store, image: Digest) -> Result<Tree, Fault> {
        let store = store.clone();
        Ok(Tree::new(self.gate.clone(), blocking(move || Cargo::open(store, image)).await?))
    }

    /// Takes in the disks of nodes that were given `base`. A save goes on from what earlier ones
    /// with the same `id` have stored, until `Store::unpin`.
    pub async fn open_save(&self, store: &Store, base: Option<Digest>, id: &Name) -> Result<Save, Fault> {
        let (store, bases, id) = (store.clone(), self.bases.clone(), id.clone());
        let draft = blocking(move || Draft::open(&store, &bases, base, &id)).await?;
        Ok(Save::new(self.gate.clone(), self.turns.clone(), draft))
    }
}
