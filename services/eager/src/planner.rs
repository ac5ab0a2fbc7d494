//! Asks the planner model for a program, and streams its text.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use proxium_engine::wire::Format;
use reqwest::StatusCode;
use rmcp::model::Tool;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sse_stream::SseStream;

use crate::config::PlannerConfig;

const MAX_OUTPUT_TOKENS: u32 = 8192;
const MAX_SILENCE: Duration = Duration::from_secs(120);
const MAX_LENGTH: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 32 << 20;

pub(crate) type Text = BoxStream<'static, Result<String, String>>;

pub(crate) struct Planner {
    client: reqwest::Client,
    base_url: String,
    format: Format,
    model: String,
    key: Option<SecretString>,
    instruction: String,
    /// Some models refuse the setting that turns reasoning off.
    takes_reasoning_off: AtomicBool,
}

impl Planner {
    pub(crate) fn new(config: &PlannerConfig) -> Result<Self, String> {
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = client
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(MAX_SILENCE)
            .timeout(MAX_LENGTH);
        Ok(Self {
            client: client.build().map_err(|error| error.to_string())?,
            base_url: config.base_url.get_ref().as_str().trim_end_matches('/').to_owned(),
            format: config.format,
            model: config.model.clone(),
            key: config.api_key_env.as_ref().map(|variable| variable.key.clone()),
            instruction: include_str!("instruction.txt").to_owned(),
            takes_reasoning_off: AtomicBool::new(true),
        })
    }

    pub(crate) fn teach(&mut self, tools: &[Tool]) {
        for tool in tools {
            let about = json!({"name": tool.name, "description": tool.description, "arguments": tool.input_schema, "result": tool.output_schema});
            self.instruction += &format!("{about}\n");
        }
    }

    pub(crate) async fn ask(&self, goal: &str) -> Result<Text, String> {
        let reasoning_off = self.takes_reasoning_off.load(Ordering::Relaxed);
        let mut response = self.send(goal, reasoning_off).await?;
        if reasoning_off && response.status() == StatusCode::BAD_REQUEST {
            response = self.send(goal, false).await?;
            self.takes_reasoning_off.store(!response.status().is_success(), Ordering::Relaxed);
        }
        let status = response.status();
        if !status.is_success() {
            let said: String =
                without(self.key.as_ref(), response.text().await.unwrap_or_default())
                    .chars()
                    .take(500)
                    .collect();
            return Err(format!("the planner answered {status}: {said}"));
        }
        let format = self.format;
        let key = self.key.clone();
        let mut bytes = 0;
        let events = response.bytes_stream().take_while(move |chunk| {
            bytes += chunk.as_ref().map_or(0, |chunk| chunk.len());
            std::future::ready(bytes <= MAX_ANSWER_BYTES)
        });
        let events = SseStream::from_bytes_stream(events);
        let text = events.map(move |event| {
            let event =
                event.map_err(|error| format!("the planner's answer broke off: {error}"))?;
            delta(
                format,
                &serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default(),
            )
            .map_err(|said| without(key.as_ref(), said))
        });
        Ok(text.boxed())
    }

    async fn send(&self, goal: &str, reasoning_off: bool) -> Result<reqwest::Response, String> {
        let system = &self.instruction;
        let user = json!({"role": "user", "content": goal});
        let (path, mut body, (setting, off)) = match self.format {
            Format::Messages => (
                "messages",
                json!({"system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}], "messages": [user], "max_tokens": MAX_OUTPUT_TOKENS}),
                ("thinking", json!({"type": "disabled"})),
            ),
            Format::Chat => (
                "chat/completions",
                json!({"messages": [{"role": "system", "content": system}, user], "stream_options": {"include_usage": true}}),
                ("reasoning_effort", json!("none")),
            ),
            Format::Responses => (
                "responses",
                json!({"instructions": system, "input": [user], "store": false}),
                ("reasoning", json!({"effort": "none"})),
            ),
        };
        body["model"] = json!(self.model);
        body["stream"] = json!(true);
        if reasoning_off {
            body[setting] = off;
        }
        let mut request = self
            .client
            .post(format!("{}/{path}", self.base_url))
            .header("x-proxium-source", "eager");
        if self.format == Format::Messages {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (self.key.as_ref().map(ExposeSecret::expose_secret), self.format) {
            (Some(key), Format::Messages) => request.header("x-api-key", key),
            (Some(key), _) => request.bearer_auth(key),
            (None, _) => request,
        };
        request.json(&body).send().await.map_err(|error| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                error.source()
            });
            format!(
                "the planner cannot be reached: {}",
                causes.last().map(ToString::to_string).unwrap_or_default()
            )
        })
    }
}

/// Some servers repeat the key that they refuse.
fn without(key: Option<&SecretString>, said: String) -> String {
    key.map(ExposeSecret::expose_secret)
        .filter(|key| !key.is_empty())
        .iter()
        .fold(said, |said, key| said.replace(key, "[key]"))
}

/// The text that one event adds.
fn delta(format: Format, event: &Value) -> Result<String, String> {
    let own_message = if event["type"] == "error" { &event["message"] } else { &Value::Null };
    let errors = [&event["error"]["message"], &event["response"]["error"]["message"], own_message];
    if let Some(message) = errors.into_iter().find_map(Value::as_str) {
        return Err(format!("the planner failed: {message}"));
    }
    let text = match format {
        Format::Messages => &event["delta"]["text"],
        Format::Chat => &event["choices"][0]["delta"]["content"],
        Format::Responses if event["type"] == "response.output_text.delta" => &event["delta"],
        Format::Responses => &Value::Null,
    };
    Ok(text.as_str().unwrap_or_default().to_owned())
}
