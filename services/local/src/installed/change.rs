//! What `install` does to one file, with all that it takes to undo that.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::InstallError;
use super::document::{Action, edit};
use crate::agent::Syntax;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) path: PathBuf,
    /// `None` if there was no such file.
    before: Option<String>,
    pub(super) after: String,
    /// With none, the whole file is Proxium's.
    edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Edit {
    place: Vec<String>,
    value: Value,
    is_appended: bool,
}

fn value_at<'a>(settings: &'a Value, place: &[String]) -> &'a Value {
    place.iter().fold(settings, |inner, name| &inner[name])
}

/// Whether something in a file is what Proxium put there. A command stays Proxium's with any options beside it.
fn is_same(present: &Value, written: &Value) -> bool {
    present == written || written.get("command").is_some_and(|own| present["command"] == *own)
}

/// The removal of the hook that Proxium added in a group of its own, to which the user may have added since.
fn hook_removal(groups: &Value, written: &Value) -> Option<Action<'static>> {
    groups.as_array()?.iter().enumerate().rev().find_map(|(group, present)| {
        let hooks = present["hooks"].as_array()?;
        let hook = hooks.iter().position(|hook| is_same(hook, &written["hooks"][0]))?;
        Some(Action::RemoveHook { group, hook: (hooks.len() > 1).then_some(hook) })
    })
}

impl Change {
    pub(super) fn new(path: PathBuf, before: Option<String>) -> Self {
        Self { path, after: before.clone().unwrap_or_default(), before, edits: Vec::new() }
    }

    pub(super) fn whole(path: PathBuf, before: Option<String>, after: String) -> Self {
        Self { path, before, after, edits: Vec::new() }
    }

    fn syntax(&self) -> Syntax {
        if self.path.extension().is_some_and(|end| end == "toml") {
            Syntax::Toml
        } else {
            Syntax::Jsonc
        }
    }

    fn parse(&self, text: &str) -> Result<Value, InstallError> {
        self.syntax().parse(text).map_err(|cause| InstallError::file(&self.path, cause))
    }

    fn edited(
        &self,
        text: &str,
        place: &[String],
        action: Action<'_>,
    ) -> Result<String, InstallError> {
        edit(self.syntax(), text, place, action)
            .map_err(|cause| InstallError::file(&self.path, cause))
    }

    /// The file without Proxium's changes.
    pub(super) fn users_own(&self) -> Result<Value, InstallError> {
        self.parse(self.before.as_deref().unwrap_or_default())
    }

    pub(super) fn set(
        &mut self,
        place: &[&str],
        value: impl Into<Value>,
    ) -> Result<(), InstallError> {
        self.add(place, value.into(), false)
    }

    /// `value` is a group with one hook.
    pub(super) fn append(&mut self, place: &[&str], value: Value) -> Result<(), InstallError> {
        self.add(place, value, true)
    }

    fn add(&mut self, place: &[&str], value: Value, is_appended: bool) -> Result<(), InstallError> {
        self.users_own()?;
        let place: Vec<String> = place.iter().map(|name| (*name).to_owned()).collect();
        let action = if is_appended { Action::Append(&value) } else { Action::Set(&value) };
        self.after = self.edited(&self.after, &place, action)?;
        self.edits.push(Edit { place, value, is_appended });
        Ok(())
    }

    pub(super) fn does_the_same_as(&self, other: &Self) -> bool {
        self.path == other.path && self.edits == other.edits && !self.edits.is_empty()
    }

    /// Whether this text has every one of its edits.
    pub(super) fn is_in(&self, text: Option<&str>) -> bool {
        let settings = self.parse(text.unwrap_or_default()).unwrap_or_default();
        self.edits.iter().all(|Edit { place, value, is_appended }| {
            let present = value_at(&settings, place);
            if *is_appended {
                hook_removal(present, value).is_some()
            } else {
                is_same(present, value)
            }
        })
    }

    /// A line for each edit.
    pub(super) fn in_words(&self) -> Vec<String> {
        let line = |Edit { place, value, is_appended }: &Edit| match value {
            _ if *is_appended => format!("add to {}", place.join(".")),
            Value::Object(_) => format!("set {}", place.join(".")),
            _ => format!("set {} to {value}", place.join(".")),
        };
        self.edits.iter().map(line).collect()
    }

    /// The file as it is now, less what this change put in. What the user has changed since stays.
    pub(super) fn undone(&self, now: Option<String>) -> Result<Option<String>, InstallError> {
        let Some(mut text) = now else { return Ok(None) };
        if text == self.after || self.edits.is_empty() {
            return Ok(self.before.clone());
        }
        let original = self.users_own()?;
        for Edit { place, value, is_appended } in self.edits.iter().rev() {
            let settings = self.parse(&text)?;
            let present = value_at(&settings, place);
            let action = match value_at(&original, place) {
                _ if *is_appended => hook_removal(present, value),
                _ if !is_same(present, value) => None,
                Value::Null => Some(Action::Remove),
                earlier => Some(Action::Set(earlier)),
            };
            if let Some(action) = action {
                text = self.without_empty_parents(
                    self.edited(&text, place, action)?,
                    place,
                    &original,
                )?;
            }
        }
        Ok(Some(text))
    }

    /// Only those go that the change made.
    fn without_empty_parents(
        &self,
        mut text: String,
        place: &[String],
        original: &Value,
    ) -> Result<String, InstallError> {
        for parent in (1..=place.len()).rev().map(|depth| &place[..depth]) {
            let is_empty = match value_at(&self.parse(&text)?, parent) {
                Value::Array(items) => items.is_empty(),
                Value::Object(members) => members.is_empty(),
                _ => false,
            };
            if is_empty && value_at(original, parent).is_null() {
                text = self.edited(&text, parent, Action::Remove)?;
            }
        }
        Ok(text)
    }
}
