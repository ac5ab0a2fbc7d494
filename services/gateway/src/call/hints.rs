//! What an agent's headers say of a call.

use http::HeaderMap;
use proxium_engine::conversation::Key;
use proxium_engine::savers::Purpose;
use serde_json::Value;

use super::sessions::session_in;

/// Codex's JSON about the turn. Null if there is none.
fn turn_metadata(headers: &HeaderMap) -> Value {
    let header = headers.get("x-codex-turn-metadata");
    header.and_then(|json| serde_json::from_slice(json.as_bytes()).ok()).unwrap_or_default()
}

pub(crate) fn purpose(path: &str, headers: &HeaderMap) -> Purpose {
    let class =
        headers.get("x-claude-code-request-class").map_or(&b""[..], |class| class.as_bytes());
    let turn = turn_metadata(headers);
    if class == b"compaction" || turn["request_kind"] == "compaction" || path.ends_with("/compact")
    {
        Purpose::Compaction
    } else if class == b"auxiliary" || turn["thread_source"] == "thread_title" {
        Purpose::Aside
    } else {
        Purpose::Turn
    }
}

pub(crate) fn is_subagent(headers: &HeaderMap) -> bool {
    ["x-claude-code-agent-id", "x-openai-subagent"].iter().any(|name| headers.contains_key(*name))
        || headers.get("x-claude-code-request-class").is_some_and(|class| class == "subagent")
}

/// A key for the session, or for one of its subagents.
pub(super) fn thread(app: &str, headers: &HeaderMap) -> Option<Key> {
    let within = headers.get("x-claude-code-agent-id").or(headers.get("thread-id"));
    Some(Key::of_thread(app, session_in(headers)?, within.map_or(&[], |id| id.as_bytes())))
}
