//! Writes a skip as a response.

use serde_json::{Value, json};

use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::SyntheticCall;

pub(in crate::wire) fn reply(request: &Request<'_>, call: &SyntheticCall<'_>) -> String {
    let (item_id, arguments) = (call.id("fc_"), call.arguments.to_string());
    let item = |status: &str, arguments: &str| {
        let mut item = json!({
            "type": "function_call", "id": item_id, "call_id": call.call_id,
            "name": call.tool.name, "arguments": arguments, "status": status,
        });
        if !call.tool.namespace.is_empty() {
            item["namespace"] = json!(call.tool.namespace);
        }
        item
    };
    let response = |status: &str, output: Value, usage: Value| {
        json!({
            "id": call.id("resp_"), "object": "response", "created_at": call.unix_seconds, "status": status,
            "error": null, "incomplete_details": null, "model": request.model, "output": output,
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": usage,
        })
    };
    let usage = json!({
        "input_tokens": call.context_tokens,
        "input_tokens_details": {"cached_tokens": call.context_tokens},
        "output_tokens": call.output_tokens(),
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": call.context_tokens + call.output_tokens(),
    });
    let completed = response("completed", json!([item("completed", &arguments)]), usage);
    if !request.stream {
        return completed.to_string();
    }
    // Codex needs only two of these events, but opencode needs them all.
    let started = response("in_progress", json!([]), Value::Null);
    let events = [
        ("created", json!({"response": started})),
        ("in_progress", json!({"response": started})),
        ("output_item.added", json!({"output_index": 0, "item": item("in_progress", "")})),
        ("function_call_arguments.delta", json!({"item_id": item_id, "output_index": 0, "delta": arguments})),
        (
            "function_call_arguments.done",
            json!({"item_id": item_id, "output_index": 0, "name": call.tool.name, "arguments": arguments}),
        ),
        ("output_item.done", json!({"output_index": 0, "item": item("completed", &arguments)})),
        ("completed", json!({"response": completed})),
    ];
    let numbered = events.into_iter().enumerate().map(|(number, (name, mut event))| {
        let name = format!("response.{name}");
        event["type"] = json!(name);
        event["sequence_number"] = json!(number);
        sse::named(&name, event)
    });
    numbered.collect()
}
