//! Streams that have tripped gateways up.

use proxium_engine::wire::Ending;
use proxium_simulator::{Api, Heard};
use serde_json::{Value, json};

use crate::{State, relay, sse, through};

const PLANNED: &str = r#"{"path":"a","proxium_next":[{"tool":"read"}]}"#;

fn heard(api: Api, events: &[Value]) -> Heard {
    Heard::parse(api, &through(relay(api, State::On), [sse(events).as_bytes()]).0)
}

fn calls(heard: &Heard) -> Value {
    assert!(!heard.raw.contains("proxium_next"), "{}", heard.raw);
    heard.calls.iter().map(|call| json!([call.id, call.args])).collect()
}

fn chat(call: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

fn started(index: u8, id: &str) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use", "id": id, "name": "read"}})
}

fn input(index: u8, piece: &str) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": piece}})
}

fn stopped(index: u8) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

#[test]
fn a_chat_call_with_no_index_keeps_extra_content_that_comes_later() {
    let extra = json!({"google": {"thought_signature": "sig"}});
    let events = [
        chat(json!({"id": "a", "function": {"name": "read", "arguments": PLANNED}})),
        chat(json!({"extra_content": extra})),
        finish("stop"),
    ];
    let heard = heard(Api::Chat, &events);
    assert_eq!(calls(&heard), json!([["a", {"path": "a"}]]));
    let late = &heard.events[1]["choices"][0]["delta"]["tool_calls"][0];
    assert_eq!((&late["index"], &late["extra_content"]), (&json!(0), &extra));
    assert_eq!(
        through(relay(Api::Chat, State::On), [sse(&events).as_bytes()]).1.ending,
        Ending::Complete
    );
}

#[test]
fn two_chat_calls_at_index_0_with_arguments_as_objects_stay_two_calls() {
    let call = |id: &str| {
        chat(
            json!({"index": 0, "id": id, "function": {"name": "read", "arguments": {"path": id, "proxium_next": []}}}),
        )
    };
    assert_eq!(
        calls(&heard(Api::Chat, &[call("a"), call("b"), finish("tool_calls")])),
        json!([["a", {"path": "a"}], ["b", {"path": "b"}]])
    );
}

#[test]
fn chat_calls_with_no_ids_or_a_repeated_name_are_told_apart() {
    let piece = |arguments: &str| {
        chat(json!({"index": 0, "function": {"name": "read", "arguments": arguments}}))
    };
    let heard = heard(Api::Chat, &[piece("{\"n\":"), piece("1}"), piece(PLANNED), json!("[DONE]")]);
    assert_eq!(calls(&heard), json!([["", {"n": 1}], ["", {"path": "a"}]]));
    assert!(heard.calls.iter().all(|call| call.name == "read"));
}

#[test]
fn interleaved_deltas_give_whole_calls_in_order() {
    let (head, tail) = PLANNED.split_at(18);
    let open = |index: u8, id: &str| {
        chat(json!({"index": index, "id": id, "function": {"name": "read", "arguments": head}}))
    };
    let close = |index: u8| chat(json!({"index": index, "function": {"arguments": tail}}));
    let expected = json!([["a", {"path": "a"}], ["b", {"path": "a"}]]);
    let on_chat = heard(Api::Chat, &[open(0, "a"), open(1, "b"), close(1), close(0)]);
    assert_eq!((calls(&on_chat), on_chat.events.len()), (expected.clone(), 2));
    let events = [
        started(0, "a"),
        input(0, head),
        started(1, "b"),
        input(1, PLANNED),
        stopped(1),
        input(0, tail),
        stopped(0),
    ];
    assert_eq!(calls(&heard(Api::Messages, &events)), expected);
}

