//! A node's side of its save.

use std::{net::SocketAddr, sync::Arc};

use super::{Answer, Outline, Question};
use crate::{
    image::{BlockHash, Effort, Encoder, PACK_BLOCKS},
    model::{Digest, Fault, Secret},
    relay::{blocking, link::Link, transfer_fault, uplink::dial_hub, wire::LONG_SILENCE},
};

/// Connections that may be lost before a save gives up. Each goes on from what is stored.
const MAX_CONNECTIONS: usize = 10;

/// A disk that has been read and hashed.
pub trait Donor: Send + Sync + 'static {
    fn outline(&self) -> Outline;
    /// The hash of each block of a span.
    fn hashes(&self, span: u64) -> &[BlockHash];
    /// Reads blocks, in this order, and hands them to `consume`. Blocks.
    fn with_blocks<T>(&self, blocks: &[u64], consume: impl FnOnce(&[u8]) -> T) -> Result<T, Fault>;
}

/// Answers the hub's questions until it has the disk, verified and durable, under this digest.
pub async fn offer(hub: SocketAddr, key: &Secret, disk: impl Donor) -> Result<Digest, Fault> {
    let disk = Arc::new(disk);
    for connection in 0..MAX_CONNECTIONS {
        let stream = dial_hub(hub, key.derive("save"), connection > 0).await?;
        match answer(Link::new(stream, LONG_SILENCE), &disk).await {
            Ok(verdict) => return verdict,
            Err(error) => tracing::warn!(%error, "lost the server; dialling it again"),
        }
    }
    Err(transfer_fault(format!("the connection to {hub} was lost {MAX_CONNECTIONS} times")))
}

async fn answer(
    mut link: Link<Question, Answer>,
    disk: &Arc<impl Donor>,
) -> std::io::Result<Result<Digest, Fault>> {
    link.send(Answer::Outline(disk.outline()));
    loop {
        let answer = match link.receive().await? {
            Question::Verdict(verdict) => return Ok(verdict),
            Question::Hashes(spans) => {
                Answer::Hashes(spans.into_iter().flat_map(|span| disk.hashes(span)).copied().collect())
            }
            Question::Blocks(blocks) => {
                let disk = disk.clone();
                blocking(move || frame(&*disk, &blocks))
                    .await
                    .map_or_else(Answer::Failed, |frame| Answer::Blocks(frame.into()))
            }
        };
        link.send(answer);
    }
}

fn frame(disk: &impl Donor, blocks: &[u64]) -> Result<Vec<u8>, Fault> {
    if blocks.len() > PACK_BLOCKS {
        return Err(transfer_fault("the server asks for more than a pack"));
    }
    Ok(disk.with_blocks(blocks, |bytes| Encoder::new(Effort::Quick)?.encode(bytes))??)
}
