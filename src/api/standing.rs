//! The part of status that every kind has: kstatus conditions.

use std::fmt::Display;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::model::{Fault, Reason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Standing {
    /// The generation that this status describes; -1 until a controller has seen the object.
    pub observed_generation: i64,
    /// `Ready` is always there. `Reconciling` and `Stalled` are absent unless true.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl Default for Standing {
    fn default() -> Self {
        Self { observed_generation: -1, conditions: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// Waits for something that comes by itself.
    Reconciling,
    /// Waits for a person.
    Stalled,
}

/// What a controller has to say about an object, before it is put as conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub health: Health,
    pub reason: Reason,
    pub message: String,
    /// The `Running` condition, for the kinds that have one.
    pub running: Option<bool>,
}

impl Verdict {
    /// Messages quote outside text, and objects must stay small.
    const MESSAGE_CHARS: usize = 1000;

    fn new(health: Health, reason: Reason, message: impl Display) -> Self {
        let message = message.to_string().chars().take(Self::MESSAGE_CHARS).collect();
        Self { health, reason, message, running: None }
    }

    pub fn ready(reason: Reason, message: impl Display) -> Self {
        Self::new(Health::Ready, reason, message)
    }

    pub fn reconciling(reason: Reason, message: impl Display) -> Self {
        Self::new(Health::Reconciling, reason, message)
    }

    pub fn stalled(reason: Reason, message: impl Display) -> Self {
        Self::new(Health::Stalled, reason, message)
    }

    pub fn with_running(self, running: bool) -> Self {
        Self { running: Some(running), ..self }
    }
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        match fault.reason {
            Reason::ImageNotReady
            | Reason::AwaitingHook
            | Reason::AwaitingSave
            | Reason::AwaitingScheduler => Self::reconciling(fault.reason, fault.message),
            _ => Self::stalled(fault.reason, fault.message),
        }
    }
}

impl Standing {
    /// The standing that says `verdict`. A condition that does not flip keeps its time.
    pub fn updated(&self, verdict: &Verdict, generation: i64, now: Timestamp) -> Self {
        let condition = |(kind, holds): (&str, bool)| {
            let status = if holds { "True" } else { "False" };
            let unchanged = self.condition(kind).filter(|old| old.status == status);
            Condition {
                type_: kind.to_owned(),
                status: status.to_owned(),
                reason: verdict.reason.to_string(),
                message: verdict.message.clone(),
                observed_generation: Some(generation),
                last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            }
        };
        let kinds = [
            Some(("Ready", verdict.health == Health::Ready)),
            (verdict.health == Health::Reconciling).then_some(("Reconciling", true)),
            (verdict.health == Health::Stalled).then_some(("Stalled", true)),
            verdict.running.map(|running| ("Running", running)),
        ];
        Self {
            observed_generation: generation,
            conditions: kinds.into_iter().flatten().map(condition).collect(),
        }
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }
}

/// A kind whose status has a [`Standing`].
pub trait Reported {
    type Status: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync;

    fn status(&self) -> Option<&Self::Status>;
    fn standing_of(status: &Self::Status) -> &Standing;
    fn standing_mut(status: &mut Self::Status) -> &mut Standing;

    fn condition(&self, kind: &str) -> Option<&Condition> {
        Self::standing_of(self.status()?).condition(kind)
    }
}

macro_rules! reported {
    ($kind:ty, $status:ty) => {
        impl $crate::api::Reported for $kind {
            type Status = $status;

            fn status(&self) -> Option<&$status> {
                self.status.as_ref()
            }

            fn standing_of(status: &$status) -> &$crate::api::Standing {
                &status.standing
            }

            fn standing_mut(status: &mut $status) -> &mut $crate::api::Standing {
                &mut status.standing
            }
        }
    };
}
pub(super) use reported;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_condition_that_flips_gets_a_new_time() {
        let [early, late] = [1, 2].map(|second| Timestamp::from_second(second).unwrap());
        let preparing = Verdict::ready(Reason::Preparing, "").with_running(false);
        let first = Standing::default().updated(&preparing, 1, early);
        assert_eq!(first.updated(&preparing, 1, late), first);

        let second = first.updated(&Verdict::ready(Reason::Running, "").with_running(true), 1, late);
        assert_eq!(second.condition("Ready").unwrap().last_transition_time.0, early);
        assert_eq!(second.condition("Running").unwrap().last_transition_time.0, late);
    }

    #[test]
    fn stalled_is_absent_unless_true() {
        let now = Timestamp::UNIX_EPOCH;
        let stalled = Standing::default().updated(&Verdict::stalled(Reason::InvalidSpec, ""), 1, now);
        assert_eq!(stalled.condition("Stalled").unwrap().status, "True");
        assert_eq!(stalled.condition("Ready").unwrap().status, "False");
        assert_eq!(stalled.updated(&Verdict::ready(Reason::Granted, ""), 2, now).condition("Stalled"), None);
    }
}
