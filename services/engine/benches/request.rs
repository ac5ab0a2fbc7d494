//! The engine's whole work on one request of a running conversation: index it, find its plan, select,
//! inject, and splice. Beside it, parsing and writing the same body with serde_json.
#![allow(clippy::unwrap_used, reason = "a benchmark fails as a test does")]

use std::sync::Arc;

use bytes::Bytes;
use divan::Bencher;
use divan::counter::BytesCount;
use proxium_engine::cache::{Destination, Prefix};
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::plan::{Mode, Settings};
use proxium_engine::savers::AppSettings;
use proxium_engine::wire::{Doc, Format, Request};
use proxium_engine::{Exchange, Outcome, Policy, Settle, prune};
use serde_json::{Value, json};

/// With 20 tools, these numbers of results make 400 KB, 1 MB, 2 MB and 4 MB.
const RESULTS: [usize; 4] = [60, 160, 325, 650];

fn main() {
    divan::main();
}

fn call(step: usize, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("toolu_{step:020}x"), "name": "Read", "input": input})
}

fn body(results: usize) -> Bytes {
    let properties = json!({"file_path": {"type": "string", "description": "A path."}, "offset": {"type": "integer"}, "limit": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["file_path"], "additionalProperties": false});
    let tool = |n: usize| json!({"name": if n == 0 { "Read".into() } else { format!("Tool{n}") }, "description": "Does a thing. ".repeat(90), "input_schema": schema});
    let listing: String = (1..=100)
        .map(|line| format!("{line}\t    let total = parts.iter().map(|p| p.get(\"n\")).sum();\n"))
        .collect();
    let mut messages = vec![json!({"role": "user", "content": "Fix the bug."})];
    for step in 0..results {
        let call = call(step, json!({"file_path": "src/a.rs"}));
        let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": listing});
        messages.extend([
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "user", "content": [result]}),
        ]);
    }
    json!({"model": "m", "system": "Be careful.", "tools": (0..20).map(tool).collect::<Value>(), "messages": messages}).to_string().into()
}

fn handle(body: &Bytes, recall: &Recall, pruning: prune::Mode) -> (Exchange, Vec<Bytes>) {
    let doc = Doc::from_bytes(body).unwrap();
    let request = Request::read(Format::Messages, &doc).unwrap();
    let policy = Policy {
        settings: &AppSettings::default()
            .with(Settings { mode: Mode::Shadow, ..Settings::default() })
            .with(prune::Settings { mode: pruning, ..prune::Settings::default() }),
        model: "m",
        ..Policy::default()
    };
    let mut exchange = Exchange::begin(&request, &Lookup::new(&request, "app"), recall, &policy);
    let upstream = exchange.upstream_body(&request, body);
    (exchange, upstream)
}

/// The journal after the step that led to this many results. The model plans, and marks every other output.
fn answer(results: usize, recall: &Recall, pruning: prune::Mode) -> Recall {
    let (exchange, upstream) = handle(&body(results - 1), recall, pruning);
    let upstream = String::from_utf8(upstream.concat()).unwrap();
    let id = upstream.rsplit_once(" · 100 lines").map(|(before, _)| &before[before.len() - 4..]);
    let text = id
        .filter(|_| results.is_multiple_of(2))
        .map(|id| format!("PRUNE: {id}"))
        .unwrap_or_default();
    let plan = json!([{"tool": "Read", "args": {"file_path": "src/b.rs"}, "guard": {"contains": "total"}}]);
    let mut relay = exchange.relay();
    let last_call = call(results - 1, json!({"proxium_next": plan}));
    let answer = json!({"content": [{"type": "text", "text": text}, last_call]});
    relay.whole(&answer.to_string().into()).unwrap();
    let (key, entry) = exchange
        .settle(&Outcome { answer: relay.take_answer(), ..Outcome::default() })
        .entry
        .unwrap();
    Recall { entries: [(key, Arc::new(entry))].into(), ..Recall::default() }
}

#[divan::bench(args = RESULTS, sample_count = 2000)]
fn engine(bencher: Bencher, results: usize) {
    let (body, recall) = (body(results), answer(results, &Recall::default(), prune::Mode::Off));
    assert!(handle(&body, &recall, prune::Mode::Off).0.needs().selected_after.is_some());
    bencher
        .counter(BytesCount::of_slice(&body))
        .bench(|| drop(handle(&body, &recall, prune::Mode::Off)));
}

#[divan::bench(sample_count = 2000)]
fn engine_with_30_marks(bencher: Bencher) {
    let recall = (1..=RESULTS[0])
        .fold(Recall::default(), |recall, results| answer(results, &recall, prune::Mode::On));
    let body = body(RESULTS[0]);
    let upstream = String::from_utf8(handle(&body, &recall, prune::Mode::On).1.concat()).unwrap();
    assert_eq!(upstream.matches("[pruned").count(), 30);
    bencher
        .counter(BytesCount::of_slice(&body))
        .bench(|| drop(handle(&body, &recall, prune::Mode::On)));
}

/// The part of `engine` that finds what the agent has changed since its last call, at 400 KB.
#[divan::bench(sample_count = 2000)]
fn diagnosis(bencher: Bencher) {
    let body = body(RESULTS[0]);
    let doc = Doc::from_bytes(&body).unwrap();
    let request = Request::read(Format::Messages, &doc).unwrap();
    let prefix = || {
        Prefix::of(
            divan::black_box(&request),
            Destination { provider: "p", model: "m", credential: 0 },
            0,
        )
    };
    let earlier = prefix();
    bencher.bench_local(|| {
        let now = prefix();
        (now, now.change_since(earlier, &request))
    });
}

#[divan::bench(args = RESULTS)]
fn parse_and_write(bencher: Bencher, results: usize) {
    let body = body(results);
    bencher
        .counter(BytesCount::of_slice(&body))
        .bench(|| drop(serde_json::to_vec(&serde_json::from_slice::<Value>(&body).unwrap())));
}
