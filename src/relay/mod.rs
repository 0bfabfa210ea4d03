//! Carries an image from a hub down chains of members. `docs/propagation.md` describes the protocol.
//!
//! `hop`, `outlet` and `roster` are the protocol, and do no I/O. `link`, `gate` and `tls` are its
//! transport. `member`, `tree` and `feed` join the two.

mod cargo;
mod feed;
mod gate;
mod hop;
mod hub;
mod link;
mod member;
mod outlet;
mod parcel;
mod roster;
mod save;
mod seats;
mod supply;
mod tls;
mod tree;
mod uplink;
mod wants;
mod wire;

pub use hub::Hub;
pub use member::Member;
pub use save::{Donor, Outline, Save, SaveAdmission, offer};
pub use supply::{Delivery, Shipment, Supply};
pub use tree::{Admission, Tree};
pub use wants::{Item, Slots, Stage, Wants};

use crate::model::{Fault, Reason};

/// Runs blocking work, such as the store's, off the runtime's threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn transfer_fault(message: impl std::fmt::Display) -> Fault {
    Fault::new(Reason::TransferFailed, message)
}
