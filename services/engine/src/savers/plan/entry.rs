//! A plan, read generously from what the model wrote.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::named::asks_for_any;
use super::{Guard, MAX_CHAIN, Named};
use crate::wire::{MARK_ARGUMENT, PLAN_ARGUMENT, SCRIPT_TOOL, without_plan_lines};

const MAX_ENTRIES: usize = 16;
/// These two are for all the plans of one answer. Plans that long would cost more than any skip saves.
const MAX_PLAN_BYTES: usize = 64 * 1024;
const MAX_PLANNED_CALLS: usize = MAX_ENTRIES * MAX_CHAIN;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    pub tool: String,
    /// An object, or a script's text.
    pub args: Value,
}

/// A step written ahead, with the entries that follow its own result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub call: Planned,
    /// The other calls of a group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Planned>,
    /// It was written with arguments from the result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from: bool,
    pub guard: Guard,
    /// Its place in the plan as written, from 0.
    pub position: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next: Vec<Entry>,
}

impl Entry {
    pub fn calls(&self) -> impl Iterator<Item = &Planned> {
        std::iter::once(&self.call).chain(&self.others)
    }

    /// Takes the arguments that it asks for from the result, where that names exactly one.
    pub(super) fn fill(&mut self, named: &Named<'_>, folder: Option<&Path>) {
        for call in std::iter::once(&mut self.call).chain(&mut self.others) {
            if let Some(args) = named.fill(&call.args, folder) {
                call.args = args;
            }
        }
    }

    pub(super) fn lacks_arguments(&self) -> bool {
        self.from && self.calls().any(|call| asks_for_any(&call.args))
    }

    /// Roughly the bytes that it takes up in memory.
    pub(crate) fn weight(&self) -> usize {
        let operands = self.guard.0.values().chain(self.calls().map(|call| &call.args));
        1000 + operands.map(|value| value.to_string().len()).sum::<usize>()
            + self.next.iter().map(Self::weight).sum::<usize>()
    }

    fn planned_calls(&self) -> usize {
        self.calls().count() + self.next.iter().map(Self::planned_calls).sum::<usize>()
    }

    /// Whether this entry, or one after it, has a guard.
    pub(crate) fn is_usable(&self) -> bool {
        !self.guard.is_empty() || self.next.iter().any(Self::is_usable)
    }
}

/// The plan of each of an answer's calls. Past the limits all are dropped, since one that is missing could
/// have kept another's entry from being selected.
pub(crate) fn read_plans(written: &[Option<&str>], wide: bool) -> Vec<Vec<Entry>> {
    let none = || vec![Vec::new(); written.len()];
    if written.iter().flatten().map(|json| json.len()).sum::<usize>() > MAX_PLAN_BYTES {
        return none();
    }
    let plans: Vec<Vec<Entry>> = written
        .iter()
        .map(|json| json.map(|json| read_plan(json, wide)).unwrap_or_default())
        .collect();
    let calls: usize = plans.iter().flatten().map(Entry::planned_calls).sum();
    if calls > MAX_PLANNED_CALLS { none() } else { plans }
}

/// The entries that follow the call's own result. A malformed one is dropped with its descendants.
fn read_plan(json: &str, wide: bool) -> Vec<Entry> {
    let written = match serde_json::from_str(json).ok().map(unquoted) {
        Some(Value::Array(entries)) => entries,
        Some(entry @ Value::Object(_)) => vec![entry],
        _ => return Vec::new(),
    };
    // Each entry with its parent's place in this list.
    let mut read: Vec<(Option<usize>, Entry)> = Vec::new();
    // A label's latest entry, or `None` if that one was dropped.
    let mut labels: Vec<(Value, Option<usize>)> = Vec::new();
    for (position, written) in (0..).zip(written.into_iter().take(MAX_ENTRIES).map(unquoted)) {
        let parent = match &written["after"] {
            after if after.is_null() || after == "root" || after == "" => Some(None),
            after => labels
                .iter()
                .rfind(|(label, _)| label == after)
                .and_then(|(_, place)| *place)
                .map(Some),
        };
        let entry = parent.zip(read_entry(&written, position, wide));
        labels.push((written["label"].clone(), entry.as_ref().map(|_| read.len())));
        read.extend(entry);
    }
    let mut roots = Vec::new();
    while let Some((parent, entry)) = read.pop() {
        parent
            .and_then(|place| read.get_mut(place))
            .map_or(&mut roots, |(_, parent)| &mut parent.next)
            .insert(0, entry);
    }
    roots
}

