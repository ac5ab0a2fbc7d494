//! The calls, plans and checks that tests are written with.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{Agent, Call, Move, Seen};

/// Asserts that `actual` holds at least what the JSON literal says.
#[macro_export]
macro_rules! assert_has {
    ($actual:expr, $($expected:tt)+) => {{
        let actual = &$actual.clone();
        let expected = serde_json::json!($($expected)+);
        assert!($crate::examples::holds(actual, &expected), "\nexpected at least: {expected}\n but got: {actual}");
    }};
}
pub use assert_has;

/// Asserts that each of the last `count` requests starts with the one before.
#[track_caller]
pub fn assert_grew(seen: &[Arc<Seen>], count: usize) {
    for pair in seen[seen.len() - count..].windows(2) {
        assert!(pair[1].extends(&pair[0]), "\n{}\ndoes not extend\n{}", pair[1].body, pair[0].body);
    }
}

pub fn with_usual_tools(mut agent: Agent) -> Agent {
    agent.offer("read", &["path", "offset"]);
    agent.offer("grep", &["pattern"]);
    agent.offer("run", &["command"]);
    agent
}

pub fn merged(mut base: Value, changes: Value) -> Value {
    changes.as_object().into_iter().flatten().for_each(|(key, value)| base[key] = value.clone());
    base
}

pub fn grep() -> Call {
    Call::new("grep", json!({"pattern": "hit"}))
}

pub fn read(path: &str) -> Call {
    Call::new("read", json!({"path": path}))
}

/// A plan's entry: read this file, if the result names it.
pub fn reading(path: &str) -> Value {
    json!({"tool": "read", "args": {"path": path}, "guard": {"contains": path}})
}

pub fn thinking(calls: impl IntoIterator<Item = Call>) -> Move {
    Move { thinks: true, ..Move::calls(calls) }
}

/// Lines of 100 characters, each with its name and number.
pub fn listing(name: &str, lines: usize) -> String {
    (0..lines).map(|line| format!("{:.<99}\n", format!("{name} line {line} "))).collect()
}

pub fn saying(text: &str, call: Call) -> Move {
    Move { text: text.to_owned(), ..Move::calls([call]) }
}

/// An empty object asks for an empty object.
pub fn holds(actual: &serde_json::Value, expected: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Number, Object};
    match (actual, expected) {
        (Object(all), Object(some)) if !some.is_empty() => {
            some.iter().all(|(key, value)| all.get(key).is_some_and(|own| holds(own, value)))
        }
        (Array(all), Array(each)) => {
            all.len() == each.len() && all.iter().zip(each).all(|(own, value)| holds(own, value))
        }
        (Number(a), Number(b)) => a.as_f64() == b.as_f64(),
        _ => actual == expected,
    }
}

/// A plan of reads, each after the one before.
pub fn chain(length: usize) -> Value {
    let entry = |n: usize| {
        merged(
            reading("a.rs"),
            json!({"label": n, "after": n.checked_sub(1), "args": {"path": format!("{n}.rs")}}),
        )
    };
    (0..length).map(entry).collect()
}
