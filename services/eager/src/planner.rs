//! Asks the planner model for a program, and streams its text.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use proxium_engine::wire::Format;
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use rmcp::model::Tool;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sse_stream::SseStream;

use crate::config::PlannerConfig;
use crate::piece::Piece;
use crate::shorten::{MAX_KEPT_CHARS, shorten};

const MAX_OUTPUT_TOKENS: u32 = 8192;
const MAX_SILENCE: Duration = Duration::from_secs(120);
const MAX_LENGTH: Duration = Duration::from_secs(600);
const MAX_ANSWER_BYTES: usize = 32 << 20;

pub(crate) type Text = BoxStream<'static, Result<Piece, String>>;

pub(crate) struct Planner {
    client: reqwest::Client,
    base_url: String,
    format: Format,
    model: String,
    key: Option<SecretString>,
    key_variable: Option<String>,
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
            key_variable: config.api_key_env.as_ref().map(|variable| variable.name.clone()),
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
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let has_stream_type = kind.is_some_and(|kind| kind.starts_with("text/event-stream"));
        let mut bytes = 0;
        let chunks = response.bytes_stream().take_while(move |chunk| {
            bytes += chunk.as_ref().map_or(0, |chunk| chunk.len());
            std::future::ready(bytes <= MAX_ANSWER_BYTES)
        });
        let mut chunks = Box::pin(chunks.peekable());
        // Some servers stream under another content type.
        let is_stream = has_stream_type
            || matches!(chunks.as_mut().peek().await, Some(Ok(first)) if starts_an_event(first));
        if !(status.is_success() && is_stream) {
            let mut body: Vec<u8> = Vec::new();
            while let Some(Ok(chunk)) = chunks.next().await {
                body.extend_from_slice(&chunk);
            }
            let piece = self.read_whole(status, &String::from_utf8_lossy(&body))?;
            return Ok(futures_util::stream::iter([Ok(piece)]).boxed());
        }
        let format = self.format;
        let key = self.key.clone();
        let text = SseStream::from_bytes_stream(chunks).map(move |event| {
            let event =
                event.map_err(|error| format!("the planner's answer broke off: {error}"))?;
            let json: Value =
                serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default();
            Piece::of_event(format, &json).map_err(|said| without(key.as_ref(), said))
        });
        Ok(text.boxed())
    }

    /// Reads an error, or an answer that was not streamed.
    fn read_whole(&self, status: StatusCode, body: &str) -> Result<Piece, String> {
        let said = shorten(&without(self.key.as_ref(), body.trim().to_owned()), MAX_KEPT_CHARS);
        if status == StatusCode::UNAUTHORIZED {
            return Err(format!(
                "the planner answered {status}. {} It said: {said}",
                self.key_advice()
            ));
        }
        if !status.is_success() {
            return Err(format!("the planner answered {status}: {said}"));
        }
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let piece =
            Piece::of_whole(self.format, &json).map_err(|said| without(self.key.as_ref(), said))?;
        if piece.text.is_empty() && piece.early_stop.is_none() {
            return Err(format!("the planner did not stream, and its answer has no text: {said}"));
        }
        Ok(piece)
    }

    fn key_advice(&self) -> String {
        let sent = match &self.key_variable {
            Some(variable) => format!("It was sent the key in {variable}."),
            None => "It was sent no key, since [planner] has no api_key_env.".to_owned(),
        };
        format!(
            "{sent} A provider needs its own API key. A Proxium gateway needs a gateway key, and \
             an API key stored on its Providers page, which a new project does not have."
        )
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

fn starts_an_event(chunk: &[u8]) -> bool {
    let start = chunk.trim_ascii_start();
    ["data:", "event:", ":"].iter().any(|field| start.starts_with(field.as_bytes()))
}

/// Some servers repeat the key that they refuse.
fn without(key: Option<&SecretString>, said: String) -> String {
    key.map(ExposeSecret::expose_secret)
        .filter(|key| !key.is_empty())
        .iter()
        .fold(said, |said, key| said.replace(key, "[key]"))
}
