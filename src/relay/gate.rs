//! One TCP port with a door for each key.

use std::{collections::HashMap, io, net::SocketAddr, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Semaphore,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::tls::{self, Stream};
use crate::model::Secret;

/// Further connections wait in the kernel's queue.
const MAX_HANDSHAKES: u32 = 512;

type Doors = Arc<Mutex<HashMap<String, Arc<Entry>>>>;

/// Listens until its last clone is dropped.
#[derive(Clone)]
pub struct Gate {
    address: SocketAddr,
    doors: Doors,
    started: CancellationToken,
    _listener: Arc<AbortOnDropHandle<()>>,
}

/// Dropping it revokes its key, and ends the work for those who came in.
pub struct Door {
    doors: Doors,
    entry: Arc<Entry>,
}

struct Entry {
    key: Secret,
    serve: Box<dyn Fn(Stream) -> BoxFuture<'static, ()> + Send + Sync>,
    closed: CancellationToken,
}

impl Gate {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::bind_paused(address).inspect(Self::start)
    }

    /// Connections wait in the kernel's queue until `start`, so that none is refused for coming early.
    pub fn bind_paused(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let listener = socket.listen(4096)?;
        let (address, doors) = (listener.local_addr()?, Doors::default());
        let started = CancellationToken::new();
        let listening = listen(listener, doors.clone());
        let listener = tokio::spawn(started.clone().cancelled_owned().then(|()| listening));
        Ok(Self { address, doors, started, _listener: Arc::new(AbortOnDropHandle::new(listener)) })
    }

    pub fn start(&self) {
        self.started.cancel();
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Runs `serve` for each client that proves that it holds `key`. An older door with the same
    /// key is closed.
    pub fn open<F>(&self, key: Secret, serve: impl Fn(Stream) -> F + Send + Sync + 'static) -> Door
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let serve = Box::new(move |stream| serve(stream).boxed());
        let entry = Arc::new(Entry { key, serve, closed: CancellationToken::new() });
        let older = self.doors.lock().insert(tls::key_name(&entry.key), entry.clone());
        older.inspect(|older| older.closed.cancel());
        Door { doors: self.doors.clone(), entry }
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.entry.closed.cancel();
        let (name, mut doors) = (tls::key_name(&self.entry.key), self.doors.lock());
        if doors.get(&name).is_some_and(|entry| Arc::ptr_eq(entry, &self.entry)) {
            doors.remove(&name);
        }
    }
}

async fn listen(listener: TcpListener, doors: Doors) {
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES as usize));
    while let Ok(turn) = handshakes.clone().acquire_owned().await {
        let (socket, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "the relay cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let doors = doors.clone();
        tokio::spawn(async move {
            let find = |name: &str| doors.lock().get(name).map(|entry| (entry.key.clone(), entry.clone()));
            let accepted = tls::accept(socket, find).await;
            drop(turn);
            match accepted {
                Ok((stream, entry)) => drop(entry.closed.run_until_cancelled((entry.serve)(stream)).await),
                Err(error) => tracing::debug!(%peer, %error, "the relay refused a connection"),
            }
        });
    }
}
