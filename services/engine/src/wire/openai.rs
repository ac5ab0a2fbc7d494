//! What Chat Completions and Responses have in common.

use super::answer::Answer;
use super::json::Json;
use super::request::ToolChoice;

pub(super) fn tool_choice(choice: Json<'_>) -> ToolChoice {
    if !choice.is_set() || choice.is("auto") || choice.is("required") {
        return ToolChoice::Any;
    }
    let name = |tool: Json<'_>| tool.get("function").or(tool).get("name").text().into_owned();
    let allowed = choice.get("allowed_tools").or(choice).get("tools");
    ToolChoice::Only(if allowed.is_array() {
        allowed.items().map(name).collect()
    } else {
        vec![name(choice)]
    })
}

/// Ends the answer with the HTTP status that an error inside a 200 answer stands for.
pub(super) fn fail(answer: &mut Answer, error: Json<'_>) {
    let stated = error.get("code").count().and_then(|code| u16::try_from(code).ok());
    let says =
        |word: &str| ["code", "type"].iter().any(|key| error.get(key).escaped().contains(word));
    let status = match stated {
        Some(status @ 400..=599) => status,
        _ if says("rate_limit") || says("quota") => 429,
        _ if says("overloaded") => 529,
        _ => 500,
    };
    answer.fail(status, error);
}