#[test]
fn a_character_split_across_chunks_or_deltas_arrives_intact() {
    let stream = sse(&[started(0, "a"), input(0, &PLANNED.replace("\"a\"", "\"€\"")), stopped(0)]);
    let (out, _) = through(relay(Api::Messages, State::On), stream.as_bytes().chunks(1));
    assert_eq!(calls(&Heard::parse(Api::Messages, &out)), json!([["a", {"path": "€"}]]));

    let (head, tail) = PLANNED.split_once("a\",").unwrap();
    let stream = sse(&[
        started(0, "a"),
        input(0, &format!("{head}HIGH")),
        input(0, &format!("LOW\",{tail}")),
        stopped(0),
    ]);
    let (out, _) = through(
        relay(Api::Messages, State::On),
        [stream.replace("HIGH", "\\ud83d").replace("LOW", "\\ude00").as_bytes()],
    );
    assert_eq!(calls(&Heard::parse(Api::Messages, &out)), json!([["a", {"path": "😀"}]]));
}

#[test]
fn a_responses_stream_with_no_indexes_numbers_or_done_event_is_cut() {
    let item = |arguments: &str| json!({"type": "function_call", "call_id": "a", "name": "read", "arguments": arguments});
    let added = json!({"type": "response.output_item.added", "item": item("")});
    let delta = json!({"type": "response.function_call_arguments.delta", "item_id": "fc_a", "delta": PLANNED});
    let done = json!({"type": "response.output_item.done", "item": item(PLANNED)});
    assert_eq!(
        calls(&heard(Api::Responses, &[added.clone(), delta.clone(), done.clone()])),
        json!([["a", {"path": "a"}]])
    );
    assert_eq!(calls(&heard(Api::Responses, &[done])), json!([["a", {"path": "a"}]]));

    let completed = json!({"type": "response.completed", "response": {"output": [item(PLANNED)]}});
    let (out, answer) =
        through(relay(Api::Responses, State::On), [sse(&[added, delta, completed]).as_bytes()]);
    assert!(
        !String::from_utf8(out).unwrap().contains("proxium_next")
            && answer.calls.len() == 1
            && answer.calls[0].plan.is_some()
    );
}

#[test]
fn a_messages_call_with_no_input_or_all_of_it_in_its_start_is_cut() {
    let mut whole = started(1, "b");
    whole["content_block"]["input"] = serde_json::from_str(PLANNED).unwrap();
    let heard = heard(
        Api::Messages,
        &[started(0, "a"), input(0, PLANNED), stopped(0), whole, input(1, ""), stopped(1)],
    );
    assert_eq!(calls(&heard), json!([["a", {"path": "a"}], ["b", {"path": "a"}]]));
}

#[test]
fn a_last_event_with_no_blank_line_is_still_cut() {
    let stream =
        sse(&[chat(json!({"id": "a", "function": {"name": "read", "arguments": PLANNED}}))]);
    let (out, _) = through(relay(Api::Chat, State::On), [stream.trim_end().as_bytes()]);
    assert_eq!(calls(&Heard::parse(Api::Chat, &out)), json!([["a", {"path": "a"}]]));
}

#[test]
fn arguments_that_do_not_parse_go_out_unchanged_and_give_no_plan() {
    let broken = &PLANNED[..30];
    for (api, events, arguments) in [
        (Api::Messages, vec![started(0, "a"), input(0, broken), stopped(0)], broken),
        (
            Api::Chat,
            vec![
                chat(json!({"id": "a", "function": {"name": "read", "arguments": broken}})),
                finish("length"),
            ],
            broken,
        ),
        (
            Api::Chat,
            vec![
                chat(json!({"id": "a", "function": {"name": "read", "arguments": "{}"}})),
                chat(json!({"function": {"arguments": "x"}})),
                finish("stop"),
            ],
            "{}x",
        ),
    ] {
        let (out, answer) = through(relay(api, State::On), [sse(&events).as_bytes()]);
        assert_eq!(
            (&Heard::parse(api, &out).calls[0].args, &answer.calls[0].plan),
            (&json!(arguments), &None)
        );
    }
}