fn read_entry(written: &Value, position: u8, wide: bool) -> Option<Entry> {
    let calls: Vec<Planned> = match unquoted(written["calls"].clone()) {
        Value::Array(calls) if wide && calls.len() <= MAX_CHAIN => {
            calls.iter().map(read_call).collect::<Option<_>>()?
        }
        _ => vec![read_call(written)?],
    };
    let (call, others) = calls.split_first()?;
    Some(Entry {
        call: call.clone(),
        others: others.to_vec(),
        from: wide && calls.iter().any(|call| asks_for_any(&call.args)),
        guard: Guard::read(&unquoted(written["guard"].clone()))?,
        position,
        next: Vec::new(),
    })
}

/// A skip hands these arguments to the agent, which must never see a plan or a mark.
fn read_call(written: &Value) -> Option<Planned> {
    let tool = written["tool"].as_str().filter(|tool| !tool.is_empty())?;
    let args = unquoted(written["args"].clone());
    let script =
        [&args, &args["input"], &args["code"], &args["script"]].into_iter().find_map(Value::as_str);
    if let Some(script) = script.filter(|_| tool.trim_start_matches("functions.") == SCRIPT_TOOL) {
        return Some(Planned {
            tool: SCRIPT_TOOL.to_owned(),
            args: without_plan_lines(script).0.into(),
        });
    }
    let mut args = if args.is_null() { Map::new() } else { args.as_object()?.clone() };
    args.retain(|name, _| name != PLAN_ARGUMENT && name != MARK_ARGUMENT);
    Some(Planned { tool: tool.to_owned(), args: args.into() })
}

/// Some models and servers put nested JSON in a string.
fn unquoted(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shape(entries: &[Entry]) -> String {
        entries.iter().map(|entry| format!("{}({})", entry.call.tool, shape(&entry.next))).collect()
    }

    fn read(plan: Value) -> Vec<Entry> {
        read_plan(&plan.to_string(), false)
    }

    #[test]
    fn entries_chain_by_label_and_follow_the_root_by_default() {
        let plan = json!([
            {"label": "a", "tool": "A"}, {"label": "b", "after": "a", "tool": "B"},
            {"after": "root", "tool": "C"}, {"after": "b", "tool": "D"}, {"after": "a", "tool": "E"},
        ]);
        assert_eq!(shape(&read(plan)), "A(B(D())E())C()");
    }

    #[test]
    fn the_plan_and_its_arguments_may_be_json_in_a_string() {
        let entry = json!({"tool": "read", "args": "{\"path\":\"a\"}", "guard": {"contains": "x", "max_lines": null}});
        let entries = read(json!(json!([entry]).to_string()));
        assert_eq!(entries[0].call.args, json!({"path": "a"}));
        assert_eq!(json!(entries[0].guard), json!({"contains": ["x"]}));
    }

    #[test]
    fn a_malformed_entry_goes_with_its_descendants() {
        for malformed in [
            json!({"label": "a"}),
            json!({"label": "a", "tool": "A", "args": [1]}),
            json!({"label": "a", "tool": "A", "guard": {"matches": "x"}}),
            json!({"label": "a", "tool": "A", "guard": {"max_lines": -1}}),
            json!({"label": "a", "tool": "A", "guard": {"contains": [1]}}),
            json!({"label": "a", "tool": "A", "after": "a"}),
            json!({"label": "a", "tool": "A", "after": "c"}),
            json!(7),
        ] {
            let plan = json!([malformed, {"after": "a", "tool": "B"}, {"label": "c", "tool": "C"}]);
            assert_eq!(shape(&read(plan)), "C()", "{malformed}");
        }
    }

    #[test]
    fn only_sixteen_entries_count() {
        assert_eq!(read(Value::from(vec![json!({"tool": "A"}); 20])).len(), 16);
    }

    #[test]
    fn an_answer_whose_plans_are_too_long_or_too_many_has_none() {
        let entries = |plan: &Value, calls: usize| {
            let plan = plan.to_string();
            read_plans(&vec![Some(plan.as_str()); calls], false).concat().len()
        };
        let (short, long) =
            (json!([{"tool": "A"}]), json!([{"tool": "A", "args": {"text": "x".repeat(30_000)}}]));
        assert_eq!(
            [entries(&short, 128), entries(&short, 129), entries(&long, 2), entries(&long, 3)],
            [128, 0, 2, 0]
        );
    }

    #[test]
    fn anything_else_is_no_plan() {
        for text in ["null", "7", "\"soon\"", "[", "[]", "\"\""] {
            assert!(read_plan(text, true).is_empty(), "{text}");
        }
    }

    #[test]
    fn a_plan_inside_planned_arguments_is_removed() {
        let entries = read(json!([{"tool": "A", "args": {"x": 1, "proxium_next": []}}]));
        assert_eq!(entries[0].call.args, json!({"x": 1}));
    }
}
