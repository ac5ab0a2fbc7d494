//! For any text and any chunking, the agent gets the text less its trailing marks, and nothing else changes.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::{State, relay, sse, through};

const MARKS: [&str; 4] =
    ["PRUNE: k3Fq", "PRUNE:Zp81 \r", "KEEP: Zp81 \"é\\n\" \"😀\"", "KEEP: a \"\""];
const NEAR_MARKS: [&str; 10] = [
    "",
    "  ",
    "P",
    "PRUNE:",
    "PRUNE: old branches",
    "KEEP: a",
    "KEEP: a \"open",
    " PRUNE: k3Fq",
    "\\nPRUNE: k3Fq",
    "KEEPER",
];

fn lines() -> impl Strategy<Value = Vec<String>> {
    let line = prop_oneof![
        select(&MARKS[..]).prop_map(String::from),
        select(&NEAR_MARKS[..]).prop_map(String::from),
        "[a-z \"\\\\:\u{e9}\u{1f600}]{0,12}",
    ];
    prop::collection::vec(line, 0..7)
}

/// Worked out from whole lines, with no parser.
fn less_trailing_marks(lines: &[String]) -> String {
    let is_mark = |line: &String| MARKS.contains(&line.as_str());
    let tail = lines
        .iter()
        .rposition(|line| !is_mark(line) && !line.trim().is_empty())
        .map_or(0, |last| last + 1);
    match (tail..lines.len()).find(|at| is_mark(&lines[*at])) {
        Some(first) => lines[..first].iter().map(|line| format!("{line}\n")).collect(),
        None => lines.join("\n"),
    }
}

fn events(api: Api, text: &str, piece: usize, ends_on_text: bool) -> Vec<Value> {
    let pieces: Vec<String> =
        text.chars().collect::<Vec<_>>().chunks(piece).map(String::from_iter).collect();
    let part = json!({"type": "output_text", "text": text});
    let item = json!({"type": "message", "role": "assistant", "content": [part]});
    let chunk = |delta: Value, finish: Value| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let delta = |piece: &String| match api {
        Api::Messages => {
            json!({"type": "content_block_delta", "index": 3, "delta": {"type": "text_delta", "text": piece}})
        }
        Api::Chat => chunk(json!({"content": piece}), Value::Null),
        Api::Responses => {
            json!({"type": "response.output_text.delta", "item_id": "m", "delta": piece})
        }
    };
    let mut events: Vec<Value> = pieces.iter().map(delta).collect();
    match (api, events.last_mut()) {
        (Api::Messages, _) => events
            .extend([json!({"type": "content_block_stop", "index": 3}), json!({"type": "message_stop"})]),
        (Api::Chat, Some(last)) if ends_on_text => last["choices"][0]["finish_reason"] = json!("stop"),
        (Api::Chat, _) => events.extend([chunk(json!({}), json!("stop")), json!("[DONE]")]),
        (Api::Responses, _) => events.extend([
            json!({"type": "response.output_text.done", "text": text}),
            json!({"type": "response.content_part.done", "part": part}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"status": "completed", "output": [item]}}),
        ]),
    }
    events
}

/// The deltas' text, and every event with that taken out and with repeats left out.
fn read(stream: &[u8]) -> (String, Vec<Value>) {
    let data =
        str::from_utf8(stream).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
    let (mut text, mut rest) = (String::new(), Vec::new());
    for mut event in data.map(|data| serde_json::from_str(data).unwrap_or(json!(data))) {
        let place = ["/delta/text", "/choices/0/delta/content", "/delta"]
            .into_iter()
            .find(|path| event.pointer(path).is_some());
        if let Some(piece) = place.and_then(|path| event.pointer_mut(path)) {
            text += piece.take().as_str().unwrap();
        }
        rest.push(event);
    }
    rest.dedup();
    (text, rest)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn streamed(api in select(&Api::ALL[..]), lines in lines(), piece in 1..30usize, chunk in 1..200usize, ends_on_text: bool) {
        let (text, expected) = (lines.join("\n"), less_trailing_marks(&lines));
        let stream = sse(&events(api, &text, piece, ends_on_text));
        let (out, answer) = through(relay(api, State::Pruning), stream.as_bytes().chunks(chunk));
        let (heard, rest) = read(&out);
        prop_assert_eq!((&heard, &answer.text), (&expected, &expected));
        // Only Responses repeats the text, in its last four events.
        let (_, mut others) = read(stream.as_bytes());
        let repeats = if api == Api::Responses { 4 } else { 0 };
        others.truncate(others.len() - repeats);
        others.extend(events(api, &expected, 1, false).into_iter().rev().take(repeats).rev());
        prop_assert_eq!(rest, others);
        if !text.contains(['P', 'K']) {
            prop_assert_eq!(out, stream.into_bytes());
        }
    }

    #[test]
    fn whole(api in select(&Api::ALL[..]), lines in lines()) {
        let body = |text: &str| match api {
            Api::Messages => json!({"content": [{"type": "text", "text": text}], "n": 1.5}),
            Api::Chat => json!({"choices": [{"message": {"content": text}}]}),
            Api::Responses => json!({"output": [{"type": "message", "role": "assistant", "content": [{"text": text}]}]}),
        }.to_string().into_bytes();
        prop_assert_eq!(relay(api, State::Pruning).whole(&body(&lines.join("\n")).into()).unwrap().concat(), body(&less_trailing_marks(&lines)));
    }
}

#[test]
fn text_goes_out_at_once_and_a_surrogate_pair_may_be_cut_beside_a_mark() {
    let delta = |escaped: &str| {
        format!("data: {{\"type\":\"response.output_text.delta\",\"delta\":\"{escaped}\"}}\n\n")
    };
    let mut relay = relay(Api::Responses, State::Pruning);
    for (piece, sent) in [
        ("Fine \\ud83d", "Fine \\ud83d"),
        ("\\ude00\\nPR", "\\ude00\\n"),
        ("OSE", "PROSE"),
        ("\\nPRUNE: ab\\n", "\\n"),
    ] {
        let mut out = Vec::new();
        relay.push(delta(piece).as_bytes(), &mut out);
        assert_eq!(String::from_utf8(out).unwrap(), delta(sent));
    }
}
