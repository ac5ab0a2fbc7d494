//! The reply that Proxium writes in place of the model's.

use serde_json::Value;

use super::request::{Request, ToolName};
use super::{Format, chat, messages, responses};
use crate::profile::Profile;
use crate::units::estimate_tokens;

/// Skipped calls in a row. More could carry the next call past the provider's cache lookback of 20 blocks.
pub const MAX_CHAIN: usize = 8;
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
pub(crate) struct SyntheticAnswer<'a> {
    pub(crate) calls: Vec<SyntheticCall<'a>>,
    /// Reported as cached input. Zero would stop the agents' auto-compaction.
    pub(crate) context_tokens: u64,
    pub(crate) now_ms: i64,
}

#[derive(Debug)]
pub(crate) struct SyntheticCall<'a> {
    pub(crate) call_id: String,
    pub(crate) tool: &'a ToolName,
    /// An object, or a script's text.
    pub(crate) arguments: &'a Value,
    stem: String,
}

impl<'a> SyntheticCall<'a> {
    pub(crate) fn new(
        format: Format,
        profile: Profile,
        tool: &'a ToolName,
        arguments: &'a Value,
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
        Self { call_id, tool, arguments, stem }
    }

    pub(super) fn id(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.stem)
    }
}

impl SyntheticAnswer<'_> {
    pub(super) fn id(&self, prefix: &str) -> String {
        self.calls.first().map(|call| call.id(prefix)).unwrap_or_default()
    }

    pub(crate) fn output_tokens(&self) -> u64 {
        estimate_tokens(
            self.calls
                .iter()
                .map(|call| call.tool.name.len() + call.arguments.to_string().chars().count())
                .sum(),
        )
    }

    pub(crate) fn reply(&self, request: &Request<'_>) -> Reply {
        let body = match request.format {
            Format::Messages => messages::reply(request, self),
            Format::Chat => chat::reply(request, self),
            Format::Responses => responses::reply(request, self),
        };
        Reply {
            content_type: if request.stream { "text/event-stream" } else { "application/json" },
            body,
        }
    }
}

/// Whether Proxium made this call, message or item id.
pub fn is_synthetic(id: &str) -> bool {
    match id.split_once('_') {
        Some((_, stem)) => stem.starts_with(MARK) && stem.len() == MARK.len() + RANDOM_CHARS,
        None => id.starts_with(MARK) && id.len() == SHORT_ID,
    }
}
