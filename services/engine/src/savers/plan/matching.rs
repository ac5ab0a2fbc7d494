//! Whether an answer holds the call that was planned.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{Entry, schema};
use crate::agents::commands_in_script;
use crate::budget::Budget;
use crate::wire::{AnswerCall, Request, SCRIPT_TOOL, ToolName};

/// For all comparisons with one answer. A step is a byte parsed or a value compared.
const MAX_STEPS: usize = 1_000_000;
/// Parsing a script takes a stack of its own.
const STEPS_PER_SCRIPT: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Miss {
    NoCall,
    OtherTool,
    OtherArguments,
}

/// A call, with its tool's schema for the defaults.
#[derive(Clone, Debug)]
pub(crate) struct Expected {
    pub(crate) tool: ToolName,
    pub(crate) args: Value,
    /// As JSON text.
    pub(crate) schema: String,
}

impl Expected {
    /// A tool that is not on offer keeps the plan's spelling, and has no schema.
    pub(crate) fn new(request: &Request<'_>, tool: &str, args: &Value) -> Self {
        let offered = request.offered(tool);
        let unknown = || ToolName { namespace: String::new(), name: tool.to_owned() };
        Self {
            tool: offered.map_or_else(unknown, |tool| tool.name.clone()),
            args: args.clone(),
            schema: match offered.map(|tool| tool.schema).filter(|schema| schema.is_set()) {
                None => "true",
                Some(schema) if schema.raw().len() > schema::MAX_SCHEMA_BYTES => "false",
                Some(schema) => schema.raw(),
            }
            .to_owned(),
        }
    }

    /// In Codex's code mode, commands that were planned as calls become one script that prints them.
    pub(crate) fn all_of(request: &Request<'_>, entry: &Entry) -> Vec<Self> {
        let is_nested = |tool: &str| {
            tool.trim_start_matches("tools.") == "exec_command" && request.offered(tool).is_none()
        };
        if request.takes_scripts && entry.calls().all(|call| is_nested(&call.tool)) {
            let script: String = entry
                .calls()
                .map(|call| format!("text(await tools.exec_command({}));\n", call.args))
                .collect();
            return vec![Self::new(request, SCRIPT_TOOL, &script.into())];
        }
        entry.calls().map(|call| Self::new(request, &call.tool, &call.args)).collect()
    }

    pub(super) fn is_on_offer(&self, request: &Request<'_>) -> bool {
        if self.args.is_string() {
            request.takes_scripts
        } else {
            request.offered(&self.tool.to_string()).is_some()
        }
    }
}

/// Looks for planned calls in one answer. Once its budget is spent, no more arguments match.
pub(crate) struct Matcher<'a> {
    calls: &'a [AnswerCall],
    budget: Budget,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(calls: &'a [AnswerCall]) -> Self {
        Self { calls, budget: Budget::of(MAX_STEPS) }
    }

    /// The place of the last of `expected`, if the answer holds every one.
    pub(crate) fn find_all(&self, expected: &[Expected]) -> Result<usize, Miss> {
        expected.iter().try_fold(0, |_, call| self.find(call))
    }

    /// The place of this call in the answer.
    pub(crate) fn find(&self, expected: &Expected) -> Result<usize, Miss> {
        let is_it = |call: &AnswerCall| {
            call.tool == expected.tool && self.has_arguments(call, expected).is_some()
        };
        match self.calls.iter().position(is_it) {
            Some(place) => Ok(place),
            None if self.calls.is_empty() => Err(Miss::NoCall),
            None if self.calls.iter().any(|call| call.tool == expected.tool) => {
                Err(Miss::OtherArguments)
            }
            None => Err(Miss::OtherTool),
        }
    }

    fn has_arguments(&self, call: &AnswerCall, expected: &Expected) -> Option<()> {
        self.budget.spend(call.arguments.len() + expected.schema.len())?;
        let is_same = match expected.args.as_str() {
            Some(script) => self.same_script(script, &call.arguments),
            None => {
                let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
                let schema = serde_json::from_str(&expected.schema).ok()?;
                self.same(&serde_json::from_str(written).ok()?, &expected.args, &schema)
            }
        };
        is_same.then_some(())
    }

    /// The same text, or nothing but the same commands.
    fn same_script(&self, a: &str, b: &str) -> bool {
        let commands = |script: &str| {
            self.budget.spend(STEPS_PER_SCRIPT + script.len())?;
            commands_in_script(script).map(Value::Array)
        };
        a.trim() == b.trim()
            || commands(a)
                .is_some_and(|a| commands(b).is_some_and(|b| self.same(&a, &b, &Value::Null)))
    }

    /// Equal as JSON values, with key order, nulls and the schema's defaults aside.
    fn same(&self, a: &Value, b: &Value, schema: &Value) -> bool {
        match (a, b) {
            _ if self.budget.spend(1).is_none() => false,
            (Value::Object(left), Value::Object(right)) => {
                let only_right = right.keys().filter(|key| !left.contains_key(*key));
                left.keys().chain(only_right).all(|key| {
                    let schema = &schema["properties"][key];
                    let [a, b] = [&a[key], &b[key]]
                        .map(|value| if value.is_null() { &schema["default"] } else { value });
                    self.budget.spend(key.len() / 8).is_some() && self.same(a, b, schema)
                })
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| self.same(a, b, &schema["items"]))
            }
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            _ => a == b,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn same(a: &Value, b: &Value, schema: &Value) -> bool {
        Matcher::new(&[]).same(a, b, schema)
    }

    #[test]
    fn deeply_nested_arguments_are_compared_once() {
        let deep = (0..100).fold(json!(1), |inner, _| json!({"a": inner}));
        assert!(same(&deep, &deep, &Value::Null));
    }

    #[test]
    fn order_nulls_and_defaults_do_not_matter() {
        let schema = json!({"properties": {"all": {"default": false}, "list": {"items": {"properties": {"n": {"default": 1}}}}}});
        let planned = json!({"path": "a", "limit": 20, "list": [{}]});
        assert!(same(
            &planned,
            &json!({"list": [{"n": 1}], "limit": 20.0, "path": "a", "all": false, "offset": null}),
            &schema
        ));
        assert!(!same(
            &planned,
            &json!({"path": "a", "limit": 20, "list": [{}], "all": true}),
            &schema
        ));
        assert!(!same(&planned, &json!({"path": "a", "limit": "20", "list": [{}]}), &schema));
        assert!(!same(&planned, &json!({"path": "a", "list": [{}]}), &schema));
    }
}
