//! Reads a Messages answer, whole or block by block.

use crate::wire::answer::{Answer, Cutter, Ending};
use crate::wire::json::Json;
use crate::wire::label;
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
        fail(&mut cutter.answer, message.get("error"));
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
            answer.push_text(block.get("text").escaped());
        }
        "fallback" => {
            answer.metered.read_fallback(block);
            // A stream's first event can name the model that went on to refuse.
            let next_model = block.get("to").get("model");
            if next_model.is_string() {
                answer.model = label(&next_model.text());
            }
        }
        "thinking_delta" => answer.thinking_bytes += block.get("thinking").escaped().len(),
        "thinking" | "redacted_thinking" | "signature_delta" => {
            answer.signed_calls = answer.calls.len();
            if answer.signature.is_empty() {
                answer.signature =
                    block.get("signature").or(block.get("data")).escaped().to_owned();
            }
        }
        _ => {}
    }
}

pub(super) fn read_progress(holder: Json<'_>, usage: Json<'_>, answer: &mut Answer) {
    answer.metered.read_messages(usage);
    answer.metered.read_stop(holder);
    match holder.get("stop_reason").escaped() {
        "" => {}
        reason => answer.ending = Ending::of_stop_reason(reason),
    }
}

pub(super) fn fail(answer: &mut Answer, error: Json<'_>) {
    let status = match error.get("type").escaped() {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "permission_error" => 403,
        "rate_limit_error" => 429,
        "overloaded_error" => 529,
        _ => 500,
    };
    answer.fail(status, error);
}
