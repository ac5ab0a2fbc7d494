//! Whether an answer holds the call that was planned.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use super::{Entry, commands_in_script, schema};
use crate::wire::{AnswerCall, Request, SCRIPT_TOOL, ToolName};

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
    pub(crate) schema: Value,
}

impl Expected {
    /// A tool that is not on offer keeps the plan's spelling, and has no schema.
    pub(crate) fn new(request: &Request<'_>, tool: &str, args: &Value) -> Self {
        let offered = request.offered(tool);
        let unknown = || ToolName { namespace: String::new(), name: tool.to_owned() };
        Self {
            tool: offered.map_or_else(unknown, |tool| tool.name.clone()),
            args: args.clone(),
            schema: offered
                .filter(|tool| tool.schema.is_set())
                .map_or(Value::Bool(true), |tool| schema::bounded(tool.schema.raw(), args)),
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

    /// The place of the last of `expected` among `calls`, if they hold every one.
    pub(crate) fn find_all(expected: &[Self], calls: &[AnswerCall]) -> Result<usize, Miss> {
        expected.iter().try_fold(0, |_, call| call.find_in(calls))
    }

    pub(super) fn fits_schema(&self) -> bool {
        schema::fits(&self.schema, &self.args)
    }

    /// The place of this call among `calls`.
    pub(crate) fn find_in(&self, calls: &[AnswerCall]) -> Result<usize, Miss> {
        let same_args = |call: &AnswerCall| {
            if let Some(script) = self.args.as_str() {
                return same_script(script, &call.arguments);
            }
            let written = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
            serde_json::from_str(written).is_ok_and(|args| same(&args, &self.args, &self.schema))
        };
        match calls.iter().position(|call| call.tool == self.tool && same_args(call)) {
            Some(place) => Ok(place),
            None if calls.is_empty() => Err(Miss::NoCall),
            None if calls.iter().any(|call| call.tool == self.tool) => Err(Miss::OtherArguments),
            None => Err(Miss::OtherTool),
        }
    }
}

/// The same text, or nothing but the same commands.
fn same_script(a: &str, b: &str) -> bool {
    let commands = |script| commands_in_script(script).map(Value::Array);
    a.trim() == b.trim()
        || commands(a).is_some_and(|a| commands(b).is_some_and(|b| same(&a, &b, &Value::Null)))
}

/// Equal as JSON values, with key order, nulls and the schema's defaults aside.
fn same(a: &Value, b: &Value, schema: &Value) -> bool {
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => left.keys().chain(right.keys()).all(|key| {
            let schema = &schema["properties"][key];
            let [a, b] =
                [&a[key], &b[key]].map(|value| if value.is_null() { &schema["default"] } else { value });
            same(a, b, schema)
        }),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b, &schema["items"]))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn order_nulls_and_defaults_do_not_matter() {
        let schema = json!({"properties": {"all": {"default": false}, "list": {"items": {"properties": {"n": {"default": 1}}}}}});
        let planned = json!({"path": "a", "limit": 20, "list": [{}]});
        assert!(same(
            &planned,
            &json!({"list": [{"n": 1}], "limit": 20.0, "path": "a", "all": false, "offset": null}),
            &schema
        ));
        assert!(!same(&planned, &json!({"path": "a", "limit": 20, "list": [{}], "all": true}), &schema));
        assert!(!same(&planned, &json!({"path": "a", "limit": "20", "list": [{}]}), &schema));
        assert!(!same(&planned, &json!({"path": "a", "list": [{}]}), &schema));
    }
}
