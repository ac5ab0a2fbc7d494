//! What the request log may keep of why a call failed.

use axum::http::HeaderMap;
use proxium_backend::{CallError, KEY_PREFIX, Refuser, StoredKey};
use proxium_engine::wire::{Doc, error_message};
use secrecy::ExposeSecret;

use crate::caller::credential;
use crate::cloud::AwsKeys;
use crate::credential::is_credential;
use crate::project::Project;

const MAX_CHARS: usize = 300;
/// An error's body is parsed only up to this size.
const MAX_BODY_BYTES: usize = 64 << 10;
/// No word of a sentence or part of a model's name has this many letters and digits in a row.
const RANDOM_RUN: usize = 20;
const KEY_PREFIXES: [&str; 4] = ["sk-", KEY_PREFIX, "eyJ", "ya29."];
pub(crate) const HIDDEN: &str = "[hidden]";

/// The credentials that an agent sent. It has no `Debug`.
#[derive(Default)]
pub(crate) struct Credentials(Vec<String>);

impl Credentials {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        Self(
            headers
                .iter()
                .filter(|(name, _)| is_credential(name))
                .map(|(_, value)| credential(value).to_owned())
                .collect(),
        )
    }

    /// Providers quote the key that they refuse, in whole or in part.
    pub(crate) fn hidden_in(&self, by: Refuser, message: &str, project: &Project) -> CallError {
        let stored = project.providers.iter().filter_map(|provider| match &provider.key {
            StoredKey::Present(key) => Some(key.expose_secret()),
            StoredKey::Absent | StoredKey::Unreadable => None,
        });
        let aws = stored.clone().filter_map(|key| serde_json::from_str::<AwsKeys>(key).ok());
        let aws: Vec<String> = aws
            .flat_map(|keys| keys.session_token.into_iter().chain([keys.secret_access_key]))
            .collect();
        let known = self
            .0
            .iter()
            .chain(&aws)
            .map(String::as_str)
            .chain(stored)
            .filter(|secret| secret.len() >= 4);
        let message =
            known.fold(message.to_owned(), |message, secret| message.replace(secret, HIDDEN));
        let words =
            message.split_whitespace().map(|word| if may_be_secret(word) { HIDDEN } else { word });
        CallError {
            by,
            message: words.collect::<Vec<_>>().join(" ").chars().take(MAX_CHARS).collect(),
        }
    }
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
