//! Replay counts each real call once, says what it passes over, and its dollars add up.

use serde_json::{Value, json};

use crate::replay::{lines, replay_of};
use crate::support::*;

fn answer(id: &str, minute: usize, model: &str, usage: Value) -> Value {
    let message = json!({"id": id, "model": model, "content": [{"type": "text", "text": format!("At {minute}.")}], "usage": usage});
    json!({"type": "assistant", "timestamp": format!("2026-01-01T00:{minute:02}:00Z"), "message": message})
}

/// Claude Code's records of one turn for each minute, of $0.50 each.
fn turns(minutes: std::ops::Range<usize>, id: impl Fn(usize) -> String, model: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 100_000, "output_tokens": 0});
    let turn = |minute| {
        [
            json!({"type": "user", "message": {"content": "Go."}}),
            answer(&id(minute), minute, model, usage.clone()),
        ]
    };
    minutes.flat_map(turn).collect()
}

fn three_turns() -> Vec<Value> {
    turns(0..3, |minute| format!("m{minute}"), "claude-opus-4-5")
}

#[test]
fn ids_neither_merge_different_calls_nor_split_copies_of_one() {
    let one_id = lines(turns(0..3, |_| "same".to_owned(), "claude-opus-4-5"));
    assert_has!(replay_of(&[one_id.as_bytes()]), {"steps": 3, "usd": 1.5});
    let fork = lines(turns(0..4, |minute| format!("new{minute}"), "claude-opus-4-5"));
    assert_has!(replay_of(&[lines(three_turns()).as_bytes(), fork.as_bytes()]), {"steps": 4, "usd": 2});
}

#[test]
fn a_transcript_counts_the_same_after_other_tools_have_saved_it() {
    let clean = lines(three_turns());
    let expected = replay_of(&[clean.as_bytes()]);
    assert_has!(expected, {"steps": 3, "damaged_lines": 0});
    for copy in [
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
        clean.replace("100000", "100000.0").into(),
        clean.replace("100000", "\"100000\"").into(),
        clean.replace("Z\"", "+0000\"").replace("opus-4-5", "opus-4-5 ").into(),
        json!(three_turns()).to_string().into(),
        format!("{:#}", json!(three_turns())).into(),
    ] {
        assert_eq!(replay_of(&[&copy]), expected, "{}", String::from_utf8_lossy(&copy));
    }
}

#[test]
fn a_line_that_is_passed_over_is_reported() {
    let run = |id: &str| {
        json!({"id": id, "model": "claude-opus-4-5", "steps": [{"usage": {"input": 100_000}}]})
            .to_string()
    };
    let report =
        replay_of(&[format!("{}\n{}\n", run("a"), run("b").replace("}]", "},]")).as_bytes()]);
    assert_has!(report, {"runs": 1, "damaged_lines": 1});
    assert!(report["damaged_files"][0].as_str().unwrap().ends_with("0.jsonl"));
}

#[test]
fn one_priced_call_among_many_does_not_become_the_analysis() {
    let unpriced = crate::replay::recorded("new-model");
    let one = json!({"id": "one", "agent": "claude-code", "model": "claude-opus-4-5", "steps": [{"usage": {"input": 100}}]});
    let [alone, mixed] = [
        replay_of(&[unpriced.as_bytes()]),
        replay_of(&[unpriced.as_bytes(), lines([one]).as_bytes()]),
    ];
    assert_has!(mixed, {"steps": 7, "unpriced_steps": 6, "usd": 0.0005});
    assert_eq!(mixed["agents"][0]["advice"], alone["agents"][0]["advice"]);
}

#[test]
fn the_dollar_rows_add_up_when_output_was_not_logged() {
    let usage = json!({"cache_write": 30_100, "cache_read": 20_000, "output": 1});
    let run = json!({"model": "claude-opus-4-5", "steps": [{"text": "x".repeat(40_000), "usage": usage}]});
    let report = replay_of(&[lines([run]).as_bytes()]);
    let whole = report["usd"].as_f64().unwrap();
    let dollars = |row: &str| report["spent_on"][row].as_f64().unwrap() * whole;
    assert!(
        (dollars("writes") - 0.188125).abs() < 1e-4 && (dollars("cache_reads") - 0.01).abs() < 1e-4,
        "{report}"
    );
    assert!((report["unlogged_output_usd"].as_f64().unwrap() - 0.25).abs() < 1e-4, "{report}");
}

#[test]
fn a_history_is_repriced_as_another_model_or_by_a_price_file_however_that_was_saved() {
    let dir = scratch();
    let [runs, prices] = ["runs.jsonl", "prices.json"]
        .map(|name| dir.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&runs, lines(turns(0..3, |minute| minute.to_string(), "mine"))).unwrap();
    let usd = |flags: &[&str]| {
        serde_json::from_str::<Value>(&succeed(proxium(&["replay", &runs]).args(flags))).unwrap()["usd"]
            .take()
    };
    assert_eq!(usd(&["--price-as", "claude-opus-5-6"]), 1.2);
    assert!(
        complaint(&mut proxium(&["replay", &runs, "--price-as", "nothing"])).contains("nothing")
    );
    let text = "\u{feff}{\r\n\"MINE\": {\"input\": \"10\", \"cache_read\": 1.0, \"cache_write\": 1, \"output\": 1}}\r\n";
    for saved in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(&prices, saved).unwrap();
        assert_eq!(usd(&["--prices", &prices]), 3.0);
    }
}
