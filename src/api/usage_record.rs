//! What one Session was charged. It outlives the Session, the Reservation and the namespace.

use jiff::Timestamp;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::model::Window;

/// Who used how much.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "UsageRecord")]
#[kube(doc = "The charge for one ended Session. Deleting it refunds the project.")]
#[kube(printcolumn(name = "Project", type_ = "string", json_path = ".spec.project"))]
#[kube(printcolumn(name = "Session", type_ = "string", json_path = ".spec.session"))]
#[kube(printcolumn(name = "End", type_ = "string", json_path = ".spec.charges[0].end"))]
pub struct UsageRecordSpec {
    /// The Session's namespace.
    #[schemars(regex(pattern = "^[a-z0-9][-a-z0-9]*$"))]
    pub project: String,
    /// The Session's name.
    pub session: String,
    /// The Reservation's name.
    pub reservation: Option<String>,
    /// The times for which nodes were held, without the wait for them to come up.
    pub charges: Vec<Charge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    /// How many nodes.
    #[schemars(with = "i32", range(min = 0))]
    pub nodes: u32,
    /// From when.
    pub start: Timestamp,
    /// Until when.
    pub end: Timestamp,
}

impl Charge {
    pub fn window(self) -> Window {
        Window { start: self.start, end: self.end }
    }

    pub fn node_seconds_within(self, window: Window) -> u64 {
        u64::from(self.nodes) * self.window().within(window).length().seconds()
    }
}
