//! Reads a Messages answer, whole or block by block.

use crate::ledger::Usage;
use crate::wire::answer::{Answer, Cutter, Ending, tokens};
use crate::wire::json::Json;
use crate::wire::request::ToolName;
use crate::wire::splice::Splice;

pub(in crate::wire) fn read_answer(message: Json<'_>, cutter: &mut Cutter, splice: &mut Splice) {
    cutter.identify(message);
    for block in message.get("content").items() {
        if block.get("type").is("tool_use") {
            let tool = tool_of(block);
            let cut = cutter.cut_value(&tool, block.get("input"), splice);
            cutter.record(block.get("id").escaped(), tool, cut);
        } else {
            cutter.strip(block.get("text"), splice);
            read_block(block, &mut cutter.answer);
        }
    }
    read_progress(message, message.get("usage"), &mut cutter.answer);
    if message.get("type").is("error") {
        cutter.answer.ending = failure(message.get("error"));
    }
}

pub(super) fn tool_of(block: Json<'_>) -> ToolName {
    ToolName::new(Json::default(), block.get("name"))
}

/// Reads a block that is no call, or a delta of one.
pub(super) fn read_block(block: Json<'_>, answer: &mut Answer) {
    match block.get("type").escaped() {
        kind @ ("text" | "text_delta") => {
            if kind == "text" {
                answer.begin_text();
            }
            answer.text.push_str(&block.get("text").text());
        }
        "thinking" | "redacted_thinking" | "signature_delta" => {
            answer.signed_calls = answer.calls.len();
            if answer.signature.is_empty() {
                answer.signature = block.get("signature").or(block.get("data")).escaped().to_owned();
            }
        }
        _ => {}
    }
}

pub(super) fn read_progress(holder: Json<'_>, usage: Json<'_>, answer: &mut Answer) {
    overwrite_usage(usage, &mut answer.usage);
    if usage.get("iterations").is_array() {
        answer.side_usage = Usage::default();
        for iteration in usage.get("iterations").items().filter(|item| item.get("type").is("compaction")) {
            let mut compaction = Usage::default();
            overwrite_usage(iteration, &mut compaction);
            answer.side_usage = answer.side_usage + compaction;
        }
    }
    match holder.get("stop_reason").escaped() {
        "" => {}
        "max_tokens" | "refusal" | "model_context_window_exceeded" => answer.ending = Ending::Truncated,
        _ => answer.ending = Ending::Complete,
    }
}

/// Counts in a stream are cumulative, and only its first event splits the cache writes by lifetime.
fn overwrite_usage(reported: Json<'_>, usage: &mut Usage) {
    let count = |key: &str, so_far: u64| tokens(reported.get(key)).unwrap_or(so_far);
    let written = count("cache_creation_input_tokens", usage.cache_write + usage.cache_write_1h);
    let for_an_hour = tokens(reported.get("cache_creation").get("ephemeral_1h_input_tokens"));
    let cache_write_1h = for_an_hour.unwrap_or(usage.cache_write_1h);
    *usage = Usage {
        input: count("input_tokens", usage.input),
        cache_read: count("cache_read_input_tokens", usage.cache_read),
        cache_write: written.saturating_sub(cache_write_1h),
        cache_write_1h,
        output: count("output_tokens", usage.output),
    };
}

pub(super) fn failure(error: Json<'_>) -> Ending {
    Ending::Failed(match error.get("type").escaped() {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "permission_error" => 403,
        "rate_limit_error" => 429,
        "overloaded_error" => 529,
        _ => 500,
    })
}
