//! One operator leads at a time, by a Lease that is timed on the monotonic clock alone.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api, Client,
    api::{ObjectMeta, PostParams},
};
use parking_lot::Mutex;

use super::clock::{ClockWatch, Reading};
use crate::{api::Changes, model::Fault};

const NAME: &str = "multios-operator";
const RENEW_EVERY: Duration = Duration::from_secs(1);
const TRUSTED_FOR: Duration = Duration::from_secs(6);
/// The margin over `TRUSTED_FOR` lets a BMC command that has started come to its end.
const TAKEN_OVER_AFTER: Duration = Duration::from_secs(12);

#[derive(Clone)]
pub struct Leadership(Arc<Mutex<State>>);

struct State {
    trusted_until: Instant,
    clock: ClockWatch,
}

impl Leadership {
    /// Waits for the Lease. The future that comes with it renews it, and ends when it is lost.
    pub async fn acquire(
        client: &Client,
        namespace: &str,
        changes: &Changes,
    ) -> (Self, impl Future<Output = anyhow::Result<()>> + use<>) {
        let leadership = Self(Arc::new(Mutex::new(State {
            trusted_until: Instant::now(),
            clock: ClockWatch::new(Reading::now()),
        })));
        let mut candidate = Candidate {
            leases: Api::namespaced(client.clone(), namespace),
            identity: format!("{:016x}", rand::random::<u64>()),
            rival: None,
            leadership: leadership.clone(),
        };
        while candidate.try_to_hold().await != Some(true) {
            tokio::time::sleep(RENEW_EVERY).await;
        }
        let changes = changes.clone();
        let renewing = async move {
            loop {
                let before = candidate.leadership.standing();
                tokio::time::sleep(RENEW_EVERY).await;
                let between = candidate.leadership.standing();
                anyhow::ensure!(
                    candidate.try_to_hold().await != Some(false),
                    "another operator has taken over"
                );
                if before != between || between != candidate.leadership.standing() {
                    changes.ring();
                }
            }
        };
        (leadership, renewing)
    }

    pub fn is_held(&self) -> bool {
        Instant::now() < self.0.lock().trusted_until
    }

    pub fn clock_fault(&self) -> Option<Fault> {
        self.0.lock().clock.fault(Reading::now())
    }

    fn standing(&self) -> (bool, Option<Fault>) {
        (self.is_held(), self.clock_fault())
    }
}

struct Candidate {
    leases: Api<Lease>,
    identity: String,
    /// Another holder's last renewal, and when we first saw it.
    rival: Option<(Option<String>, Instant)>,
    leadership: Leadership,
}

impl Candidate {
    /// Whether we hold the Lease; nothing if the API server did not say.
    async fn try_to_hold(&mut self) -> Option<bool> {
        let outcome = tokio::time::timeout(TRUSTED_FOR, self.hold()).await;
        let outcome = outcome.map_err(anyhow::Error::from).and_then(|outcome| Ok(outcome?));
        outcome.inspect_err(|error| tracing::warn!(%error, "cannot write the Lease")).ok()
    }

    async fn hold(&mut self) -> kube::Result<bool> {
        let existing = self.leases.get_opt(NAME).await?;
        if let Some(lease) = &existing
            && lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_ref()) != Some(&self.identity)
        {
            let version = &lease.metadata.resource_version;
            self.rival.take_if(|(seen, _)| seen != version);
            let (_, since) = self.rival.get_or_insert((version.clone(), Instant::now()));
            if since.elapsed() < TAKEN_OVER_AFTER {
                return Ok(false);
            }
        }
        let asked_at = Instant::now();
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(TAKEN_OVER_AFTER.as_secs() as i32),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..Default::default()
        });
        let params = PostParams { field_manager: Some(NAME.to_owned()), ..Default::default() };
        let written = match existing {
            Some(Lease { metadata, .. }) => {
                self.leases.replace(NAME, &params, &Lease { metadata, spec }).await?
            }
            None => {
                let metadata = ObjectMeta { name: Some(NAME.to_owned()), ..Default::default() };
                self.leases.create(&params, &Lease { metadata, spec }).await?
            }
        };
        let mut state = self.leadership.0.lock();
        state.trusted_until = asked_at + TRUSTED_FOR;
        // The API server stamps each write with its own clock.
        let mut entries = written.metadata.managed_fields.into_iter().flatten();
        if let Some(stamp) =
            entries.find(|entry| entry.manager.as_deref() == Some(NAME)).and_then(|entry| entry.time)
        {
            state.clock.compare(Timestamp::now(), stamp.0);
        }
        Ok(true)
    }
}
