//! The three API formats, behind one view of a request ([`Request`]) and of an answer ([`Answer`]).

mod answer;
mod chat;
mod fragments;
mod history;
mod index;
mod json;
mod messages;
mod openai;
mod relay;
mod request;
mod responses;
mod rewrite;
mod script;
mod splice;
mod sse;
mod stripper;
mod synthetic;
mod tool_output;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::{Display, VariantArray};

pub use answer::{Answer, AnswerCall, Ending};
pub(crate) use answer::{Cutter, Echo};
pub(crate) use history::{Call, Role, Thinking, ToolResult, Turn};
pub use index::InvalidJson;
pub use json::{Doc, Json};
pub(crate) use relay::Hold;
pub use relay::{MAX_ANSWER_BYTES, Relay};
pub use request::{Request, ToolName};
pub(crate) use rewrite::{PLAN_PROPERTY_CHARS, Rewrite};
pub(crate) use script::{SCRIPT_TOOL, without_plan_lines};
pub use synthetic::Reply;
pub(crate) use synthetic::{SyntheticAnswer, SyntheticCall};
pub(crate) use tool_output::{MESSAGE_TOKENS, ToolOutput};

/// The tool argument that carries a plan.
pub(crate) const PLAN_ARGUMENT: &str = "proxium_next";
/// The tool argument that carries marks, for models whose text between calls does not arrive.
pub(crate) const MARK_ARGUMENT: &str = "proxium_prune";

/// Whether a text may hold either argument.
fn mentions_an_argument(text: &str) -> bool {
    text.contains(PLAN_ARGUMENT) || text.contains(MARK_ARGUMENT)
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Messages,
    Chat,
    Responses,
}

impl Format {
    /// An error of Proxium's own, in the shape that this format's clients parse.
    pub fn error_body(self, status: u16, message: &str) -> String {
        let kind = match status {
            401 => "authentication_error",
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
                json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
            }
        }
        .to_string()
    }

    /// Bytes that reset a client's idle timer. Codex ignores comments, and opencode dies of a `ping`
    /// event on Chat.
    pub fn keep_alive(self) -> &'static str {
        match self {
            Self::Messages | Self::Responses => "event: ping\ndata: {\"type\":\"ping\"}\n\n",
            Self::Chat => ": ping\n\n",
        }
    }
}
