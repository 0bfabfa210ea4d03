//! Limits on one project.

use jiff::Timestamp;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Standing, standing::reported};
use crate::model::{Period, Quantity, Size};

/// What is left out is not limited. With several quotas in a namespace, all hold.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "ProjectQuota", namespaced, shortname = "pq")]
#[kube(
    status = "ProjectQuotaStatus",
    doc = "Limits on what the project of this namespace may book and store."
)]
#[kube(printcolumn(name = "Node-hours", type_ = "integer", json_path = ".spec.nodeHours"))]
#[kube(printcolumn(name = "Charged", type_ = "number", json_path = ".status.nodeHours"))]
#[kube(printcolumn(name = "Stored", type_ = "integer", json_path = ".status.storedBytes"))]
#[serde(rename_all = "camelCase")]
pub struct ProjectQuotaSpec {
    /// How many node-hours the project may use and book in each period.
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub node_hours: Option<u32>,
    /// The calendar period of nodeHours, in UTC. Weeks start on Monday.
    #[serde(default)]
    pub period: QuotaPeriod,
    /// How many nodes the project may hold at one time.
    #[schemars(with = "Option<i32>", range(min = 0))]
    pub nodes_at_once: Option<u32>,
    /// How long one booking may last.
    pub longest_booking: Option<Period>,
    /// How much its images and saves may take in the store, such as 500Gi. Above it, it gets no further nodes.
    pub stored_bytes: Option<Quantity>,
    /// A Reservation's priority counts up to this.
    #[serde(default)]
    pub max_priority: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum QuotaPeriod {
    Day,
    Week,
    #[default]
    Month,
    Year,
}

/// What the project uses.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ProjectQuotaStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The node-hours that are used or booked in this period.
    pub node_hours: f64,
    /// When this period ends.
    pub period_end: Option<Timestamp>,
    /// The nodes that it holds now.
    #[schemars(with = "i32")]
    pub nodes: u32,
    /// What its images and saves take in the store.
    pub stored_bytes: Size,
}

reported!(ProjectQuota, ProjectQuotaStatus);
