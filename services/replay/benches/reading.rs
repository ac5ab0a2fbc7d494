//! Replay's whole work on a Claude Code transcript of plain JSONL. Beside it, only parsing each line.
#![allow(clippy::unwrap_used, reason = "a benchmark fails as a test does")]

use divan::Bencher;
use divan::counter::BytesCount;
use proxium_replay::{Tally, read_runs};
use serde_json::{Value, json};

fn main() {
    divan::main();
}

/// Searches by shell and reads files in turn. Claude Code writes each result twice.
fn transcript(steps: usize) -> String {
    let step = |step: usize| {
        let (name, input) = match step % 3 {
            0 => ("Bash", json!({"command": format!("rg -n 'fn part_{step}' src | head -20")})),
            _ => ("Read", json!({"file_path": format!("/repo/src/part_{step}.rs"), "offset": 10})),
        };
        let result: String = (0..60)
            .map(|line| {
                format!("src/part_{}.rs:{line}:    let total = parts.get(\"n\");\n", step + line)
            })
            .collect();
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 20_000 + step * 1000, "cache_creation_input_tokens": 1000, "output_tokens": 90});
        let content =
            json!([{"type": "tool_use", "id": format!("t{step}"), "name": name, "input": input}]);
        let answer = json!({"type": "assistant", "message": {"id": format!("m{step}"), "model": "claude-opus-4-5", "content": content, "usage": usage}});
        let content =
            json!([{"type": "tool_result", "tool_use_id": format!("t{step}"), "content": result}]);
        format!(
            "{answer}\n{}\n",
            json!({"type": "user", "message": {"content": content}, "toolUseResult": {"stdout": result}})
        )
    };
    (0..steps).map(step).collect()
}

#[divan::bench(args = [1000, 10_000], sample_count = 10)]
fn replay(bencher: Bencher, steps: usize) {
    let text = transcript(steps);
    bencher.counter(BytesCount::of_str(&text)).bench(|| {
        let mut tally = Tally::default();
        read_runs(text.as_bytes(), |run| tally.add(&run)).unwrap();
        tally.report()
    });
}

#[divan::bench(sample_count = 10)]
fn parse_only(bencher: Bencher) {
    let text = transcript(1000);
    bencher
        .counter(BytesCount::of_str(&text))
        .bench(|| text.lines().for_each(|line| drop(serde_json::from_str::<Value>(line).unwrap())));
}
