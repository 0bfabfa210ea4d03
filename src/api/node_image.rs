//! A disk image whose content never changes.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use kube::ResourceExt;
use schemars::JsonSchema;
use url::Url;

use super::{Standing, standing::reported};
use crate::model::{Checksum, Digest, ImageRef, Size};

/// Where the image comes from, and who may use it.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "NodeImage", namespaced, shortname = "img")]
#[kube(status = "NodeImageStatus", doc = "A disk image whose content never changes.")]
#[kube(validation = Rule::new(
    "!has(oldSelf.status) || !has(oldSelf.status.stored) || self.spec.source == oldSelf.spec.source"
).message("the source of an imported image cannot change: make a new NodeImage"))]
#[kube(printcolumn(name = "Size", type_ = "integer", json_path = ".status.stored.size"))]
#[serde(rename_all = "camelCase")]
pub struct NodeImageSpec {
    /// Where the raw disk image comes from.
    pub source: ImageSource,
    /// How to tell that a node is up. Without it, a node is up once it is started from its disk.
    pub readiness_probe: Option<ReadinessProbe>,
    /// The other projects that may use the image; "*" is everyone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(max = 63)))]
    pub shared_with: Vec<String>,
}

#[skip_serializing_none]
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("has(self.url) != has(self.upload)").message("give either url or upload"))]
#[x_kube(validation = Rule::new("!has(self.url) || has(self.checksum)").message("a url needs a checksum"))]
pub struct ImageSource {
    /// An http or https address to download from.
    #[schemars(with = "Option<String>", length(max = 8192), regex(pattern = "^(?i)https?://"))]
    pub url: Option<Url>,
    /// The file's checksum: sha256:HEX or sha512:HEX.
    pub checksum: Option<Checksum>,
    /// Wait for `multios image upload`.
    pub upload: Option<Upload>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessProbe {
    /// A node is up once it accepts a connection on this port.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub tcp_port: u16,
}

impl NodeImage {
    pub fn stored(&self) -> Option<StoredImage> {
        self.status.as_ref()?.stored
    }

    /// NAMESPACE/NAME, as the store knows it.
    pub fn full_name(&self) -> Option<ImageRef> {
        Some(ImageRef {
            namespace: Some(self.namespace()?.parse().ok()?),
            name: self.name_any().parse().ok()?,
        })
    }

    pub fn is_usable_by(&self, project: &str) -> bool {
        self.namespace().as_deref() == Some(project)
            || self.spec.shared_with.iter().any(|other| other == "*" || other == project)
    }
}

/// How the import went.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeImageStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// Set once the image is verified and durable in the store.
    pub stored: Option<StoredImage>,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredImage {
    /// The hash of the image's manifest.
    pub digest: Digest,
    /// The size of the disk image in bytes.
    pub size: Size,
    /// The sector size that its partition table was made for, if it tells.
    pub sector_size: Option<Size>,
}

reported!(NodeImage, NodeImageStatus);