#[test]
fn text_goes_out_at_once_and_a_call_as_soon_as_it_is_complete() {
    let (head, tail) = PLANNED.split_at(18);
    let said = json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm"}});
    let opened =
        chat(json!({"index": 0, "id": "a", "function": {"name": "read", "arguments": head}}));
    for (api, steps) in [
        (
            Api::Messages,
            vec![
                (said, true),
                (started(1, "a"), false),
                (input(1, PLANNED), false),
                (json!({"type": "ping"}), true),
                (stopped(1), true),
                (started(2, "b"), false),
            ],
        ),
        (
            Api::Chat,
            vec![
                (opened, false),
                (json!({"choices": [{"delta": {"content": "Hm"}}]}), true),
                (chat(json!({"index": 0, "function": {"arguments": tail}})), true),
            ],
        ),
    ] {
        let mut relay = relay(api, State::On);
        for (event, goes_out) in steps {
            let mut out = Vec::new();
            relay.push(sse(std::slice::from_ref(&event)).as_bytes(), &mut out);
            assert_eq!(!out.is_empty(), goes_out, "{event}");
        }
    }
}

#[test]
fn the_last_event_waits_until_it_is_released() {
    for (api, last) in [
        (Api::Messages, json!({"type": "message_stop"})),
        (Api::Chat, json!("[DONE]")),
        (Api::Responses, json!({"type": "response.completed"})),
    ] {
        let (mut relay, mut out, last) = (relay(api, State::On), Vec::new(), sse(&[last]));
        relay.push(format!(": before\n\n{last}").as_bytes(), &mut out);
        assert!(relay.has_ended() && out == b": before\n\n");
        relay.release(&mut out);
        assert!(out.ends_with(last.as_bytes()));
    }
}

#[test]
fn every_choice_is_cut_and_only_the_first_is_followed() {
    let choice = |index: u8| json!({"index": index, "delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "read", "arguments": PLANNED}}]}});
    let (out, answer) = through(
        relay(Api::Chat, State::On),
        [sse(&[json!({"choices": [choice(1), choice(0)]})]).as_bytes()],
    );
    let heard = Heard::parse(Api::Chat, &out);
    assert_eq!(
        (calls(&heard), heard.events.len(), answer.calls.len()),
        (json!([["a", {"path": "a"}]]), 2, 1)
    );
}

#[test]
fn arguments_that_a_server_repeats_are_cut_in_every_copy() {
    let item =
        json!({"type": "function_call", "call_id": "a", "name": "read", "arguments": PLANNED});
    let delta = json!({"type": "response.function_call_arguments.delta", "delta": PLANNED});
    let events = [
        json!({"type": "response.output_item.added", "item": item}),
        delta,
        json!({"type": "response.output_item.done", "item": item}),
    ];
    assert_eq!(calls(&heard(Api::Responses, &events)), json!([["a", {"path": "a"}]]));

    let call =
        json!({"id": "a", "type": "function", "function": {"name": "read", "arguments": PLANNED}});
    let again = json!({"choices": [{"index": 0, "message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    assert_eq!(calls(&heard(Api::Chat, &[chat(call), again])), json!([["a", {"path": "a"}]]));
}

#[test]
fn a_function_call_beside_a_custom_one_is_cut() {
    let both = json!([{"index": 0, "id": "c", "type": "custom", "custom": {"input": "free"}}, {"index": 1, "id": "a", "function": {"name": "read", "arguments": PLANNED}}]);
    let heard =
        heard(Api::Chat, &[json!({"choices": [{"index": 0, "delta": {"tool_calls": both}}]})]);
    assert!(calls(&heard) == json!([["a", {"path": "a"}]]) && heard.raw.contains("free"));
}

#[test]
fn output_and_memory_do_not_multiply_with_the_number_of_calls() {
    let many: Vec<Value> = (0..5000)
        .map(|n| json!({"id": n.to_string(), "function": {"name": "read", "arguments": "{}"}}))
        .collect();
    let stream = sse(&[
        json!({"unknown": "x".repeat(50_000), "choices": [{"delta": {"tool_calls": many}}]}),
    ]);
    let (mut relay, mut out) = (relay(Api::Chat, State::On), Vec::new());
    relay.push(stream.as_bytes(), &mut out);
    assert!(relay.is_over_limit() && out.len() < stream.len());
}
