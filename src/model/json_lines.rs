//! The framing of the check-in stream: one JSON value per line.

use std::{io, marker::PhantomData};

use bytes::BytesMut;
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::codec::{Decoder, Encoder, LinesCodec};

/// An inventory of a thousand disks still fits.
const LONGEST_LINE: usize = 256 << 10;

pub struct JsonLines<Incoming>(LinesCodec, PhantomData<fn() -> Incoming>);

impl<Incoming> Default for JsonLines<Incoming> {
    fn default() -> Self {
        Self(LinesCodec::new_with_max_length(LONGEST_LINE), PhantomData)
    }
}

impl<Incoming: DeserializeOwned> Decoder for JsonLines<Incoming> {
    type Item = Incoming;
    type Error = io::Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> io::Result<Option<Incoming>> {
        let line = self.0.decode(bytes).map_err(io::Error::other)?;
        Ok(line.map(|line| serde_json::from_str(&line)).transpose()?)
    }
}

impl<Incoming, Outgoing: Serialize> Encoder<Outgoing> for JsonLines<Incoming> {
    type Error = io::Error;

    fn encode(&mut self, message: Outgoing, bytes: &mut BytesMut) -> io::Result<()> {
        self.0.encode(serde_json::to_string(&message)?, bytes).map_err(io::Error::other)
    }
}
