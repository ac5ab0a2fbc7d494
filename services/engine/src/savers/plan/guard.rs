//! The condition that a plan's entry puts on a result.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantArray};

use crate::agents::Output;

/// In alphabetical order, which is how a pair lists them.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GuardKind {
    Contains,
    ExitCode,
    FileExists,
    MaxLines,
    MinLines,
    NotContains,
}

/// Each part's operand: a list of strings, a path or a whole number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Guard(pub BTreeMap<GuardKind, Value>);

impl Guard {
    /// `None` if a part is unknown or has the wrong type: dropping only that part would weaken the guard.
    pub(super) fn read(guard: &Value) -> Option<Self> {
        if guard.is_null() {
            return Some(Self::default());
        }
        let mut parts = BTreeMap::new();
        for (key, operand) in guard.as_object()?.iter().filter(|(_, operand)| !operand.is_null()) {
            let kind: GuardKind = key.parse().ok()?;
            let number = || operand.as_i64().or_else(|| operand.as_str()?.parse().ok());
            let operand = match kind {
                GuardKind::Contains | GuardKind::NotContains => {
                    let listed =
                        operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
                    let mut strings: Vec<&str> =
                        listed.iter().map(Value::as_str).collect::<Option<_>>()?;
                    // Every text has the empty string, so it is no condition.
                    strings.retain(|string| !string.is_empty());
                    if strings.is_empty() {
                        continue;
                    }
                    Value::from(strings)
                }
                GuardKind::FileExists => Value::from(operand.as_str()?),
                GuardKind::ExitCode => Value::from(number()?),
                GuardKind::MaxLines | GuardKind::MinLines => {
                    Value::from(u64::try_from(number()?).ok()?)
                }
            };
            parts.insert(kind, operand);
        }
        Some(Self(parts))
    }

    pub(crate) fn kinds(&self) -> Vec<GuardKind> {
        self.0.keys().copied().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many times a check reads the whole result.
    pub(super) fn passes_over_result(&self) -> usize {
        self.0.values().map(|operand| operand.as_array().map_or(1, Vec::len)).sum()
    }

    /// Each part's verdict. What cannot be known does not pass.
    pub(super) fn check(
        &self,
        output: &Output,
        file_exists: &dyn Fn(&str) -> bool,
    ) -> BTreeMap<GuardKind, bool> {
        let passes = |kind: GuardKind, operand: &Value| {
            let strings = || operand.as_array().into_iter().flatten().filter_map(Value::as_str);
            match kind {
                GuardKind::Contains => strings().all(|string| output.text.contains(string)),
                GuardKind::NotContains => {
                    !output.partial && !strings().any(|string| output.text.contains(string))
                }
                GuardKind::ExitCode => {
                    output.exit_code.is_some() && output.exit_code == operand.as_i64()
                }
                GuardKind::MaxLines => {
                    !output.partial && operand.as_u64().is_some_and(|most| output.lines() <= most)
                }
                GuardKind::MinLines => {
                    operand.as_u64().is_some_and(|least| output.lines() >= least)
                }
                GuardKind::FileExists => operand.as_str().is_some_and(file_exists),
            }
        };
        self.0.iter().map(|(kind, operand)| (*kind, passes(*kind, operand))).collect()
    }
}
