//! Real processes on a real Postgres. Only the model is scripted.
#![allow(dead_code, unused_imports, unused_macros, reason = "each test program uses its own part")]

mod app;
mod eager;
mod fleet;
mod process;
mod pruning;
mod session;

use std::time::{Duration, Instant};

pub(crate) use app::*;
pub(crate) use eager::*;
pub(crate) use fleet::*;
pub(crate) use process::*;
pub(crate) use pruning::*;
pub(crate) use session::*;

/// Waits for something that happens on its own. The deadline only keeps a failure from hanging.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds().await {
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Asserts that `actual` holds at least what the JSON literal says.
macro_rules! assert_has {
    ($actual:expr, $($expected:tt)+) => {{
        let (actual, expected) = (&$actual.clone(), serde_json::json!($($expected)+));
        assert!($crate::support::holds(actual, &expected), "\nexpected at least: {expected}\n but got: {actual}");
    }};
}
pub(crate) use assert_has;

/// An empty object asks for an empty object.
pub(crate) fn holds(actual: &serde_json::Value, expected: &serde_json::Value) -> bool {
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
