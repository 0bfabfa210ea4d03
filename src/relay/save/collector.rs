//! The hub's side of one node's save.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;

use super::{Answer, Outline, Question, Shared, claims::CLAIM_TIME};
use crate::{
    image::{self, BlockHash, DiskDraft, Packed, Place, SPAN, SPAN_BLOCKS, Span, span_hash},
    model::{Fault, Rank},
    relay::{blocking, link::Link, transfer_fault},
};

/// Changed spans that are dealt with together.
const WINDOW: usize = 128;
/// A node compresses one frame while the one before travels.
const FRAMES_PER_NODE: usize = 2;
/// How often a node that waits for others' blocks looks for claims that have lapsed.
const RECHECK: Duration = Duration::from_millis(500);

enum Stop {
    Disconnected,
    Failed(Fault),
}

impl From<image::Error> for Stop {
    fn from(error: image::Error) -> Self {
        Self::Failed(error.into())
    }
}

fn dishonest(what: &str) -> Stop {
    Stop::Failed(transfer_fault(format!("the node sent {what}; its disk may have changed while it was read")))
}

/// Returns `None` if the connection is lost.
pub async fn collect(
    shared: &Shared,
    rank: Rank,
    link: &mut Link<Answer, Question>,
) -> Option<Result<Packed, Fault>> {
    match (Collector { shared, link }).run(rank).await {
        Ok(packed) => Some(Ok(packed)),
        Err(Stop::Failed(fault)) => Some(Err(fault)),
        Err(Stop::Disconnected) => None,
    }
}

struct Collector<'a> {
    shared: &'a Shared,
    link: &'a mut Link<Answer, Question>,
}

/// Blocks that this node was asked for. Dropping it lets others be asked.
struct Request<'a> {
    shared: &'a Shared,
    hashes: Vec<BlockHash>,
    /// Holds a share of the hub's memory, but no longer than the claim lasts.
    _turn: AbortOnDropHandle<()>,
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.shared.claims.lock().release(&self.hashes);
        self.shared.released.send_replace(());
    }
}

impl<'a> Collector<'a> {
    async fn run(mut self, rank: Rank) -> Result<Packed, Stop> {
        let Answer::Outline(Outline { size, table, spans }) = self.answer().await? else {
            return Err(dishonest("no outline"));
        };
        let is_on_disk = |span: &Span| span.number < size.0.div_ceil(SPAN as u64);
        if size.0 > 1 << 60
            || !spans.is_sorted_by(|a, b| a.number < b.number)
            || !spans.iter().all(is_on_disk)
        {
            return Err(dishonest("an impossible outline"));
        }
        let draft = self.shared.draft.clone();
        let mut disk = blocking(move || draft.disk(rank)).await?;
        let mut spans = spans.into_iter().peekable();
        while spans.peek().is_some() {
            let (mut window, mut changed) = (Vec::new(), Vec::new());
            while changed.len() < WINDOW
                && let Some(span) = spans.next()
            {
                window.push(span.number);
                changed.extend((!disk.is_unchanged(&span)).then_some(span));
            }
            let hashes = self.hashes_of(&changed).await?;
            let places = self.store_blocks(&changed, &hashes).await?;
            disk =
                blocking(move || push_window(&mut disk, &window, &changed, &hashes, &places).map(|()| disk))
                    .await?;
        }
        Ok(blocking(move || disk.commit(size, &table)).await?)
    }

    async fn hashes_of(&mut self, spans: &[Span]) -> Result<Vec<BlockHash>, Stop> {
        self.link.send(Question::Hashes(spans.iter().map(|span| span.number).collect()));
        match self.answer().await? {
            Answer::Hashes(hashes)
                if hashes
                    .chunks(SPAN_BLOCKS as usize)
                    .map(span_hash)
                    .eq(spans.iter().map(|span| span.hash)) =>
            {
                Ok(hashes)
            }
            _ => Err(dishonest("hashes that do not match its outline")),
        }
    }

