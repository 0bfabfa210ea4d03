//! The admin's commands around bookings.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{ANNOUNCED_ANNOTATION, Session};
use crate::model::{Name, NodeSet, Period};

/// Each may run more than once for one event.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hooks {
    /// Runs when a Session is granted, and again when its nodes or window change.
    pub on_grant: Option<Hook>,
    /// Runs when a Session is deleted before its end.
    pub on_cancel: Option<Hook>,
    /// Runs for each node before it leaves the default image.
    pub before_leave: Option<Hook>,
    /// Runs for each node once it is up on the default image again.
    pub after_return: Option<Hook>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// The program and its arguments. It runs beside the operator, with no shell, and reads MULTIOS_* variables.
    #[schemars(length(min = 1, max = 64))]
    pub command: Vec<String>,
    /// After this long it is killed, and has failed.
    #[serde(default = "Hook::default_timeout")]
    pub timeout: Period,
    /// Wait holds up what the hook guards, and tries again every 10 s. Ignore goes on.
    #[serde(default)]
    pub on_failure: OnFailure,
}

impl Hook {
    fn default_timeout() -> Period {
        Period::from_secs(300)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnFailure {
    #[default]
    Wait,
    Ignore,
}

/// What one cluster's `onGrant` hook was told of a Session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    pub nodes: NodeSet,
    pub leave: Timestamp,
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Session {
    /// By cluster.
    pub fn announced(&self) -> BTreeMap<Name, Announcement> {
        let text = self.annotations().get(ANNOUNCED_ANNOTATION);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}
