//! Edits a Messages request.

use crate::wire::history::{ToolResult, Turn};
use crate::wire::json::{Json, quote};
use crate::wire::splice::Splice;
use crate::wire::synthetic::is_synthetic;

/// Always a new last block: the provider strips Claude Code's first one by its position.
pub(in crate::wire) fn instruct(root: Json<'_>, instruction: &str, splice: &mut Splice) {
    let block = format!(r#"{{"type":"text","text":{}}}"#, quote(instruction));
    let system = root.get("system");
    if system.is_array() {
        splice.push(system, &block);
    } else if system.is_string() && system.is_filled() {
        splice.insert(system.span().start, r#"[{"type":"text","text":"#);
        splice.insert(system.span().end, format!("}},{block}]"));
    } else {
        splice.set(root, "system", &format!("[{block}]"));
    }
}

pub(in crate::wire) fn hide_synthetic_id(
    root: Json<'_>,
    last_real_id: Option<&str>,
    splice: &mut Splice,
) {
    let previous = root.get("diagnostics").get("previous_message_id");
    if is_synthetic(previous.escaped()) {
        splice.replace(previous, last_real_id.map_or_else(|| "null".to_owned(), quote));
    }
}

/// A folded result's message goes away, so its other blocks and its cache mark move to the host.
pub(in crate::wire) fn keep_what_folding_would_lose(
    host: &ToolResult<'_>,
    turns: &[&Turn<'_>],
    splice: &mut Splice,
) {
    let results = || turns.iter().flat_map(|turn| &turn.results);
    let mark =
        results().map(|result| result.holder.get("cache_control")).rfind(|mark| mark.is_set());
    if let Some(mark) = mark.filter(|_| !host.holder.get("cache_control").is_set()) {
        splice.set(host.holder, "cache_control", mark.raw());
    }
    let mut messages: Vec<Json<'_>> = results().map(|result| result.item).collect();
    messages.dedup_by_key(|message| message.span());
    for block in messages.iter().flat_map(|message| message.get("content").items()) {
        if !block.get("type").is("tool_result") {
            splice.push(host.item.get("content"), block.raw());
        }
    }
}
