//! A request, as the provider got it.

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use serde_json::Value;
use tokio::time::Instant;

use super::prefix::Prefix;
use crate::{Api, items, text};

#[derive(Debug)]
pub struct Seen {
    pub api: Api,
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub raw: Bytes,
    pub body: Value,
    pub(super) prefix: Prefix,
    pub(super) arrived: Instant,
}

impl Seen {
    pub(super) fn new(method: Method, uri: Uri, headers: HeaderMap, mut raw: Bytes) -> Self {
        // ChatGPT's backend has Responses under another base path.
        let is_asked = |api: &Api| uri.path().contains(api.path().trim_start_matches("/v1"));
        // Vertex has Messages under its own names.
        let is_vertex = uri.path().contains("/publishers/anthropic/");
        let api = Api::ALL.into_iter().find(is_asked).unwrap_or(if is_vertex {
            Api::Messages
        } else {
            Api::Chat
        });
        if headers.get("content-encoding").is_some_and(|encoding| encoding == "zstd") {
            raw = zstd::decode_all(&*raw).unwrap_or_default().into();
        }
        let body = serde_json::from_slice(&raw).unwrap_or_default();
        Self {
            api,
            method,
            uri,
            headers,
            prefix: Prefix::of(api, &body),
            raw,
            body,
            arrived: Instant::now(),
        }
    }

    pub fn history(&self) -> &[Value] {
        items(&self.body[if self.api == Api::Responses { "input" } else { "messages" }])
    }

    pub fn contains(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.raw).contains(words)
    }

    /// It asks for no output, only to renew the cache.
    pub fn is_ping(&self) -> bool {
        match self.api {
            Api::Messages => self.body["max_tokens"] == 0,
            Api::Responses => self.body["prompt_cache_options"]["prewarm"] == true,
            Api::Chat => false,
        }
    }

    /// What Anthropic refuses beside a `max_tokens` of 0.
    fn needs_output(&self) -> bool {
        let body = &self.body;
        body["stream"] == true
            || body["thinking"]["type"] == "enabled"
            || matches!(text(&body["tool_choice"]["type"]), "any" | "tool")
            || !body["output_config"]["format"].is_null()
            || !body["compaction"].is_null()
    }

    /// Whether the model was asked for plans.
    pub fn is_instructed(&self) -> bool {
        self.contains("# Planning ahead")
    }

    /// The ids in the inventories, oldest first.
    pub fn listed(&self) -> Vec<String> {
        let history = Value::from(self.history()).to_string();
        let lines = history.split("\\n- ").filter_map(|line| line.split_once(" · "));
        lines
            .map(|(id, _)| id.to_owned())
            .filter(|id| id.chars().all(char::is_alphanumeric))
            .collect()
    }

    /// Whether this request starts with all of `earlier`, cache marks aside.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.prefix.extends(&earlier.prefix)
    }

    /// Each tool result's text, oldest first.
    pub fn results(&self) -> Vec<String> {
        let texts = |content: &Value| {
            items(content).iter().map(|part| text(&part["text"])).chain([text(content)]).collect()
        };
        self.answers_to_calls().map(|(_, content)| texts(content)).collect()
    }

    fn blocks(&self) -> impl Iterator<Item = &Value> {
        self.history().iter().flat_map(|item| {
            [item].into_iter().chain(items(&item["content"])).chain(items(&item["tool_calls"]))
        })
    }

    fn answers_to_calls(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.blocks().filter_map(|block| match text(&block["type"]) {
            "tool_result" => Some((&block["tool_use_id"], &block["content"])),
            "function_call_output" | "custom_tool_call_output" => {
                Some((&block["call_id"], &block["output"]))
            }
            _ => (block["role"] == "tool").then(|| (&block["tool_call_id"], &block["content"])),
        })
    }

    /// Why a real provider would answer 400.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let calls = self.blocks().filter_map(|block| match text(&block["type"]) {
            "tool_use" | "function" => Some(&block["id"]),
            "function_call" | "custom_tool_call" => Some(&block["call_id"]),
            _ => None,
        });
        let [mut called, mut answered]: [Vec<&str>; 2] =
            [calls.map(text).collect(), self.answers_to_calls().map(|(id, _)| text(id)).collect()];
        called.sort_unstable();
        answered.sort_unstable();
        // A custom tool can report more than once.
        answered.dedup_by(|a, b| a == b && self.api == Api::Responses);
        let checks_signatures =
            !["opus-4", "sonnet-4"].iter().any(|older| text(&self.body["model"]).contains(older));
        let is_a_call = self.method == Method::POST && self.uri.path().starts_with(self.api.path());
        if is_a_call && self.body.is_null() && !self.contains("\\ud") {
            Some("the body is not JSON")
        } else if called != answered && self.body["previous_response_id"].is_null() {
            Some("every tool call needs exactly one result")
        } else if self.api == Api::Messages
            && self
                .blocks()
                .any(|block| block["type"] == "text" && text(&block["text"]).trim().is_empty())
        {
            Some("text content blocks must contain non-whitespace text")
        } else if self.api == Api::Messages && self.is_ping() && self.needs_output() {
            Some("this request cannot be made without output")
        } else if self.prefix.has_an_hour_after_minutes() {
            Some("a cache_control with a ttl of 1h must not come after one of 5m")
        } else if self.prefix.has_broken_signature && checks_signatures {
            Some("Invalid `signature` in `thinking` block: it is bound to a different conversation")
        } else {
            None
        }
    }
}
