//! Writes a [`Move`] in each format, whole or as a stream.

use std::hash::{BuildHasher, RandomState};

use serde_json::{Value, json};

use super::{Bill, Move, Raw, Seen};
use crate::{Api, text};

/// Characters in one delta.
const PIECE: usize = 23;

pub(super) fn answer(seen: &Seen, mut answer: Move, bill: Bill) -> Raw {
    for call in answer.calls.iter_mut().filter(|call| call.id.is_empty()) {
        call.id = fresh(if seen.api == Api::Messages { "toolu_" } else { "call_" });
    }
    let model = answer.model.clone().map_or_else(|| seen.body["model"].clone(), Value::from);
    let (whole, events) = match seen.api {
        Api::Messages => messages(seen, &answer, &model, bill),
        Api::Chat => chat(seen, &answer, &model, bill),
        Api::Responses => responses(seen, &answer, &model, bill),
    };
    if seen.body["stream"] != true {
        return Raw::json(200, whole);
    }
    let framed = events.iter().map(|event| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    });
    Raw::events(framed.chain((seen.api == Api::Chat).then(|| "data: [DONE]\n\n".to_owned())))
}

fn fresh(prefix: &str) -> String {
    format!(
        "{prefix}s{:016x}{:08x}",
        RandomState::new().hash_one(0),
        RandomState::new().hash_one(1) as u32
    )
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(PIECE).map(String::from_iter).collect()
}

fn with(mut object: Value, changes: Value) -> Value {
    changes.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    object
}

fn messages(seen: &Seen, answer: &Move, model: &Value, bill: Bill) -> (Value, Vec<Value>) {
    let said = (!answer.text.is_empty()).then(|| json!({"type": "text", "text": answer.text}));
    let calls = answer.calls.iter().map(
        |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}),
    );
    let mut prefix = seen.prefix.clone();
    let mut content = Vec::<Value>::new();
    for block in said.into_iter().chain(calls) {
        if answer.thinks && content.last().is_none_or(|before| before["type"] == "tool_use") {
            content.push(json!({"type": "thinking", "thinking": "Let me see.", "signature": fresh(&prefix.signature())}));
        }
        prefix.push("assistant", &block);
        content.push(block);
    }
    let stop_reason = match answer.calls.is_empty() {
        _ if seen.is_ping() => "max_tokens",
        true => "end_turn",
        false => "tool_use",
    };
    let mut usage = json!({
        "input_tokens": bill.input, "cache_read_input_tokens": bill.cache_read,
        "cache_creation_input_tokens": bill.cache_write + bill.cache_write_1h, "output_tokens": bill.output,
    });
    if bill.cache_write_1h > 0 {
        usage["cache_creation"] = json!({"ephemeral_5m_input_tokens": bill.cache_write, "ephemeral_1h_input_tokens": bill.cache_write_1h});
    }
    let whole = json!({
        "id": fresh("msg_"), "type": "message", "role": "assistant", "model": model, "content": content,
        "stop_reason": stop_reason, "stop_sequence": null, "usage": usage,
    });

    let started = with(
        whole.clone(),
        json!({"content": [], "stop_reason": null, "usage": with(usage, json!({"output_tokens": 1}))}),
    );
    let mut events = vec![json!({"type": "message_start", "message": started})];
    for (index, block) in content.iter().enumerate() {
        let (emptied, kind, key, all) = match text(&block["type"]) {
            "text" => (json!({"text": ""}), "text_delta", "text", text(&block["text"]).to_owned()),
            "thinking" => (
                json!({"thinking": "", "signature": ""}),
                "thinking_delta",
                "thinking",
                text(&block["thinking"]).to_owned(),
            ),
            _ => (
                json!({"input": {}}),
                "input_json_delta",
                "partial_json",
                block["input"].to_string(),
            ),
        };
        let deltas = pieces(&all).into_iter().map(|piece| json!({"type": kind, key: piece}));
        let signature = block
            .get("signature")
            .map(|signature| json!({"type": "signature_delta", "signature": signature}));
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block.clone(), emptied)}));
        events.extend(
            deltas.chain(signature).map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let mut delta = json!({"stop_reason": stop_reason, "stop_sequence": null});
    if seen.body["safeguards"].is_array() {
        delta["safeguard_results"] = verdicts(answer);
    }
    events.push(
        json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": bill.output}}),
    );
    events.push(json!({"type": "message_stop"}));
    (whole, events)
}

fn verdicts(answer: &Move) -> Value {
    let verdict = json!({"type": "evaluated", "outcome": if answer.flagged { "flagged" } else { "not_flagged" }});
    let tool_uses: Value =
        answer.calls.iter().map(|call| (call.id.clone(), verdict.clone())).collect();
    json!([{"type": "dangerous_tool_use", "status": {"type": "available", "tool_uses": tool_uses}}])
}

