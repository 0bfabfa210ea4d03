//! The image format and the store. `docs/images.md` describes both.

mod block;
mod buffer;
mod builder;
mod catalog;
mod draft;
mod error;
mod import;
mod info;
mod manifest;
mod names;
mod pack;
mod pin;
mod prune;
mod reader;
mod sketch;
mod sniff;
mod source;
mod store;

pub use block::{BLOCK, BlockHash, SPAN, SPAN_BLOCKS, blocks_in, hash_blocks, is_zero, span_hash};
pub use buffer::Buffer;
pub use builder::LayoutBuilder;
pub use catalog::{Bases, Catalog, Place};
pub use draft::{DiskDraft, Draft};
pub use error::Error;
pub use info::{ImageInfo, RankInfo};
pub use manifest::{Extent, Layout, Manifest, RankDisk, Snapshot, Span};
pub use names::Named;
pub use pack::{Effort, Encoder, PACK_BLOCKS, PACK_BYTES, PackRef, decode_frame, decode_index};
pub use pin::{Lease, Packed, Pin};
pub use prune::Pruned;
pub use reader::ImageReader;
pub use sketch::Sketch;
pub use sniff::Table;
pub use store::Store;
