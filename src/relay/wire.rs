//! The protocol's messages.

use std::{net::SocketAddr, time::Duration};

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Stage, Wants,
    parcel::{SealCheck, SealedLabel},
};
use crate::model::{Digest, Fault, Rank, Secret, Size, WriteReport};

/// A hub takes a member out of its chain after this much silence.
pub const MEMBER_SILENCE: Duration = Duration::from_millis(2500);
/// Longer, so that the hub has mended the chain before a silent member's neighbours complain.
pub const HOP_SILENCE: Duration = Duration::from_secs(5);
/// For links whose loss holds up nobody else.
pub const LONG_SILENCE: Duration = Duration::from_secs(15);

/// A message may have a body, which is sent after it as it is.
pub trait Message: Serialize + DeserializeOwned + Send + 'static {
    fn body(&mut self) -> Option<&mut Bytes> {
        None
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("messages are plain data")
}

/// Along a hop, towards the hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Up {
    /// Adds to what the sender and those below it want.
    Want {
        wants: Wants,
        stage: Stage,
        /// Somebody has already waited as long as anyone should.
        overdue: bool,
    },
    /// Clear-To-Send for this many more bytes of chunks.
    Credit(u32),
}

/// Along a hop, away from the hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Down {
    /// Starts a parcel, and abandons any that is unfinished.
    Label(SealedLabel),
    Chunk(#[serde(skip)] Bytes),
}

/// From a member to its hub.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToHub {
    Hello(Hello),
    Progress {
        done: Size,
        total: Size,
    },
    /// The hop that feeds this member does not work.
    Broken(HopId),
    /// This member's disk holds up its chain.
    Stalled,
    Finished(Result<WriteReport, Fault>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// Where the member that follows this one can reach it.
    pub address: SocketAddr,
    /// Tells apart members that share a key and a host.
    pub disk: String,
    /// The rank that a member with a shared key asks for.
    pub rank: Option<Rank>,
}

/// From a hub to a member.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToMember {
    Welcome(Welcome),
    Refuse(Fault),
    Route(Route),
    /// The hub has the member's last word.
    Goodbye,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub image: Digest,
    pub rank: Rank,
    /// This member's disk: the image itself, or a rank of it.
    pub disk: Digest,
    /// The number of its `Item::Manifest`.
    pub number: u32,
    pub seal: SealCheck,
}

/// Names a hop. A hop whose either end changes is a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HopId(pub u64);

/// A member's place in a chain. The lower end of each hop dials the upper, with the hop's key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub hop: HopId,
    pub key: Secret,
    pub source: Source,
    /// The key of the hop to the next member.
    pub below: Option<Secret>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Source {
    Hub,
    Tcp(SocketAddr),
}

impl Message for Up {}
impl Message for ToHub {}
impl Message for ToMember {}

impl Message for Down {
    fn body(&mut self) -> Option<&mut Bytes> {
        if let Self::Chunk(bytes) = self { Some(bytes) } else { None }
    }
}
