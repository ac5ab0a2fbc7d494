//! Each saver's state for one conversation, by the saver's name.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use super::{Saver, named};

/// What a conversation remembers of one saver.
pub trait SaverState:
    Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// Whether the saver has changed what the provider sees, and so must go on.
    fn has_edited(&self) -> bool {
        false
    }

    /// The hashed signatures of the thinking blocks that it leaves out, sorted.
    fn dropped_thinking(&self) -> &[u64] {
        &[]
    }

    /// Roughly the bytes that it takes up in memory, if that can grow.
    fn weight(&self) -> usize {
        0
    }
}

/// For a saver that remembers nothing.
impl SaverState for () {}

/// A [`SaverState`] without its type.
pub(super) trait AnyState: Any + Debug + Send + Sync {
    fn is_default(&self) -> bool;
    fn to_json(&self) -> serde_json::Result<Box<RawValue>>;
    fn has_edited(&self) -> bool;
    fn dropped_thinking(&self) -> &[u64];
    fn weight(&self) -> usize;
}

impl<S: SaverState> AnyState for S {
    fn is_default(&self) -> bool {
        *self == S::default()
    }

    fn to_json(&self) -> serde_json::Result<Box<RawValue>> {
        to_raw_value(self)
    }

    fn has_edited(&self) -> bool {
        SaverState::has_edited(self)
    }

    fn dropped_thinking(&self) -> &[u64] {
        SaverState::dropped_thinking(self)
    }

    fn weight(&self) -> usize {
        SaverState::weight(self)
    }
}

/// Clones share the states.
#[derive(Clone, Debug, Default)]
pub struct States(BTreeMap<&'static str, Arc<dyn AnyState>>);

impl States {
    pub fn set<S: Saver>(&mut self, state: S::State) {
        self.0.insert(S::NAME, Arc::new(state));
    }

    pub(crate) fn get<S: Saver>(&self) -> Option<&S::State> {
        let state: &dyn Any = self.0.get(S::NAME)?.as_ref();
        state.downcast_ref()
    }

    pub(crate) fn cloned<S: Saver>(&self) -> S::State {
        self.get::<S>().cloned().unwrap_or_default()
    }

    pub(crate) fn remove<S: Saver>(&mut self) {
        self.0.remove(S::NAME);
    }

    pub(crate) fn update(&mut self, newer: Self) {
        self.0.extend(newer.0);
    }

    pub(crate) fn has_edited(&self, saver: &str) -> bool {
        self.0.get(saver).is_some_and(|state| state.has_edited())
    }

    pub(crate) fn dropped_thinking(&self) -> &[u64] {
        self.0
            .values()
            .map(|state| state.dropped_thinking())
            .find(|dropped| !dropped.is_empty())
            .unwrap_or_default()
    }

    pub(crate) fn weight(&self) -> usize {
        self.0.values().map(|state| state.weight()).sum()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.0.values().all(|state| state.is_default())
    }
}

impl Serialize for States {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut stored = BTreeMap::new();
        for (name, state) in self.0.iter().filter(|(_, state)| !state.is_default()) {
            stored.insert(name, state.to_json().map_err(serde::ser::Error::custom)?);
        }
        stored.serialize(serializer)
    }
}

/// A state that cannot be read, such as that of a later release's saver, is passed over.
impl<'de> Deserialize<'de> for States {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = BTreeMap::<String, Box<RawValue>>::deserialize(deserializer)?;
        let known = stored.iter().filter_map(|(name, json)| {
            let saver = named(name)?;
            Some((saver.name, (saver.read_state)(json)?))
        });
        Ok(Self(known.collect()))
    }
}
