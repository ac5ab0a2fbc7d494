//! The three API formats, behind one view of a request ([`Request`]) and of an answer ([`Answer`]).

mod answer;
mod caching;
mod chat;
mod effort;
mod fragments;
mod history;
mod index;
mod json;
mod mark;
mod members;
mod messages;
mod metered;
mod openai;
mod relay;
mod repair;
mod request;
mod responses;
mod rewrite;
mod script;

mod splice;
mod sse;
mod stripper;
mod synthetic;
mod tool_output;
mod usage;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::{Display, VariantArray};

pub use answer::{Answer, AnswerCall, Ending, error_message};
pub(crate) use answer::{Cutter, Echo};
pub(crate) use caching::{CacheMarks, MarkLifetimes};
pub use caching::{HOUR_MS, ping_body};
pub use effort::Effort;
pub(crate) use history::{Call, Role, Thinking, ToolResult, Turn};
pub use index::InvalidJson;
pub use json::{Doc, Json};
pub use mark::MAX_MARKS;
pub(crate) use mark::Mark;
pub use members::MemberEdits;
pub use metered::{Iteration, Metered, tokens};
pub(crate) use relay::Hold;
pub use relay::{MAX_ANSWER_BYTES, OversizedCalls, Relay};
pub use repair::Repair;
pub use request::{Request, ToolName};
pub use rewrite::Rewrite;
pub(crate) use rewrite::{CutArgument, PLAN_PROPERTY_CHARS};
pub(crate) use script::{SCRIPT_TOOL, without_plan_lines};

pub use synthetic::{MAX_CHAIN, Reply, is_synthetic};
pub(crate) use synthetic::{SyntheticAnswer, SyntheticCall};
pub(crate) use tool_output::{MESSAGE_TOKENS, ToolOutput};
pub use usage::Usage;

/// The tool argument that carries a plan.
pub(crate) const PLAN_ARGUMENT: &str = "proxium_next";
/// The tool argument that carries marks, for models whose text between calls does not arrive.
pub(crate) const MARK_ARGUMENT: &str = "proxium_prune";

const MAX_LABEL_CHARS: usize = 128;

/// A name from outside, made fit to store and show: bounded, and with no control characters.
pub fn label(name: &str) -> String {
    name.chars().filter(|c| !c.is_control()).take(MAX_LABEL_CHARS).collect()
}

/// Whether a text may hold either argument.
fn mentions_an_argument(text: &str) -> bool {
    text.contains(PLAN_ARGUMENT) || text.contains(MARK_ARGUMENT)
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Messages,
    Chat,
    Responses,
}

/// What kind of fault a request has, and in which of its members.
#[derive(Clone, Copy, Debug)]
pub struct ErrorCode {
    pub code: &'static str,
    pub param: &'static str,
}

impl Format {
    /// An error of Proxium's own, in the shape that this format's clients parse.
    /// `code` is for OpenAI's clients, which act on some.
    pub fn error_body(self, status: u16, message: &str, code: Option<ErrorCode>) -> String {
        let kind = match status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        match self {
            Self::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            Self::Chat | Self::Responses => {
                let (code, param) = code.map(|code| (code.code, code.param)).unzip();
                json!({"error": {"message": message, "type": kind, "param": param, "code": code}})
            }
        }
        .to_string()
    }

    /// Bytes that reset a client's idle timer. Codex ignores comments, so Responses needs an event.
    /// OpenAI's own SDK throws on any but `keepalive` there, and opencode dies of any on Chat.
    pub fn keep_alive(self) -> &'static str {
        match self {
            Self::Messages => "event: ping\ndata: {\"type\":\"ping\"}\n\n",
            Self::Responses => "event: keepalive\ndata: {\"type\":\"keepalive\"}\n\n",
            Self::Chat => ": ping\n\n",
        }
    }
}
