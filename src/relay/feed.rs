//! The hub's end of a chain's first hop.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use futures::{StreamExt, stream::FuturesOrdered};

use super::{
    blocking,
    cargo::Cargo,
    link::Link,
    outlet::{Outlet, WINDOW},
    parcel::Parcel,
    tls::Stream,
    wire::{Down, LONG_SILENCE, Up},
};

/// Each member adds one chunk's time on the wire to the chain's delay.
const CHUNK: usize = 64 << 10;
/// Parcels that are read from the store at once.
const READ_AHEAD: usize = 2;

/// Sends what the chain wants, in order, until it hangs up.
pub async fn feed(stream: Stream, cargo: Arc<Cargo>, sent: Arc<AtomicU64>) {
    let mut link = Link::<Up, Down>::new(stream, LONG_SILENCE);
    let mut outlet = Outlet::default();
    let mut loading = FuturesOrdered::new();
    loop {
        while loading.len() < READ_AHEAD
            && outlet.queued() < WINDOW
            && let Some((item, slots)) = outlet.wants.pop_first()
        {
            let cargo = cargo.clone();
            loading.push_back(blocking(move || cargo.load(item, slots)));
        }
        tokio::select! {
            message = link.receive() => {
                if !message.is_ok_and(|message| outlet.handle(&message).is_ok()) {
                    return;
                }
            }
            Some(Parcel { label, body }) = loading.next() => {
                outlet.push(Down::Label(cargo.seal.sign(label)));
                body.chunks(CHUNK).for_each(|chunk| outlet.push(Down::Chunk(body.slice_ref(chunk))));
            }
        }
        let before = outlet.queued();
        std::iter::from_fn(|| outlet.poll()).for_each(|message| link.send(message));
        sent.fetch_add((before - outlet.queued()) as u64, Ordering::Relaxed);
    }
}
