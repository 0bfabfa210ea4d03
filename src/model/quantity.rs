//! Counters and sizes.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ParseError;

/// Counts a node's resets. Commands, tokens and reports of an older epoch are refused.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Epoch(#[schemars(with = "i64", range(min = 0))] pub u64);

impl Epoch {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A node's place in its Session, from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Rank(#[schemars(with = "i32", range(min = 0))] pub u32);

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A number of bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Size(#[schemars(with = "i64", range(min = 0))] pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// A size as Kubernetes spells it, such as `500Gi`, or a plain number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "IntOrString", into = "Size")]
pub struct Quantity(pub Size);

impl TryFrom<IntOrString> for Quantity {
    type Error = ParseError;

    fn try_from(value: IntOrString) -> Result<Self, ParseError> {
        match value {
            IntOrString::Int(bytes) => Ok(Self(Size(bytes))),
            IntOrString::String(text) => match text.trim().parse::<bytesize::ByteSize>() {
                Ok(size) => Ok(Self(Size(size.0))),
                Err(_) => Err(ParseError::new(&text, "a size, such as 500Gi")),
            },
        }
    }
}

impl From<Quantity> for Size {
    fn from(quantity: Quantity) -> Self {
        quantity.0
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum IntOrString {
    Int(u64),
    String(String),
}

impl JsonSchema for Quantity {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "x-kubernetes-int-or-string": true,
            "minimum": 0,
            "pattern": "^ *[0-9]{1,18}([.][0-9]+)? *([KkMGTP]i?B?|B)? *$",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_read_as_kubernetes_spells_them() {
        for (json, bytes) in
            [("\"4Mi\"", 4 << 20), ("\"1.5 GiB\"", 3 << 29), ("\"2k\"", 2000), ("5000000000", 5_000_000_000)]
        {
            assert_eq!(serde_json::from_str::<Quantity>(json).unwrap(), Quantity(Size(bytes)), "{json}");
        }
    }
}
