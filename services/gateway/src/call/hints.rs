//! What an agent's headers say of a call.

use http::HeaderMap;
use proxium_engine::conversation::Key;
use proxium_engine::ledger::label;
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

/// The repository that the agent works in, as `host/owner/name`.
pub(super) fn repository(headers: &HeaderMap) -> Option<String> {
    if let Some(named) = headers.get("x-proxium-repository").filter(|named| !named.is_empty()) {
        return repository_at(named.to_str().ok()?);
    }
    let turn = turn_metadata(headers);
    let remotes = turn["workspaces"]
        .as_object()?
        .values()
        .find_map(|own| own["associated_remote_urls"].as_object())?;
    repository_at(remotes.get("origin").or_else(|| remotes.values().next())?.as_str()?)
}

/// A remote's address can hold a credential, before its host or in its query. Neither is kept.
fn repository_at(remote: &str) -> Option<String> {
    let address = remote.split_once("://").map_or(remote, |(_, address)| address);
    let (before_query, _) = address.split_once('?').unwrap_or((address, ""));
    // A password may have a question mark in it.
    if before_query.contains('@') != address.contains('@') {
        return None;
    }
    let place = before_query.rsplit('@').next()?.split('#').next()?.trim().to_lowercase();
    let name = place.trim_end_matches('/').trim_end_matches(".git").replacen(':', "/", 1);
    Some(label(&name)).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_one_name_with_no_credential() {
        for remote in [
            "git@github.com:Acme/app.git",
            "ssh://git@github.com/acme/app",
            "https://user:se/cr@et@github.com/acme/app.git/",
            "https://github.com/acme/app.git?token=secret#secret",
            "github.com/acme/app",
        ] {
            assert_eq!(repository_at(remote).unwrap(), "github.com/acme/app");
        }
        assert_eq!(repository_at("https://user:se?cret@github.com/acme/app"), None);
    }
}
