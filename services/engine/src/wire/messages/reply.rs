//! Writes a skip as a Messages answer.

use serde_json::{Value, json};

use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::{SyntheticAnswer, SyntheticCall};

pub(in crate::wire) fn reply(request: &Request<'_>, answer: &SyntheticAnswer<'_>) -> String {
    let usage = json!({
        "input_tokens": 0,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": answer.context_tokens,
        "output_tokens": answer.output_tokens(),
    });
    let block = |call: &SyntheticCall<'_>, input: &Value| json!({"type": "tool_use", "id": call.call_id, "name": call.tool.name, "input": input});
    let message = |content: Value, stop_reason: Value| {
        json!({
            "id": answer.id("msg_"), "type": "message", "role": "assistant", "model": request.model,
            "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage,
        })
    };
    if !request.stream {
        return message(
            answer.calls.iter().map(|call| block(call, call.arguments)).collect(),
            json!("tool_use"),
        )
        .to_string();
    }
    let mut events =
        vec![json!({"type": "message_start", "message": message(json!([]), Value::Null)})];
    for (index, call) in answer.calls.iter().enumerate() {
        let input = json!({"type": "input_json_delta", "partial_json": call.arguments.to_string()});
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block(call, &json!({}))}),
            json!({"type": "content_block_delta", "index": index, "delta": input}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use", "stop_sequence": null}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    events
        .iter()
        .map(|event| sse::named(event["type"].as_str().unwrap_or_default(), event))
        .collect()
}