fn openai_usage(bill: Bill, input: &str, output: &str) -> Value {
    let all_input = bill.input + bill.cache_read + bill.cache_write;
    json!({
        input: all_input, output: bill.output, "total_tokens": all_input + bill.output,
        format!("{input}_details"): {"cached_tokens": bill.cache_read, "cache_write_tokens": bill.cache_write},
        format!("{output}_details"): {"reasoning_tokens": 0},
    })
}

fn chat(seen: &Seen, answer: &Move, model: &Value, bill: Bill) -> (Value, Vec<Value>) {
    let envelope = json!({"id": fresh("chatcmpl-"), "object": "chat.completion.chunk", "created": 1, "model": model});
    let usage = openai_usage(bill, "prompt_tokens", "completion_tokens");
    let finish = if answer.calls.is_empty() { "stop" } else { "tool_calls" };
    let mut message =
        json!({"role": "assistant", "content": Some(&answer.text).filter(|text| !text.is_empty())});
    let mut deltas = vec![json!({"role": "assistant"})];
    deltas.extend(pieces(&answer.text).into_iter().map(|piece| json!({"content": piece})));
    let mut calls = Vec::new();
    for (index, call) in answer.calls.iter().enumerate() {
        let spelled = |arguments: &str| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
        calls.push(spelled(&call.args.to_string()));
        deltas.push(json!({"tool_calls": [with(spelled(""), json!({"index": index}))]}));
        let rest = pieces(&call.args.to_string()).into_iter();
        deltas.extend(rest.map(
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
        ));
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let chunk = |delta: Value, finish: Option<&str>| {
        with(
            envelope.clone(),
            json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}),
        )
    };
    let mut events: Vec<Value> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    events.push(chunk(json!({}), Some(finish)));
    if seen.body["stream_options"]["include_usage"] == true {
        events.push(with(envelope.clone(), json!({"choices": [], "usage": usage})));
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    (
        with(envelope, json!({"object": "chat.completion", "choices": [choice], "usage": usage})),
        events,
    )
}

fn responses(seen: &Seen, answer: &Move, model: &Value, bill: Bill) -> (Value, Vec<Value>) {
    let part = json!({"type": "output_text", "text": answer.text, "annotations": []});
    let said = json!({"type": "message", "id": fresh("msg_"), "role": "assistant", "status": "completed", "content": [part]});
    let calls = answer.calls.iter().map(|call| {
        let kind = match &call.args {
            Value::String(input) => {
                json!({"type": "custom_tool_call", "id": fresh("ctc_"), "input": input})
            }
            args => {
                json!({"type": "function_call", "id": fresh("fc_"), "arguments": args.to_string()})
            }
        };
        with(kind, json!({"call_id": call.id, "name": call.name, "status": "completed"}))
    });
    let output: Vec<Value> =
        Some(said).filter(|_| !answer.text.is_empty()).into_iter().chain(calls).collect();
    let whole = json!({
        "id": fresh("resp_"), "object": "response", "created_at": 1, "status": "completed", "model": model, "output": output,
        "instructions": seen.body["instructions"], "tools": seen.body["tools"],
        "usage": openai_usage(bill, "input_tokens", "output_tokens"),
    });

    let mut events = Vec::new();
    let mut send = |name: &str, fields: Value| {
        events.push(with(
            json!({"type": format!("response.{name}"), "sequence_number": events.len()}),
            fields,
        ))
    };
    send(
        "created",
        json!({"response": with(whole.clone(), json!({"status": "in_progress", "output": [], "usage": null}))}),
    );
    for (index, item) in output.iter().enumerate() {
        let (emptied, name, key, all) = match text(&item["type"]) {
            "message" => (json!({"content": []}), "output_text", "text", answer.text.as_str()),
            "function_call" => (
                json!({"arguments": ""}),
                "function_call_arguments",
                "arguments",
                text(&item["arguments"]),
            ),
            _ => (json!({"input": ""}), "custom_tool_call_input", "input", text(&item["input"])),
        };
        let place = json!({"item_id": item["id"], "output_index": index, "content_index": 0});
        send(
            "output_item.added",
            json!({"output_index": index, "item": with(item.clone(), with(emptied, json!({"status": "in_progress"})))}),
        );
        pieces(all).into_iter().for_each(|piece| {
            send(&format!("{name}.delta"), with(place.clone(), json!({"delta": piece})))
        });
        send(&format!("{name}.done"), with(place, json!({key: all})));
        send("output_item.done", json!({"output_index": index, "item": item}));
    }
    send("completed", json!({"response": whole}));
    (whole, events)
}
