//! The server's port, which any number of trees share.

use std::{io, net::SocketAddr};

use super::{Tree, blocking, cargo::Cargo, gate::Gate};
use crate::{
    image::Store,
    model::{Digest, Fault},
};

/// Listens until it, its clones and its trees are dropped. It never dials out.
#[derive(Clone)]
pub struct Hub {
    gate: Gate,
}

impl Hub {
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        Ok(Self { gate: Gate::bind(address)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.gate.address()
    }

    /// Offers an image to the members that the tree admits. It is not collected meanwhile.
    pub async fn open_tree(&self, store: &Store, image: Digest) -> Result<Tree, Fault> {
        let store = store.clone();
        Ok(Tree::new(self.gate.clone(), blocking(move || Cargo::open(store, image)).await?))
    }
}
