//! Messages over a stream. Each frame is a 32-bit length, a message and its body. An empty frame
//! is a heartbeat, so that a dead peer is told from a quiet one.

use std::{io, time::Duration};

use bytes::{Buf, BufMut, BytesMut};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::mpsc,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use super::wire::{Message, encode};

const HEARTBEAT: Duration = Duration::from_millis(500);
/// Memory for a longer frame is not kept for the next.
const LARGE_FRAME: usize = 1 << 20;
const MAX_FRAME: usize = 64 << 20;

/// Dropping it closes the stream at once. The protocol bounds what is queued to be sent.
pub struct Link<In, Out> {
    incoming: mpsc::Receiver<io::Result<In>>,
    outgoing: mpsc::UnboundedSender<Out>,
    _task: AbortOnDropHandle<()>,
}

impl<In: Message, Out: Message> Link<In, Out> {
    /// The link fails if the peer sends nothing for `silence`.
    pub fn new(stream: impl AsyncRead + AsyncWrite + Send + 'static, silence: Duration) -> Self {
        let (received, incoming) = mpsc::channel(4);
        let (outgoing, queue) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            let (reader, writer) = tokio::io::split(stream);
            let writing = async {
                // The reader meets the same failure, after the peer's last words.
                let _ = write_frames(writer, queue).await;
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = read_frames(reader, silence, &received) => outcome,
                never = writing => never,
            };
            if let Err(error) = outcome {
                let _ = received.send(Err(error)).await;
            }
        });
        Self { incoming, outgoing, _task: AbortOnDropHandle::new(task) }
    }

    /// A failure shows in `receive`.
    pub fn send(&self, message: Out) {
        let _ = self.outgoing.send(message);
    }

    pub fn sender(&self) -> mpsc::UnboundedSender<Out> {
        self.outgoing.clone()
    }

    /// Loses nothing if it is cancelled.
    pub async fn receive(&mut self) -> io::Result<In> {
        self.incoming.recv().await.unwrap_or_else(|| Err(closed()))
    }

    /// Sends a last message, and gives the peer time to read it and hang up.
    pub async fn close_with(mut self, message: Out) {
        self.send(message);
        let _ = timeout(Duration::from_secs(5), async { while self.receive().await.is_ok() {} }).await;
    }
}

/// Receives from a link that may be absent, in which case it waits for ever.
pub async fn receive_from<In: Message, Out: Message>(link: &mut Option<Link<In, Out>>) -> io::Result<In> {
    match link {
        Some(link) => link.receive().await,
        None => std::future::pending().await,
    }
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed")
}

async fn read_frames<In: Message>(
    mut reader: impl AsyncRead + Unpin,
    silence: Duration,
    received: &mpsc::Sender<io::Result<In>>,
) -> io::Result<()> {
    let mut buffer = BytesMut::new();
    loop {
        fill(&mut reader, &mut buffer, 4, silence).await?;
        let length = buffer.get_u32() as usize;
        if length > MAX_FRAME {
            return Err(io::Error::other("a message is too long"));
        }
        fill(&mut reader, &mut buffer, length, silence).await?;
        let frame = buffer.split_to(length).freeze();
        if length > LARGE_FRAME {
            buffer = BytesMut::from(&buffer[..]);
        }
        if !frame.is_empty() {
            let (mut message, rest) = postcard::take_from_bytes::<In>(&frame).map_err(io::Error::other)?;
            if let Some(body) = message.body() {
                *body = frame.slice_ref(rest);
            }
            received.send(Ok(message)).await.map_err(|_| closed())?;
        }
    }
}

/// Reads no further than the next frame's length, so that no frame has to be moved in memory.
async fn fill(
    reader: &mut (impl AsyncRead + Unpin),
    buffer: &mut BytesMut,
    length: usize,
    silence: Duration,
) -> io::Result<()> {
    buffer.reserve((length + 4).saturating_sub(buffer.len()));
    while buffer.len() < length {
        let room = length + 4 - buffer.len();
        match timeout(silence, reader.read_buf(&mut buffer.limit(room))).await {
            Ok(Ok(1..)) => {}
            Ok(Err(error)) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
            Ok(_) => return Err(closed()),
            Err(_) => {
                return Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    format!("it was silent for {silence:?}"),
                ));
            }
        }
    }
    Ok(())
}

async fn write_frames<Out: Message>(
    mut writer: impl AsyncWrite + Unpin,
    mut queue: mpsc::UnboundedReceiver<Out>,
) -> io::Result<()> {
    loop {
        match timeout(HEARTBEAT, queue.recv()).await {
            Ok(Some(mut message)) => {
                let head = encode(&message);
                let body = message.body().map(std::mem::take).unwrap_or_default();
                let length = ((head.len() + body.len()) as u32).to_be_bytes();
                writer.write_all_buf(&mut Buf::chain(&length[..], &head[..]).chain(body)).await?;
            }
            Ok(None) => return Ok(()),
            Err(_) => writer.write_u32(0).await?,
        }
        if queue.is_empty() {
            writer.flush().await?;
        }
    }
}
