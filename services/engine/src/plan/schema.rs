//! Whether planned arguments fit their tool's schema, at a bounded cost.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

const MAX_SCHEMA_BYTES: usize = 16 * 1024;
const MAX_REFERENCES: usize = 8;
const MAX_PATTERNS: usize = 16;
const MAX_PATTERN_BYTES: usize = 1 << 20;
const MAX_COMPILED: usize = 64;

/// Agents send the same few schemas with every request, and compiling one costs far more than using it.
static COMPILED: LazyLock<Mutex<HashMap<Value, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// The schema; or one that nothing fits, if checking could be too much work. References can make a
/// validator recurse without end, or take a time that is exponential in the arguments' depth. Patterns are
/// slow to compile.
pub(super) fn bounded(schema: &str, args: &Value) -> Value {
    let schema = Some(schema)
        .filter(|schema| schema.len() <= MAX_SCHEMA_BYTES)
        .and_then(|schema| serde_json::from_str(schema).ok());
    let allowed = if depth(args) <= 3 { MAX_REFERENCES } else { 0 };
    schema
        .filter(|schema| count(schema, references) <= allowed && count(schema, patterns) <= MAX_PATTERNS)
        .unwrap_or(Value::Bool(false))
}

pub(super) fn fits(schema: &Value, args: &Value) -> bool {
    let known = COMPILED.lock().ok().and_then(|compiled| compiled.get(schema).cloned());
    known.or_else(|| compile(schema)).is_some_and(|validator| validator.is_valid(args))
}

fn compile(schema: &Value) -> Option<Arc<Validator>> {
    // Patterns come from outside, so they get the engine that cannot backtrack.
    let options =
        jsonschema::options().with_pattern_options(PatternOptions::regex().size_limit(MAX_PATTERN_BYTES));
    let validator = Arc::new(options.build(schema).ok()?);
    // Those can make a small schema's validator large.
    if count(schema, references) + count(schema, patterns) == 0
        && let Ok(mut compiled) = COMPILED.lock()
    {
        if compiled.len() == MAX_COMPILED {
            compiled.clear();
        }
        compiled.insert(schema.clone(), validator.clone());
    }
    Some(validator)
}

fn references(key: &str, _: &Value) -> usize {
    (key.starts_with('$') && key.to_lowercase().ends_with("ref")).into()
}

fn patterns(key: &str, value: &Value) -> usize {
    match key {
        "pattern" => value.is_string().into(),
        "patternProperties" => children(value).count(),
        _ => 0,
    }
}

/// The sum over the members at any depth.
fn count(value: &Value, in_member: fn(&str, &Value) -> usize) -> usize {
    let own = value.as_object().into_iter().flatten().map(|(key, value)| in_member(key, value));
    own.chain(children(value).map(|child| count(child, in_member))).sum()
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
    fn nothing_fits_a_schema_whose_patterns_are_too_many_or_too_large() {
        let fits_all = |count: usize, pattern: &str| {
            let schema = json!({"allOf": vec![json!({"pattern": pattern}); count]}).to_string();
            fits(&bounded(&schema, &json!("a")), &json!("a"))
        };
        assert!(fits_all(MAX_PATTERNS, "^a") && !fits_all(MAX_PATTERNS + 1, "^a"));
        assert!(fits_all(1, "^a(.b){0,200}$") && !fits_all(1, "^a(.b){0,5000}$"));
    }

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
