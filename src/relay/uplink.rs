//! Dials a hub or a member, with patience.

use std::{
    io,
    net::SocketAddr,
    time::{Duration, Instant},
};

use super::{
    tls::{self, Stream},
    transfer_fault,
};
use crate::model::{Fault, Secret};

/// A hub may be restarting, or not yet started.
const HUB_PATIENCE: Duration = Duration::from_secs(30);
/// A member may get its route a moment after the one below it.
const HOP_PATIENCE: Duration = Duration::from_secs(2);

/// A refused key is final, unless the hub has `accepted_before` and may be about to again.
pub async fn dial_hub(hub: SocketAddr, key: Secret, accepted_before: bool) -> Result<Stream, Fault> {
    let is_refusal = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
    let dialled = dial(hub, &key, HUB_PATIENCE, |error| !accepted_before && is_refusal(error)).await;
    dialled.map_err(|error| match is_refusal(&error) {
        true => {
            transfer_fault(format!("{hub} does not accept this key, or is no MultiOS server of this version"))
        }
        false => transfer_fault(format!("cannot reach the server at {hub}: {error}")),
    })
}

pub async fn dial_hop(address: SocketAddr, key: Secret) -> io::Result<Stream> {
    tokio::time::timeout(2 * HOP_PATIENCE, dial(address, &key, HOP_PATIENCE, |_| false)).await?
}

async fn dial(
    address: SocketAddr,
    key: &Secret,
    patience: Duration,
    is_final: impl Fn(&io::Error) -> bool,
) -> io::Result<Stream> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        match tls::dial(address, key).await {
            Err(error) if !is_final(&error) && start.elapsed() < patience => tokio::time::sleep(pause).await,
            outcome => return outcome,
        }
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}
