//! The record of one node. Creating it is adoption; a claim is a compare-and-swap on it.

use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use std::net::Ipv4Addr;

use jiff::Timestamp;
use schemars::JsonSchema;

use super::{ComputeNodeSpec, ReadinessProbe, Save, Standing, StoredImage, is_default, standing::reported};
use crate::model::{
    BmcAddress, BootMode, Digest, DiskInfo, Epoch, Fault, ImageRef, Inventory, MacAddress, Name, Period,
    Rank, Reason, Report,
};

/// What the node is for, and how far it has got. The operator writes this before it acts.
#[skip_serializing_none]
#[derive(CustomResource, KubeSchema, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[kube(group = "multios.dev", version = "v1alpha1", kind = "NodeAssignment", shortname = "na")]
#[kube(status = "NodeAssignmentStatus", doc = "The record of one node. `multios node adopt` creates it.")]
#[kube(printcolumn(name = "Step", type_ = "string", json_path = ".spec.step"))]
#[kube(printcolumn(name = "Epoch", type_ = "integer", json_path = ".spec.epoch"))]
#[kube(printcolumn(name = "Session", type_ = "string", json_path = ".spec.holder.session"))]
#[kube(printcolumn(name = "Fault", type_ = "string", json_path = ".spec.fault.reason"))]
#[x_kube(validation = Rule::new("self.epoch >= oldSelf.epoch").message("an epoch never goes back"))]
#[serde(rename_all = "camelCase")]
pub struct NodeAssignmentSpec {
    /// When an admin adopted the node.
    pub adopted_at: Timestamp,
    /// The machine that was adopted. If it changes, the node must be adopted again.
    pub hardware: Hardware,
    /// Its address on the boot network.
    pub address: Option<Ipv4Addr>,
    /// The Session that has claimed the node. Without one, the node is for the default image.
    pub holder: Option<Holder>,
    /// The image that the node runs or is getting.
    pub image: Option<Deployment>,
    /// Raised for each attempt at a changeover. Older tokens and reports are void.
    pub epoch: Epoch,
    /// Where the changeover stands. The boot file and the agent's job follow from it.
    pub step: Step,
    /// When the step began, unless a fault has held it up.
    pub since: Option<Timestamp>,
    /// When the step runs out of time.
    pub deadline: Option<Timestamp>,
    /// How many attempts at this changeover have failed.
    #[serde(default)]
    #[schemars(with = "i32", range(min = 0, max = 255))]
    pub failures: u8,
    /// What is on the disk: Unknown (as adopted), Used (an earlier system), Dirty (half written), Written.
    pub disk: DiskState,
    /// Whether the image is written, and has not been started yet.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pristine: bool,
    /// The save that must be durable before the disk is overwritten.
    pub owed: Option<Save>,
    /// The holder's latest snapshot.
    pub snapshot: Option<Save>,
    /// What holds the node up.
    pub fault: Option<Fault>,
    /// How long the steps of a changeover have taken on this node.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pace: Pace,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pace {
    /// From power-on to the agent's check-in.
    pub agent_boot: Option<Period>,
    /// Reading and storing the disk.
    pub save: Option<Period>,
    /// Writing an image.
    pub write: Option<Period>,
    /// From power-on to being up.
    pub disk_boot: Option<Period>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hardware {
    /// The MAC address at adoption.
    #[serde(rename = "bootMACAddress")]
    pub boot_mac_address: MacAddress,
    /// The BMC's address at adoption.
    pub bmc_address: BmcAddress,
    /// The SMBIOS system UUID, from the first check-in.
    pub system_uuid: Option<String>,
    /// The disk that images are written to, from the last check-in.
    pub disk: Option<DiskInfo>,
    /// The further disks that the job erases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scratch_disks: Vec<DiskInfo>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    /// The Session's id.
    pub id: Digest,
    /// The Session's namespace.
    pub project: Name,
    /// The Session's name.
    pub session: Name,
    /// The node's place in the Session.
    pub rank: Rank,
    /// How many nodes the Session has.
    #[schemars(with = "i32", range(min = 1))]
    pub ranks: u32,
    /// The NodeImage that the disk is saved as at the end. Without it, the disk is discarded.
    pub save_as: Option<Name>,
    /// What the saves of one repeating booking have in common.
    pub series: Option<Name>,
    /// When the Session starts.
    pub start: Timestamp,
    /// When the claim ends, even if the Session has gone missing.
    pub end: Timestamp,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deployment {
    /// The NodeImage, as NAMESPACE/NAME.
    pub name: ImageRef,
    #[serde(flatten)]
    pub stored: StoredImage,
    /// How to tell that the node is up.
    pub readiness_probe: Option<ReadinessProbe>,
    /// The firmware that it needs.
    pub boot_mode: Option<BootMode>,
}

// A changeover runs through these in order, from `Draining` to `Up`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Step {
    Adopted,
    Draining,
    ShuttingDown,
    PoweringOff,
    BootingAgent,
    Saving,
    Writing,
    Restarting,
    BootingDisk,
    Returning,
    Up,
    Quarantined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DiskState {
    Unknown,
    Used,
    Dirty,
    Written,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootTarget {
    Agent,
    Disk,
}

impl NodeAssignmentSpec {
    /// The record of a node whose disk may be erased.
    pub fn adopted(node: &ComputeNodeSpec, epoch: Epoch, now: Timestamp) -> Self {
        Self {
            adopted_at: now,
            hardware: Hardware {
                boot_mac_address: node.boot_mac_address,
                bmc_address: node.bmc.address.clone(),
                system_uuid: None,
                disk: None,
                scratch_disks: Vec::new(),
            },
            address: None,
            holder: None,
            image: None,
            epoch,
            step: Step::Adopted,
            since: None,
            deadline: None,
            failures: 0,
            disk: DiskState::Unknown,
            pristine: false,
            owed: None,
            snapshot: None,
            fault: None,
            pace: Pace::default(),
        }
    }

    /// The steps that boot the agent come after a confirmed power-off.
    pub fn boot_target(&self) -> BootTarget {
        match self.step {
            Step::BootingAgent | Step::Saving | Step::Writing => BootTarget::Agent,
            _ => BootTarget::Disk,
        }
    }

    /// Whether the node is on its way to getting its image.
    pub fn awaits_image(&self) -> bool {
        let is_changing = matches!(self.step, Step::ShuttingDown | Step::PoweringOff)
            || self.boot_target() == BootTarget::Agent;
        is_changing && self.disk != DiskState::Written
    }

    /// One read of the disk serves them all.
    pub fn due_saves(&self) -> impl Iterator<Item = &Save> {
        self.snapshot.iter().chain(&self.owed).filter(|save| save.is_due())
    }

    pub fn due_saves_mut(&mut self) -> impl Iterator<Item = &mut Save> {
        self.snapshot.iter_mut().chain(&mut self.owed).filter(|save| save.is_due())
    }

    /// Whether the image has been started from the disk, which may then hold work.
    pub fn has_booted(&self) -> bool {
        self.disk == DiskState::Written && !self.pristine
    }

    pub fn is_held_by(&self, session: Digest) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.id == session)
    }

    /// Whether the disk has work of this Session's that is still to be saved at its end.
    pub fn will_save(&self, session: Digest) -> bool {
        let is_held =
            self.holder.as_ref().is_some_and(|holder| holder.id == session && holder.save_as.is_some());
        is_held && self.has_booted()
            || self.owed.as_ref().is_some_and(|owed| owed.is_due() && owed.session == Some(session))
    }

    pub fn holds_work_to_save(&self) -> bool {
        self.due_saves().next().is_some()
            || self.holder.as_ref().is_some_and(|holder| self.will_save(holder.id))
    }

    /// Whether the machine itself is out of reach.
    pub fn is_dead(&self) -> bool {
        self.step == Step::Quarantined || self.fault.as_ref().is_some_and(|fault| fault.reason.is_about_bmc())
    }

    /// Whether its fault stays until a person acts, as opposed to one that the next attempt may pass.
    pub fn is_stuck(&self) -> bool {
        let lasts = |fault: &Fault| {
            fault.reason.is_about_store() || matches!(fault.reason, Reason::ProbeFailed | Reason::HookFailed)
        };
        self.is_dead() || self.fault.as_ref().is_some_and(lasts)
    }

    /// The PropagationTree that brings the image. Two holders never share one.
    pub fn tree_name(&self) -> Option<String> {
        let image = self.image.as_ref()?.stored.digest.short();
        let holder = self.holder.as_ref().map_or("default".to_owned(), |holder| holder.id.short());
        Some(format!("{holder}-{image}"))
    }
}

/// What the agent said. The image server writes this.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeAssignmentStatus {
    #[serde(flatten)]
    pub standing: Standing,
    /// The epoch that the rest belongs to.
    pub epoch: Option<Epoch>,
    /// The fingerprint of the key that checked in. A second key voids the epoch.
    pub agent_key: Option<Digest>,
    /// What the agent found.
    pub inventory: Option<Inventory>,
    /// The digest of the disk, once that is verified and durable in the store.
    pub saved: Option<Digest>,
    /// Why the store holds the job up. The image server goes on trying.
    pub store_fault: Option<Fault>,
    /// How its job ended.
    pub report: Option<Report>,
}

impl NodeAssignment {
    /// What the agent of the current epoch said, if it has checked in.
    pub fn agent(&self) -> Option<&NodeAssignmentStatus> {
        self.status.as_ref().filter(|status| status.epoch == Some(self.spec.epoch))
    }
}

reported!(NodeAssignment, NodeAssignmentStatus);