    /// Goes on until each of the blocks is in the store, from this node or from another.
    async fn store_blocks(
        &mut self,
        spans: &[Span],
        hashes: &[BlockHash],
    ) -> Result<HashMap<BlockHash, Place>, Stop> {
        let mut seen = HashSet::from([BlockHash::ZERO]);
        let blocks = spans.iter().flat_map(|span| Span::blocks(span.number)).zip(hashes.iter().copied());
        let mut missing: Vec<_> = blocks.filter(|&(_, hash)| seen.insert(hash)).collect();
        let (mut places, mut requests) = (HashMap::new(), VecDeque::new());
        let mut released = self.shared.released.subscribe();
        while !missing.is_empty() || !requests.is_empty() {
            released.mark_unchanged();
            if requests.len() < FRAMES_PER_NODE
                && let Some(request) = self.ask(&mut missing, &mut places, requests.is_empty()).await
            {
                requests.push_back(request);
            } else if let Some(request) = requests.pop_front() {
                let Answer::Blocks(frame) = self.answer().await? else { return Err(dishonest("no blocks")) };
                let pack = self.accept(&request, frame).await?;
                places.extend((0..).zip(&request.hashes).map(|(slot, &hash)| (hash, Place { pack, slot })));
            } else if !missing.is_empty() {
                let _ = tokio::time::timeout(RECHECK, released.changed()).await;
            }
        }
        Ok(places)
    }

    /// Moves the blocks that the store has from `missing` to `places`, and asks for some of the
    /// rest. Only a node that has no request open may `wait` for its turn.
    async fn ask(
        &mut self,
        missing: &mut Vec<(u64, BlockHash)>,
        places: &mut HashMap<BlockHash, Place>,
        wait: bool,
    ) -> Option<Request<'a>> {
        let frames = self.shared.turns.frames.clone();
        let turn = if wait { frames.acquire_owned().await.ok()? } else { frames.try_acquire_owned().ok()? };
        // Under one lock, so that a block cannot be stored and released between the two looks.
        let mut claims = self.shared.claims.lock();
        let catalog = self.shared.draft.catalog();
        missing.retain(|&(_, hash)| catalog.find(hash).map(|place| places.insert(hash, place)).is_none());
        let (blocks, hashes): (Vec<_>, Vec<_>) = claims.take(missing, Instant::now()).into_iter().unzip();
        if blocks.is_empty() {
            return None;
        }
        self.link.send(Question::Blocks(blocks));
        let hold = async move {
            tokio::time::sleep(CLAIM_TIME).await;
            drop(turn);
        };
        Some(Request { shared: self.shared, hashes, _turn: AbortOnDropHandle::new(tokio::spawn(hold)) })
    }

    async fn accept(&mut self, request: &Request<'_>, frame: Bytes) -> Result<u32, Stop> {
        self.shared.received.fetch_add(frame.len() as u64, Ordering::Relaxed);
        let _turn = self.shared.turns.checks.acquire().await;
        let (draft, hashes) = (self.shared.draft.clone(), request.hashes.clone());
        blocking(move || draft.accept(&hashes, &frame))
            .await?
            .ok_or_else(|| dishonest("blocks that do not match their hashes"))
    }

    async fn answer(&mut self) -> Result<Answer, Stop> {
        match self.link.receive().await {
            Ok(Answer::Failed(fault)) => Err(Stop::Failed(fault)),
            Ok(answer) => Ok(answer),
            Err(_) => Err(Stop::Disconnected),
        }
    }
}

fn push_window(
    disk: &mut DiskDraft,
    window: &[u64],
    changed: &[Span],
    hashes: &[BlockHash],
    places: &HashMap<BlockHash, Place>,
) -> Result<(), image::Error> {
    let mut changed = changed.iter().zip(hashes.chunks(SPAN_BLOCKS as usize)).peekable();
    window.iter().try_for_each(|&number| match changed.next_if(|(span, _)| span.number == number) {
        Some((_, hashes)) => disk.push(number, hashes, |position| places.get(&hashes[position]).copied()),
        None => disk.push_unchanged(number),
    })
}
