//! Writes a skip as a response.

use serde_json::{Value, json};

use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::{SyntheticAnswer, SyntheticCall};

pub(in crate::wire) fn reply(request: &Request<'_>, answer: &SyntheticAnswer<'_>) -> String {
    let response = |status: &str, output: Value, usage: Value| {
        json!({
            "id": answer.id("resp_"), "object": "response", "created_at": answer.now_ms / 1000, "status": status,
            "error": null, "incomplete_details": null, "model": request.model, "output": output,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": usage,
        })
    };
    let usage = json!({
        "input_tokens": answer.context_tokens,
        "input_tokens_details": {"cached_tokens": answer.context_tokens},
        "output_tokens": answer.output_tokens(),
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": answer.context_tokens + answer.output_tokens(),
    });
    let completed = response(
        "completed",
        answer.calls.iter().map(|call| item(call, "completed")).collect(),
        usage,
    );
    if !request.stream {
        return completed.to_string();
    }
    // Codex needs only two of these events, but opencode needs them all.
    let started = response("in_progress", json!([]), Value::Null);
    let mut events = vec![
        ("created".to_owned(), json!({"response": started})),
        ("in_progress".to_owned(), json!({"response": started})),
    ];
    for (index, call) in answer.calls.iter().enumerate() {
        let done = item(call, "completed");
        let (kind, key) = spelling(call);
        let mut added = item(call, "in_progress");
        added[key] = json!("");
        events.extend([
            ("output_item.added".to_owned(), json!({"output_index": index, "item": added})),
            (
                format!("{kind}_{key}.delta"),
                json!({"item_id": done["id"], "output_index": index, "delta": done[key]}),
            ),
            (
                format!("{kind}_{key}.done"),
                json!({"item_id": done["id"], "output_index": index, "name": call.tool.name, key: done[key]}),
            ),
            ("output_item.done".to_owned(), json!({"output_index": index, "item": done})),
        ]);
    }
    events.push(("completed".to_owned(), json!({"response": completed})));
    let numbered = events.into_iter().enumerate().map(|(number, (name, mut event))| {
        let name = format!("response.{name}");
        event["type"] = json!(name);
        event["sequence_number"] = json!(number);
        sse::named(&name, event)
    });
    numbered.collect()
}

/// The item's type, and its member for the arguments.
fn spelling(call: &SyntheticCall<'_>) -> (&'static str, &'static str) {
    if call.arguments.is_string() {
        ("custom_tool_call", "input")
    } else {
        ("function_call", "arguments")
    }
}

fn item(call: &SyntheticCall<'_>, status: &str) -> Value {
    let (kind, key) = spelling(call);
    let (id, text) = match call.arguments.as_str() {
        Some(script) => (call.id("ctc_"), script.to_owned()),
        None => (call.id("fc_"), call.arguments.to_string()),
    };
    let mut item = json!({"type": kind, "id": id, "call_id": call.call_id, "name": call.tool.name, key: text, "status": status});
    if !call.tool.namespace.is_empty() {
        item["namespace"] = json!(call.tool.namespace);
    }
    item
}
