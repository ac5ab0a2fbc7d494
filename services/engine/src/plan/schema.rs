//! Whether planned arguments fit their tool's schema, at a bounded cost.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

const MAX_SCHEMA_BYTES: usize = 16 * 1024;
const MAX_REFERENCES: usize = 8;
const MAX_COMPILED: usize = 64;

/// Agents send the same few schemas with every request, and compiling one costs far more than using it.
static COMPILED: LazyLock<Mutex<HashMap<Value, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// The schema; or one that nothing fits, if checking could be too much work. References can make a
/// validator recurse without end, or take a time that is exponential in the arguments' depth.
pub(super) fn bounded(schema: &str, args: &Value) -> Value {
    let schema = Some(schema)
        .filter(|schema| schema.len() <= MAX_SCHEMA_BYTES)
        .and_then(|schema| serde_json::from_str(schema).ok());
    let allowed = if depth(args) <= 3 { MAX_REFERENCES } else { 0 };
    schema.filter(|schema| count(schema, is_reference) <= allowed).unwrap_or(Value::Bool(false))
}

pub(super) fn fits(schema: &Value, args: &Value) -> bool {
    let known = COMPILED.lock().ok().and_then(|compiled| compiled.get(schema).cloned());
    known.or_else(|| compile(schema)).is_some_and(|validator| validator.is_valid(args))
}

fn compile(schema: &Value) -> Option<Arc<Validator>> {
    // Patterns come from outside, so they get the engine that cannot backtrack.
    let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
    let validator = Arc::new(options.build(schema).ok()?);
    // Those can make a small schema's validator large.
    if count(schema, is_reference) + count(schema, is_pattern) == 0
        && let Ok(mut compiled) = COMPILED.lock()
    {
        if compiled.len() == MAX_COMPILED {
            compiled.clear();
        }
        compiled.insert(schema.clone(), validator.clone());
    }
    Some(validator)
}

fn is_reference(key: &str, _: &Value) -> bool {
    key.starts_with('$') && key.to_lowercase().ends_with("ref")
}

fn is_pattern(key: &str, value: &Value) -> bool {
    key == "patternProperties" || (key == "pattern" && value.is_string())
}

/// Members at any depth.
fn count(value: &Value, counts: fn(&str, &Value) -> bool) -> usize {
    let own = value.as_object().into_iter().flatten().filter(|(key, value)| counts(key, value)).count();
    own + children(value).map(|child| count(child, counts)).sum::<usize>()
}

fn depth(value: &Value) -> usize {
    children(value).map(|child| 1 + depth(child)).max().unwrap_or(0)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    value.as_array().into_iter().flatten().chain(members)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_schema_gives_its_own_verdict_and_few_are_kept() {
        for most in (0..2 * MAX_COMPILED).flat_map(|most| [most, most]) {
            let schema = json!({"maximum": most});
            assert!(fits(&schema, &json!(most)) && !fits(&schema, &json!(most + 1)));
        }
        let with_pattern = json!({"pattern": "^a"});
        assert!(fits(&with_pattern, &json!("a")) && !fits(&with_pattern, &json!("b")));
        let compiled = COMPILED.lock().unwrap();
        assert!(compiled.len() <= MAX_COMPILED && !compiled.contains_key(&with_pattern));
    }
}
