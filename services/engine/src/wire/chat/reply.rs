//! Writes a skip as a Chat answer.

use serde_json::{Value, json};

use super::request::wants_usage;
use crate::wire::request::Request;
use crate::wire::sse;
use crate::wire::synthetic::{SyntheticAnswer, SyntheticCall};

pub(in crate::wire) fn reply(request: &Request<'_>, answer: &SyntheticAnswer<'_>) -> String {
    let usage = json!({
        "prompt_tokens": answer.context_tokens,
        "completion_tokens": answer.output_tokens(),
        "total_tokens": answer.context_tokens + answer.output_tokens(),
        "prompt_tokens_details": {"cached_tokens": answer.context_tokens},
    });
    let spelled = |call: &SyntheticCall<'_>| {
        let function = json!({"name": call.tool.name, "arguments": call.arguments.to_string()});
        json!({"id": call.call_id, "type": "function", "function": function})
    };
    let mut message = json!({"role": "assistant", "content": null, "tool_calls": answer.calls.iter().map(spelled).collect::<Value>()});
    let envelope = |object: &str, choices: Value| {
        json!({
            "id": answer.id("chatcmpl-"), "object": object, "created": answer.now_ms / 1000,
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
    (0..answer.calls.len()).for_each(|index| message["tool_calls"][index]["index"] = json!(index));
    let chunk = |choices: Value| envelope("chat.completion.chunk", choices);
    let mut stream =
        sse::unnamed(chunk(json!([{"index": 0, "delta": message, "finish_reason": null}])));
    stream +=
        &sse::unnamed(chunk(json!([{"index": 0, "delta": {}, "finish_reason": "tool_calls"}])));
    if wants_usage(request) {
        stream += &sse::unnamed(with_usage(chunk(json!([]))));
    }
    stream + &sse::unnamed("[DONE]")
}
