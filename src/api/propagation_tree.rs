//! One transfer of an image to a set of nodes.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use schemars::JsonSchema;

use super::{Standing, standing::reported};
use crate::model::{Digest, Fault, NodeSet, Size};

/// What goes where.
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "PropagationTree", namespaced, shortname = "tree")]
#[kube(status = "PropagationTreeStatus", doc = "One transfer of an image to a set of nodes.")]
#[kube(printcolumn(name = "Members", type_ = "string", json_path = ".spec.members"))]
#[kube(printcolumn(name = "Percent", type_ = "integer", json_path = ".status.percentWritten"))]
#[x_kube(validation = Rule::new("self.image == oldSelf.image").message("the image cannot change"))]
#[serde(rename_all = "camelCase")]
pub struct PropagationTreeSpec {
    /// The digest of the image.
    pub image: Digest,
    /// The nodes that are to get it.
    pub members: NodeSet,
}

/// How the transfer is going.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PropagationTreeStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The chains that run now, each from the server outwards. Long ones are cut short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<String>,
    /// The bytes that have left the server.
    pub sent: Option<Size>,
    /// How much of the image is on the members' disks.
    #[schemars(with = "Option<i32>")]
    pub percent_written: Option<u8>,
    /// The members that dropped out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<Exclusion>,
}

/// A member that dropped out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exclusion {
    /// The node.
    pub node: String,
    #[serde(flatten)]
    pub fault: Fault,
}

reported!(PropagationTree, PropagationTreeStatus);
