//! Sets of nodes, written as ranges such as `node[1-16,20]`.

use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{
    NodeName,
    text::{ParseError, string_schema},
};

/// Node names in natural order (`node2` before `node10`), each once.
#[derive(Clone, Debug, Default, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct NodeSet(Vec<NodeName>);

impl NodeSet {
    pub const MAX_NODES: usize = 50_000;

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &NodeName> {
        self.0.iter()
    }

    pub fn contains(&self, name: &NodeName) -> bool {
        self.0.binary_search_by_key(&natural_order(name), natural_order).is_ok()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<NodeName> for NodeSet {
    fn from_iter<I: IntoIterator<Item = NodeName>>(names: I) -> Self {
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_by_cached_key(natural_order);
        names.dedup();
        Self(names)
    }
}

/// Pads each number, so that numbers compare by value.
fn natural_order(name: &NodeName) -> (Vec<u8>, NodeName) {
    const WIDTH: usize = 20;
    let mut key = Vec::new();
    for run in name.as_str().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + WIDTH.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    (key, name.clone())
}

/// How many names `pattern` spells at most. The parser expands ranges, so this is checked first.
fn upper_bound(pattern: &str) -> Option<usize> {
    let range_length = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        last.parse::<usize>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    let (mut total, mut term) = (0usize, 1usize);
    for piece in pattern.split(']') {
        let (outside, ranges) = piece.split_once('[').unwrap_or((piece, "0"));
        for _ in outside.matches(',') {
            total = total.checked_add(std::mem::replace(&mut term, 1))?;
        }
        let mut lengths = ranges.split(',').map(range_length);
        term = term.checked_mul(lengths.try_fold(0usize, |sum, n| sum.checked_add(n?))?)?;
    }
    total.checked_add(term)
}

impl FromStr for NodeSet {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bad = || ParseError::new(text, "a set of up to 50000 nodes, such as node[1-16,20]");
        let pattern = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
        if pattern.is_empty() {
            return Ok(Self::default());
        }
        let plain = |c: char| c.is_ascii_alphanumeric() || "[],.-".contains(c);
        if !pattern.chars().all(plain) || upper_bound(&pattern).is_none_or(|n| n > Self::MAX_NODES) {
            return Err(bad());
        }
        if !pattern.contains('[') {
            return pattern.split(',').map(str::parse).collect();
        }
        let set: nodeset::NodeSet = pattern.parse().map_err(|_| bad())?;
        set.iter().map(|name| name.parse()).collect()
    }
}

impl fmt::Display for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let listed = self.0.iter().map(NodeName::as_str).collect::<Vec<_>>().join(",");
        // Names with numbers past 32 bits cannot be folded.
        match listed.parse::<nodeset::NodeSet>() {
            Ok(folded) => f.pad(&folded.to_string()),
            Err(_) => f.pad(&listed),
        }
    }
}

string_schema!(NodeSet, r"^[-a-z0-9.,\[\] ]*$", 262_144);

#[cfg(test)]
mod tests {
    use super::*;

    fn names(pattern: &str) -> Vec<String> {
        pattern.parse::<NodeSet>().unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn ranges_expand_in_natural_order() {
        assert_eq!(names("node10, node[2-3],node2"), ["node2", "node3", "node10"]);
        assert_eq!(names("r[1-2]n[01-02]"), ["r1n01", "r1n02", "r2n01", "r2n02"]);
    }

    #[test]
    fn names_fold_and_read_back() {
        for (listed, folded) in [("n3,n1,n2,n7", "n[1-3,7]"), ("n99999999999", "n99999999999"), ("", "")] {
            let set: NodeSet = listed.parse().unwrap();
            assert_eq!(set.to_string(), folded);
            assert_eq!(folded.parse(), Ok(set));
        }
    }

    #[test]
    fn huge_and_broken_patterns_are_refused_without_expanding() {
        for bad in ["n[1-4000000000]", "a[1-999]b[1-999]", "n[4-1]", "n[1-", "n[]", "@group", "n]"] {
            assert!(bad.parse::<NodeSet>().is_err(), "{bad}");
        }
    }
}
