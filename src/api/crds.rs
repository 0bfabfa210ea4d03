//! The CustomResourceDefinitions, made from the Rust types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition, CustomResourceDefinition, JSON,
};
use kube::CustomResourceExt;
use serde_json::json;

use super::{
    AccessRequest, ComputeCluster, ComputeNode, NodeAssignment, NodeImage, ProjectQuota, PropagationTree,
    Reservation, Session, UsageRecord,
};

pub fn definitions() -> Vec<CustomResourceDefinition> {
    let derived = [
        AccessRequest::crd(),
        ComputeCluster::crd(),
        ComputeNode::crd(),
        NodeAssignment::crd(),
        NodeImage::crd(),
        ProjectQuota::crd(),
        PropagationTree::crd(),
        Reservation::crd(),
        Session::crd(),
    ];
    // A plain record has no status, and would crowd `kubectl get multios`.
    derived.into_iter().map(with_common_parts).chain([UsageRecord::crd()]).collect()
}

fn with_common_parts(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    crd.spec.names.categories = Some(vec!["multios".to_owned()]);
    for version in &mut crd.spec.versions {
        version.additional_printer_columns.get_or_insert_default().extend([
            column("Ready", "string", ".status.conditions[?(@.type==\"Ready\")].status", 0),
            column("Reason", "string", ".status.conditions[?(@.type==\"Ready\")].reason", 0),
            column("Age", "date", ".metadata.creationTimestamp", 0),
            column("Message", "string", ".status.conditions[?(@.type==\"Ready\")].message", 1),
        ]);
        // Without this, GitOps tools take an object that no controller has seen as healthy.
        let schema = version.schema.as_mut().and_then(|schema| schema.open_api_v3_schema.as_mut());
        if let Some(status) = schema.and_then(|schema| schema.properties.as_mut()?.get_mut("status")) {
            status.default = Some(JSON(json!({"observedGeneration": -1})));
        }
    }
    crd
}

fn column(name: &str, kind: &str, path: &str, priority: i32) -> CustomResourceColumnDefinition {
    CustomResourceColumnDefinition {
        name: name.to_owned(),
        type_: kind.to_owned(),
        json_path: path.to_owned(),
        priority: (priority > 0).then_some(priority),
        ..Default::default()
    }
}
