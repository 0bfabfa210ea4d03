//! Names of nodes, projects and images.

use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::text::{ParseError, string_schema};

/// A Kubernetes object name. It is safe as it stands in a path, a boot script or a host name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Name(String);

/// The name of a ComputeNode and of its NodeAssignment.
pub type NodeName = Name;

impl Name {
    const MAX_LENGTH: usize = 253;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let is_label = |label: &str| {
            let inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            !label.is_empty() && label.chars().all(inner) && label.trim_matches('-') == label
        };
        if text.len() <= Self::MAX_LENGTH && text.split('.').all(is_label) {
            Ok(Self(text.to_owned()))
        } else {
            let expected = "a name (up to 253 lower-case letters, digits, and inner '-' or '.')";
            Err(ParseError::new(text, expected))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

const NAME_PATTERN: &str = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
string_schema!(Name, format!("^{NAME_PATTERN}$"), Name::MAX_LENGTH);

/// `NAME`, or `NAMESPACE/NAME` for another project's image.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct ImageRef {
    pub namespace: Option<Name>,
    pub name: Name,
}

impl FromStr for ImageRef {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (namespace, name) = match text.split_once('/') {
            Some((namespace, name)) => (Some(namespace.parse()?), name),
            None => (None, text),
        };
        Ok(Self { namespace, name: name.parse()? })
    }
}

impl fmt::Display for ImageRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

string_schema!(ImageRef, format!("^({NAME_PATTERN}/)?{NAME_PATTERN}$"), Name::MAX_LENGTH);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_escape_a_path_or_a_script() {
        for bad in ["", "..", "a/b", "a b", "a\nboot", "${x}", "-a", "a-", "a..b", "Node1"] {
            assert!(bad.parse::<Name>().is_err(), "{bad:?}");
        }
        assert_eq!("r1.node-7".parse::<Name>().unwrap().as_str(), "r1.node-7");
    }

    #[test]
    fn an_image_reference_may_name_a_project() {
        let shared: ImageRef = "public/debian-12".parse().unwrap();
        assert_eq!(shared.namespace.unwrap().as_str(), "public");
        assert_eq!("own".parse::<ImageRef>().unwrap().namespace, None);
        assert!("a/b/c".parse::<ImageRef>().is_err());
    }
}
