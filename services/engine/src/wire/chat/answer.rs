//! Reads a Chat answer, whole or chunk by chunk.

use crate::wire::answer::{Cutter, Ending};
use crate::wire::json::Json;
use crate::wire::openai;
use crate::wire::request::ToolName;
use crate::wire::splice::Splice;

pub(in crate::wire) fn read_answer(completion: Json<'_>, cutter: &mut Cutter, splice: &mut Splice) {
    for choice in completion.get("choices").items() {
        choice
            .get("message")
            .get("content")
            .text_parts()
            .for_each(|text| cutter.strip(text, splice));
        for call in choice.get("message").get("tool_calls").items() {
            let function = call.get("function").or(call.get("custom"));
            let tool = ToolName::new(Json::default(), function.get("name"));
            let cut = cutter.cut_value(&tool, function.get("arguments"), splice);
            match index_of(choice) {
                0 => cutter.record(call.get("id").escaped(), tool, cut),
                _ => cutter.charge(&cut),
            }
        }
    }
    read_progress(completion, "message", cutter);
}

pub(super) fn index_of(choice: Json<'_>) -> u64 {
    choice.get("index").count().unwrap_or(0)
}

/// Reads everything but the calls. `part` is the member of a choice that holds its text.
pub(super) fn read_progress(completion: Json<'_>, part: &str, cutter: &mut Cutter) {
    cutter.identify(completion);
    let answer = &mut cutter.answer;
    let first =
        completion.get("choices").items().find(|choice| index_of(*choice) == 0).unwrap_or_default();
    first.get(part).get("content").text_parts().for_each(|text| answer.push_text(text.escaped()));
    answer.thinking_bytes += first
        .get(part)
        .get("reasoning_content")
        .or(first.get(part).get("reasoning"))
        .escaped()
        .len();
    // Kimi reports usage inside the choice.
    answer.metered.read_openai(completion.get("usage").or(first.get("usage")));
    answer.metered.read_service_tier(completion.get("service_tier"));
    // Gemini and Ollama end tool calls with `stop`, so the reason says nothing about calls.
    match first.get("finish_reason").escaped() {
        _ if completion.get("error").is_set() => openai::fail(answer, completion.get("error")),
        "" => {}
        "error" => answer.ending = Ending::Failed(500),
        reason => answer.ending = Ending::of_stop_reason(reason),
    }
}
