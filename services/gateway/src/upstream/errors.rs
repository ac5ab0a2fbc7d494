//! What the request log may keep of why a call failed.

use http::HeaderMap;
use proxium_backend::KEY_PREFIX;
use proxium_engine::wire::{Doc, error_message};

use super::credential::{is_credential, secret_in};
use crate::tenants::Project;

const MAX_CHARS: usize = 300;
/// An error's body is parsed only up to this size.
const MAX_BODY_BYTES: usize = 64 << 10;
/// No word of a sentence or part of a model's name has this many letters and digits in a row.
const RANDOM_RUN: usize = 20;
const KEY_PREFIXES: [&str; 4] = ["sk-", KEY_PREFIX, "eyJ", "ya29."];
pub(crate) const HIDDEN: &str = "[hidden]";

/// The start of a message, less every credential of the call and its project. Providers quote the key that they
/// refuse, in whole or in part.
pub(crate) fn without_secrets(message: &str, from_agent: &HeaderMap, project: &Project) -> String {
    let own = from_agent
        .iter()
        .filter(|(name, _)| is_credential(name))
        .map(|(_, value)| secret_in(value));
    let stored = project.providers.iter().flat_map(|provider| provider.auth.secrets());
    let mut message = message.to_owned();
    for secret in own.chain(stored).filter(|secret| secret.len() >= 4) {
        message = message.replace(secret, HIDDEN);
    }
    let words =
        message.split_whitespace().map(|word| if may_be_secret(word) { HIDDEN } else { word });
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_CHARS).collect()
}

fn may_be_secret(word: &str) -> bool {
    let is_key = |part: &str| KEY_PREFIXES.iter().any(|prefix| part.starts_with(prefix));
    word.split(['"', '\'', '`', '(', '=', ':']).any(is_key)
        || word
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|run| run.len() >= RANDOM_RUN && run.contains(|c: char| c.is_ascii_digit()))
}

/// What the body of a provider's error says, in any of the usual shapes.
pub(crate) fn message_in(body: &[u8]) -> String {
    let start = body.get(..MAX_BODY_BYTES).unwrap_or(body);
    let stated = Doc::from_bytes(start).ok().map(|doc| {
        // Google wraps it in a list.
        let root = doc.root().items().next().unwrap_or(doc.root());
        error_message(root.get("error").or(root.get("detail")).or(root))
    });
    stated
        .filter(|message| !message.is_empty())
        .unwrap_or_else(|| String::from_utf8_lossy(start).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_look_secret_and_the_names_of_models_and_errors_do_not() {
        for word in ["sk-proj-ab***cd.", "key=pxk_a", "AKIA4EXAMPLE00000000", "\"eyJhbGci\""] {
            assert!(may_be_secret(word), "{word}");
        }
        for word in ["claude-opus-4-5-20251101", "ServiceQuotaExceededException", "task-budget"] {
            assert!(!may_be_secret(word), "{word}");
        }
    }

    #[test]
    fn a_message_is_found_in_each_shape_of_error() {
        for body in [
            r#"{"error":{"message":"no"}}"#,
            r#"[{"error":{"message":"no"}}]"#,
            r#"{"error":"no"}"#,
            r#"{"message":"no"}"#,
            r#"{"detail":"no"}"#,
            "no",
        ] {
            assert_eq!(message_in(body.as_bytes()), "no", "{body}");
        }
    }
}
