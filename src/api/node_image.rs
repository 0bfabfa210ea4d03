//! A disk image whose content never changes.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use kube::ResourceExt;
use schemars::JsonSchema;
use url::Url;

use std::fmt;

use super::{SNAPSHOT_FINISHED_ANNOTATION, SNAPSHOT_STARTED_ANNOTATION, Standing, standing::reported};
use crate::model::{BootMode, Checksum, Digest, ImageRef, Name, Rank, Size};
use jiff::Timestamp;

/// Where the image comes from, and who may use it.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "NodeImage", namespaced, shortname = "img")]
#[kube(status = "NodeImageStatus", doc = "A disk image whose content never changes.")]
#[kube(validation = Rule::new(
    "!has(oldSelf.spec.source.snapshot) && (!has(oldSelf.status) || !has(oldSelf.status.stored)) || self.spec.source == oldSelf.spec.source"
).message("the source of a snapshot or of an imported image cannot change: make a new NodeImage"))]
#[kube(printcolumn(name = "Size", type_ = "integer", json_path = ".status.stored.size"))]
#[kube(printcolumn(name = "Own size", type_ = "integer", json_path = ".status.ownSize"))]
#[kube(printcolumn(name = "Ranks", type_ = "integer", json_path = ".status.ranks.count"))]
#[serde(rename_all = "camelCase")]
pub struct NodeImageSpec {
    /// Where the raw disk image comes from.
    pub source: ImageSource,
    /// How to tell that a node is up. Without it, a node is up once it is started from its disk.
    pub readiness_probe: Option<ReadinessProbe>,
    /// The firmware that the image needs: UEFI or legacy. Without it, any node will do.
    pub boot_mode: Option<BootMode>,
    /// The other projects that may use the image; "*" is everyone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(max = 63)))]
    pub shared_with: Vec<String>,
}

#[skip_serializing_none]
#[derive(KubeSchema, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[x_kube(validation = Rule::new("[has(self.url), has(self.upload), has(self.snapshot), has(self.stored)].exists_one(given, given)")
    .message("give one of url, upload, snapshot and stored"))]
#[x_kube(validation = Rule::new("!has(self.url) || has(self.checksum)").message("a url needs a checksum"))]
pub struct ImageSource {
    /// An http or https address to download from.
    #[schemars(with = "Option<String>", length(max = 8192), regex(pattern = "^[hH][tT][tT][pP][sS]?://"))]
    pub url: Option<Url>,
    /// The file's checksum: sha256:HEX or sha512:HEX.
    pub checksum: Option<Checksum>,
    /// Wait for `multios image upload`.
    pub upload: Option<Upload>,
    /// Shut a running Session's nodes down, save their disks, and start them again.
    pub snapshot: Option<SnapshotSource>,
    /// What the store holds under this name: a save, or an image that was deleted within 7 days.
    pub stored: Option<StoredSource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SnapshotSource {
    /// A Session in this namespace.
    pub session: Name,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StoredSource {
    /// Which of the images that have had this name. The default is the latest.
    pub digest: Option<Digest>,
}

/// That a snapshot has started.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SnapshotMark {
    /// The Session's id.
    pub session: Digest,
    pub at: Timestamp,
}

impl SnapshotMark {
    /// The id of the save, for the NodeImage `name`.
    pub fn id(&self, name: &ImageRef) -> Digest {
        Digest::of(format!("{name}/{}/{}", self.session, self.at).as_bytes())
    }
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

    pub fn snapshot_mark(&self) -> Option<SnapshotMark> {
        self.spec.source.snapshot.as_ref()?;
        serde_json::from_str(self.annotations().get(SNAPSHOT_STARTED_ANNOTATION)?).ok()
    }

    /// Deleting the NodeImage gives the snapshot up.
    pub fn snapshot_under_way(&self) -> Option<SnapshotMark> {
        let is_over = self.annotations().contains_key(SNAPSHOT_FINISHED_ANNOTATION)
            || self.metadata.deletion_timestamp.is_some();
        self.snapshot_mark().filter(|_| !is_over)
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
    /// The bytes that the image takes in the store, beyond those of its parent.
    pub own_size: Option<Size>,
    /// The digest of the image that it was saved from.
    pub parent: Option<Digest>,
    /// For saved disks: how each rank fared.
    pub ranks: Option<SavedRanks>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SavedRanks {
    /// How many ranks have a disk of their own. Further ranks get the image that the first Session ran.
    #[schemars(with = "i32")]
    pub count: u32,
    /// The ranks that were not saved, and hold what they were given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Rank>,
    /// The ranks whose power was cut because they did not shut down in time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unclean: Vec<Rank>,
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

impl fmt::Display for SavedRanks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |ranks: &[Rank]| ranks.iter().map(Rank::to_string).collect::<Vec<_>>().join(", ");
        write!(f, "{} of {} disks saved", self.count.saturating_sub(self.stale.len() as u32), self.count)?;
        if !self.stale.is_empty() {
            write!(f, "; stale ranks: {}", list(&self.stale))?;
        }
        match self.unclean.as_slice() {
            [] => write!(f, "; every shutdown was clean"),
            unclean => write!(f, "; ranks whose power was cut: {}", list(unclean)),
        }
    }
}

reported!(NodeImage, NodeImageStatus);
