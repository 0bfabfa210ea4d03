//! What can go wrong with images.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::model::{Fault, Reason};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the image's source: {0}")]
    Source(io::Error),
    #[error("the source is {0}")]
    NotRaw(&'static str),
    #[error("the source is truncated: its partition table needs {claimed} bytes, but it has {size}")]
    Truncated { claimed: u64, size: u64 },
    #[error("the disk is past the limits of an image: {0}")]
    TooLarge(&'static str),
    #[error("the store has no {0}")]
    NotFound(String),
    #[error("{0}; import the image again")]
    Damaged(String),
    #[error("the image has format version {0}, which this release cannot read")]
    Version(u8),
    #[error("the store is full ({0}); free some space or prune it")]
    Full(io::Error),
    #[error("the store cannot use {}: {cause}", path.display())]
    Store { path: PathBuf, cause: io::Error },
    #[error("cannot compress: {0}")]
    Compress(io::Error),
}

impl Error {
    /// Describes a failure to use one of the store's files.
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full(cause),
            _ => Self::Store { path: path.to_owned(), cause },
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let reason = match &error {
            Error::Source(cause) => match cause.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
                Some(fault) => return fault.clone(),
                None => Reason::DownloadFailed,
            },
            Error::NotRaw(_) => Reason::NotARawDisk,
            Error::Truncated { .. } => Reason::DownloadTruncated,
            Error::TooLarge(_) | Error::Version(_) => Reason::ImageFailed,
            Error::NotFound(_) => Reason::ImageNotFound,
            Error::Damaged(_) => Reason::ImageDamaged,
            Error::Full(_) | Error::Store { .. } | Error::Compress(_) => Reason::StoreFailed,
        };
        Self::new(reason, error)
    }
}
