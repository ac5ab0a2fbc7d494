//! The reply that Proxium writes in place of the model's.

use serde_json::Value;

use super::request::{Request, ToolName};
use super::{Format, chat, messages, responses};
use crate::Profile;
use crate::units::estimate_tokens;

/// In every id that Proxium makes, so that it knows its own turns without the journal.
const MARK: &str = "Pxm0";
const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const RANDOM_CHARS: usize = 20;
/// Mistral takes ids of exactly nine letters and digits.
const SHORT_ID: usize = 9;

/// A complete answer in the request's format.
#[derive(Debug)]
pub struct Reply {
    pub content_type: &'static str,
    pub body: String,
}

#[derive(Debug)]
pub(crate) struct SyntheticCall<'a> {
    pub(crate) call_id: String,
    pub(super) tool: &'a ToolName,
    pub(super) arguments: &'a Value,
    /// Reported as cached input. Zero would stop the agents' auto-compaction.
    pub(super) context_tokens: u64,
    pub(super) unix_seconds: i64,
    stem: String,
}

impl<'a> SyntheticCall<'a> {
    pub(crate) fn new(
        format: Format,
        profile: Profile,
        (tool, arguments): (&'a ToolName, &'a Value),
        context_tokens: u64,
        now_ms: i64,
        mut seed: u128,
    ) -> Self {
        let mut stem = MARK.to_owned();
        for _ in 0..RANDOM_CHARS {
            stem.push(char::from(ALPHABET[(seed % 62) as usize]));
            seed /= 62;
        }
        let call_id = match format {
            _ if profile == Profile::Mistral => stem[..SHORT_ID].to_owned(),
            Format::Messages => format!("toolu_{stem}"),
            Format::Chat | Format::Responses => format!("call_{stem}"),
        };
        Self { call_id, tool, arguments, context_tokens, unix_seconds: now_ms / 1000, stem }
    }

    pub(super) fn id(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.stem)
    }

    pub(crate) fn output_tokens(&self) -> u64 {
        estimate_tokens(self.tool.name.len() + self.arguments.to_string().chars().count())
    }

    pub(crate) fn reply(&self, request: &Request<'_>) -> Reply {
        let body = match request.format {
            Format::Messages => messages::reply(request, self),
            Format::Chat => chat::reply(request, self),
            Format::Responses => responses::reply(request, self),
        };
        Reply { content_type: if request.stream { "text/event-stream" } else { "application/json" }, body }
    }
}

/// Whether Proxium made this call, message or item id.
pub(crate) fn is_synthetic(id: &str) -> bool {
    match id.split_once('_') {
        Some((_, stem)) => stem.starts_with(MARK) && stem.len() == MARK.len() + RANDOM_CHARS,
        None => id.starts_with(MARK) && id.len() == SHORT_ID,
    }
}
