//! What paused conversations add to a pod's memory, with cache keeping off and on. Run it with `make bench`.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark fails as a test does")]

#[path = "../tests/support/mod.rs"]
mod support;

use proxium_simulator::{Bill, Move, Provider};
use serde_json::json;

use crate::support::*;

const CONVERSATIONS: usize = 2000;
const BODY_BYTES: usize = 400_000;

#[tokio::main]
async fn main() {
    let app = App::new().await;
    let answer = Move {
        bill: Some(Bill { cache_write: 100_000, ..Bill::default() }),
        ..Move::says("Done.")
    };
    let provider = Provider::forgetful(move |_| answer.clone().into()).await.unwrap();
    app.set_price().await;
    app.add_provider("mock", &provider, json!({"profile": "anthropic"})).await;
    for mode in ["off", "on"] {
        app.set_caching(json!({"mode": mode, "pings": 1})).await;
        let pod = app.deployment().pod();
        let before = pod.peak_mb();
        for _ in 0..CONVERSATIONS {
            let mut agent = app.large_agent("tool");
            (agent.url, agent.system) = (pod.get("url"), "a".repeat(BODY_BYTES));
            assert_eq!(agent.send().await.unwrap().status, 200);
        }
        println!(
            "{CONVERSATIONS} paused conversations of {BODY_BYTES} bytes, mode {mode}: {} MB more",
            pod.peak_mb() - before
        );
    }
}
