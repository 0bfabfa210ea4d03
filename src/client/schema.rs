//! The checks that the API server makes against a CustomResourceDefinition.

use anyhow::ensure;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

/// The fields of `metadata`, which the definitions leave to the API server.
const METADATA: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub struct Schema {
    pub api_version: String,
    pub is_namespaced: bool,
    shape: Option<jsonschema::Validator>,
    rules: kube_cel::CompiledSchema,
}

impl Schema {
    pub fn of(crd: &CustomResourceDefinition) -> Self {
        let version = &crd.spec.versions[0];
        let open = json!(version.schema)["openAPIV3Schema"].take();
        let mut closed = open.clone();
        let metadata: serde_json::Map<_, _> =
            METADATA.iter().map(|&field| (field.to_owned(), json!({}))).collect();
        for (field, schema) in
            [("apiVersion", json!({})), ("kind", json!({})), ("metadata", json!({"properties": metadata}))]
        {
            closed["properties"][field] = schema;
        }
        close(&mut closed);
        Self {
            api_version: format!("{}/{}", crd.spec.group, version.name),
            is_namespaced: crd.spec.scope == "Namespaced",
            shape: jsonschema::draft4::options().should_ignore_unknown_formats(true).build(&closed).ok(),
            rules: kube_cel::compile_schema(&open),
        }
    }

    /// Drops what the API server drops, and names all that it refuses.
    pub fn admit(&self, object: &mut Value) -> anyhow::Result<()> {
        drop_nulls(object);
        object.as_object_mut().map(|fields| fields.remove("status"));
        let shape = self.shape.as_ref().ok_or_else(|| anyhow::anyhow!("its definition does not compile"))?;
        let at = |path: &str, what: String| if path.is_empty() { what } else { format!("{path}: {what}") };
        let misshapen = shape.iter_errors(object).map(|error| {
            at(
                error.instance_path().to_string().replace('/', ".").trim_start_matches('.'),
                error.masked_with("the value").to_string(),
            )
        });
        let mut faults: Vec<_> = misshapen.collect();
        if faults.is_empty() {
            let broken = kube_cel::Validator::new().validate_compiled(&self.rules, object, None).err();
            faults.extend(broken.into_iter().flatten().map(|error| at(&error.field_path, error.message)));
        }
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        Ok(())
    }
}

/// Makes unknown fields an error, as `kubectl apply` does.
fn close(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if schema.get("type").is_some_and(|kind| kind == "object") || schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(json!(false));
    }
    for (keyword, inner) in schema {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(close),
            ("items" | "additionalProperties", inner) => close(inner),
            _ => {}
        }
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_definition_is_valid_json_schema() {
        for crd in crate::api::definitions() {
            assert!(Schema::of(&crd).shape.is_some(), "{}", crd.spec.names.kind);
        }
    }
}
