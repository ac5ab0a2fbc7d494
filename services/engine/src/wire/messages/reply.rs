//! Writes a skip as a Messages answer.

use serde_json::{Value, json};

use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::SyntheticCall;

pub(in crate::wire) fn reply(request: &Request<'_>, call: &SyntheticCall<'_>) -> String {
    let usage = json!({
        "input_tokens": 0,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": call.context_tokens,
        "output_tokens": call.output_tokens(),
    });
    let block = |input: &Value| json!({"type": "tool_use", "id": call.call_id, "name": call.tool.name, "input": input});
    let message = |content: Value, stop_reason: Value| {
        json!({
            "id": call.id("msg_"), "type": "message", "role": "assistant", "model": request.model,
            "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage,
        })
    };
    if !request.stream {
        return message(json!([block(call.arguments)]), json!("tool_use")).to_string();
    }
    let input = json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()});
    [
        json!({"type": "message_start", "message": message(json!([]), Value::Null)}),
        json!({"type": "content_block_start", "index": 0, "content_block": block(&json!({}))}),
        json!({"type": "content_block_delta", "index": 0, "delta": input}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use", "stop_sequence": null}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
    .iter()
    .map(|event| sse::named(event["type"].as_str().unwrap_or_default(), event))
    .collect()
}
