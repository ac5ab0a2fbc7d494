//! Writes a skip as a Chat answer.

use serde_json::{Value, json};

use super::request::wants_usage;
use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::SyntheticCall;

pub(in crate::wire) fn reply(request: &Request<'_>, call: &SyntheticCall<'_>) -> String {
    let usage = json!({
        "prompt_tokens": call.context_tokens,
        "completion_tokens": call.output_tokens(),
        "total_tokens": call.context_tokens + call.output_tokens(),
        "prompt_tokens_details": {"cached_tokens": call.context_tokens},
    });
    let function = json!({"name": call.tool.name, "arguments": call.arguments.to_string()});
    let mut message = json!({
        "role": "assistant", "content": null,
        "tool_calls": [{"id": call.call_id, "type": "function", "function": function}],
    });
    let envelope = |object: &str, choices: Value| {
        json!({
            "id": call.id("chatcmpl-"), "object": object, "created": call.unix_seconds,
            "model": request.model, "choices": choices,
        })
    };
    let with_usage = |mut envelope: Value| {
        envelope["usage"] = usage.clone();
        envelope
    };
    if !request.stream {
        let choice = json!({"index": 0, "message": message, "finish_reason": "tool_calls"});
        return with_usage(envelope("chat.completion", json!([choice]))).to_string();
    }
    message["tool_calls"][0]["index"] = json!(0);
    let chunk = |choices: Value| envelope("chat.completion.chunk", choices);
    let mut stream = sse::unnamed(chunk(json!([{"index": 0, "delta": message, "finish_reason": null}])));
    stream += &sse::unnamed(chunk(json!([{"index": 0, "delta": {}, "finish_reason": "tool_calls"}])));
    if wants_usage(request) {
        stream += &sse::unnamed(with_usage(chunk(json!([]))));
    }
    stream + &sse::unnamed("[DONE]")
}
