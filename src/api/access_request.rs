//! The way in for bytes that Kubernetes should not carry.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use jiff::Timestamp;
use schemars::JsonSchema;
use url::Url;

use super::{Standing, standing::reported};
use crate::model::{Checksum, ImageRef};

/// What the bearer of a secret may do.
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "AccessRequest", namespaced)]
#[kube(
    status = "AccessRequestStatus",
    doc = "Short-lived leave to move bytes that Kubernetes should not carry."
)]
#[kube(printcolumn(name = "Verb", type_ = "string", json_path = ".spec.verb"))]
#[kube(printcolumn(name = "Target", type_ = "string", json_path = ".spec.target"))]
#[kube(printcolumn(name = "Expires", type_ = "string", json_path = ".status.expiresAt"))]
#[x_kube(validation = Rule::new("self == oldSelf").message("an AccessRequest cannot be edited"))]
#[serde(rename_all = "camelCase")]
pub struct AccessRequestSpec {
    /// What to do.
    pub verb: Verb,
    /// The NodeImage to do it with: NAME, or NAMESPACE/NAME to download a shared one.
    pub target: ImageRef,
    /// The hash of the bearer token that will be shown: sha256:HEX.
    pub secret_hash: Checksum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Verb {
    Upload,
    Download,
    Verify,
}

/// Where to go.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccessRequestStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// Where to send the request.
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
    /// The certificate that the server chains to, as PEM.
    pub ca: Option<String>,
    /// A transfer must start before this time.
    pub expires_at: Option<Timestamp>,
}

reported!(AccessRequest, AccessRequestStatus);
