//! A value that changes in steps over time.

use std::{collections::BTreeMap, ops::Bound};

use jiff::Timestamp;

use crate::model::Window;

/// Each value holds from its key to the next.
pub struct Timeline<T>(BTreeMap<Timestamp, T>);

impl<T: Clone> Timeline<T> {
    pub fn new(always: T) -> Self {
        Self([(Timestamp::MIN, always)].into())
    }

    pub fn edit(&mut self, window: Window, change: impl FnMut(&mut T)) {
        if window.is_empty() {
            return;
        }
        for edge in [window.start, window.end] {
            if let Some((&since, value)) = self.0.range(..=edge).next_back()
                && since != edge
            {
                self.0.insert(edge, value.clone());
            }
        }
        self.0.range_mut(window.start..window.end).map(|(_, value)| value).for_each(change);
    }

    /// The values within `window`, last first, each with the time at which it ends there.
    pub fn backwards(&self, window: Window) -> impl Iterator<Item = (Timestamp, &T)> {
        let mut until = window.end;
        self.0.range(..window.end).rev().map_while(move |(&since, value)| {
            (until > window.start).then(|| (std::mem::replace(&mut until, since), value))
        })
    }

    pub fn next_change(&self, after: Timestamp) -> Option<Timestamp> {
        self.0.range((Bound::Excluded(after), Bound::Unbounded)).next().map(|(&since, _)| since)
    }
}

impl<T: Clone + Default> Default for Timeline<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}
