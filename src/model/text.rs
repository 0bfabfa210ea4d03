//! Support for values that are written as one string.

/// Text that does not spell the value that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    const QUOTED_CHARS: usize = 80;

    pub(super) fn new(text: &str, expected: &'static str) -> Self {
        let text = text.chars().take(Self::QUOTED_CHARS).collect();
        Self { text, expected }
    }
}

/// Describes a type as a string in the CRDs, so that the API server refuses what `FromStr` would.
macro_rules! string_schema {
    ($type:ty, $pattern:expr, $max_length:expr) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "pattern": $pattern, "maxLength": $max_length})
            }
        }
    };
}
pub(super) use string_schema;

/// The same for what people type in many ways. The API server's refusal gives an example, not the pattern.
macro_rules! spelled_schema {
    ($type:ty, $pattern:expr, $expected:expr, $max_length:expr) => {
        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let rule = serde_json::json!({
                    "rule": format!("self.matches('{}')", $pattern),
                    "message": format!("must be {}", $expected),
                });
                schemars::json_schema!({"type": "string", "maxLength": $max_length, "x-kubernetes-validations": [rule]})
            }
        }
    };
}
pub(super) use spelled_schema;
