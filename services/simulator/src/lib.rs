//! A scripted provider and a scripted agent, for tests, benchmarks and the demo.
//!
//! It shares no code with the engine, so that the two cannot agree on a mistake.

mod agent;
pub mod demo;
pub mod examples;
pub mod planner;
mod provider;
mod toolbox;

pub use agent::{Agent, Heard};
pub use provider::{Bill, End, Model, Move, Provider, Raw, Script, Seen, filler};
use serde_json::Value;
pub use toolbox::Toolbox;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Messages,
    Chat,
    Responses,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Messages, Self::Chat, Self::Responses];

    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "/v1/messages",
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
        }
    }
}

/// A tool call.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The provider makes one up if this is empty.
    pub id: String,
    pub name: String,
    /// An object; or a string, for a custom tool's free text.
    pub args: Value,
}

impl Call {
    pub fn new(name: &str, args: Value) -> Self {
        Self { id: String::new(), name: name.to_owned(), args }
    }

    pub fn planning(mut self, plan: Value) -> Self {
        self.args["proxium_next"] = plan;
        self
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
