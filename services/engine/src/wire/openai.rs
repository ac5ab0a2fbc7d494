//! What Chat Completions and Responses have in common.

use super::answer::{Ending, tokens};
use super::json::Json;
use super::request::ToolChoice;
use crate::ledger::Usage;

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

/// Both formats count cached tokens within the input.
pub(super) fn usage(usage: Json<'_>) -> Option<Usage> {
    let input = tokens(usage.get("input_tokens").or(usage.get("prompt_tokens")))?;
    let details = usage.get("input_tokens_details").or(usage.get("prompt_tokens_details"));
    // DeepSeek and Kimi each have a name of their own for cache reads.
    let read =
        details.get("cached_tokens").or(usage.get("prompt_cache_hit_tokens")).or(usage.get("cached_tokens"));
    let cache_read = tokens(read).unwrap_or(0).min(input);
    let cache_write = tokens(details.get("cache_write_tokens")).unwrap_or(0).min(input - cache_read);
    let output = tokens(usage.get("output_tokens").or(usage.get("completion_tokens"))).unwrap_or(0);
    Some(Usage {
        input: input - cache_read - cache_write,
        cache_read,
        cache_write,
        cache_write_1h: 0,
        output,
    })
}

/// The HTTP status that an error inside a 200 answer stands for.
pub(super) fn failure(error: Json<'_>) -> Ending {
    let stated = error.get("code").count().and_then(|code| u16::try_from(code).ok());
    let says = |word: &str| ["code", "type"].iter().any(|key| error.get(key).escaped().contains(word));
    Ending::Failed(match stated {
        Some(status @ 400..=599) => status,
        _ if says("rate_limit") || says("quota") => 429,
        _ if says("overloaded") => 529,
        _ => 500,
    })
}
