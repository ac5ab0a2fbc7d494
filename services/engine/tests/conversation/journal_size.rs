//! The journal grows no faster than its conversation.

use std::sync::Arc;

use bytes::Bytes;
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::savers::AppSettings;
use proxium_engine::wire::{Doc, Format, Request};
use proxium_engine::{Exchange, Outcome, Policy, prune};
use serde_json::json;

/// The bytes stored after each turn so far, where the model marks every output.
fn stored_bytes(turns: usize) -> Vec<usize> {
    let mut messages = json!({"role": "user", "content": "Go."}).to_string();
    let (mut recall, mut stored) = (Recall::default(), vec![0]);
    let pruning = prune::Settings {
        mode: prune::Mode::On,
        min_output_chars: 200.try_into().unwrap(),
        drop_thinking: false,
    };
    for turn in 0..turns {
        let body = Bytes::from(format!(r#"{{"model":"m","messages":[{messages}]}}"#));
        let doc = Doc::from_bytes(&body).unwrap();
        let request = Request::read(Format::Messages, &doc).unwrap();
        let policy = Policy {
            settings: AppSettings { prune: pruning, ..AppSettings::default() },
            model: "m",
            seed: turn as u128,
            ..Policy::default()
        };
        let mut exchange =
            Exchange::begin(&request, &Lookup::new(&request, "app"), &recall, &policy);
        let sent = String::from_utf8(exchange.upstream_body(&request, &body).concat()).unwrap();
        assert_eq!(sent.matches("[pruned").count(), turn.saturating_sub(1));

        let id =
            sent.rsplit_once("\\n- ").map_or("none", |(_, line)| line.split(' ').next().unwrap());
        let call = json!({"type": "tool_use", "id": format!("toolu_{turn:020}x"), "name": "read", "input": {}});
        let content = json!([{"type": "text", "text": format!("PRUNE: {id}")}, call]);
        let mut relay = exchange.relay();
        let answer = json!({"content": content, "usage": {"input_tokens": 1000}});
        relay.whole(&answer.to_string().into()).unwrap();
        let outcome = Outcome { answer: relay.take_answer(), ..Outcome::default() };
        let (key, entry) = exchange.settle(&outcome).entry.unwrap();
        let (bytes, state) = entry.encode_apart();
        stored.push(stored[turn] + bytes.len() + state.map_or(0, |row| row.bytes.len()));
        recall = Recall { entries: [(key, Arc::new(entry))].into(), ..Recall::default() };

        let result =
            json!({"type": "tool_result", "tool_use_id": call["id"], "content": "x".repeat(300)});
        let (asked, given) = (
            json!({"role": "assistant", "content": [call]}),
            json!({"role": "user", "content": [result]}),
        );
        messages += &format!(",{asked},{given}");
    }
    stored
}

#[test]
fn a_thousand_turns_with_pruning_take_at_most_twelve_times_the_journal_of_a_hundred() {
    let stored = stored_bytes(1000);
    println!("{} bytes, then {}", stored[100], stored[1000]);
    assert!(stored[1000] <= 12 * stored[100]);
}
