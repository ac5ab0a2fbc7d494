//! An answer, put together as an agent would.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::{Api, Call, items, text};

#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub status: u16,
    pub headers: HeaderMap,
    pub raw: String,
    /// The connection broke before the body's end.
    pub was_cut: bool,
    /// A stream's events; or the whole answer, as one.
    pub events: Vec<Value>,
    pub text: String,
    pub calls: Vec<Call>,
    /// What goes into the history.
    pub(super) items: Vec<Value>,
}

impl Heard {
    pub async fn read(api: Api, mut response: reqwest::Response) -> Self {
        let mut bytes = Vec::new();
        let was_cut = loop {
            match response.chunk().await {
                Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
                ended => break ended.is_err(),
            }
        };
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            was_cut,
            ..Self::parse(api, &bytes)
        }
    }

    pub fn parse(api: Api, body: &[u8]) -> Self {
        let raw = String::from_utf8_lossy(body).into_owned();
        let data =
            raw.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok());
        let events: Vec<Value> =
            serde_json::from_str(&raw).map_or_else(|_| data.collect(), |whole| vec![whole]);
        let items = match api {
            Api::Messages => vec![json!({"role": "assistant", "content": messages(&events)})],
            Api::Chat => vec![chat(&events)],
            Api::Responses => responses(&events),
        };
        let mut heard = Self { raw, events, ..Self::default() };
        for item in &items {
            heard.text += text(&item["content"]);
            [item]
                .into_iter()
                .chain(crate::items(&item["content"]))
                .chain(crate::items(&item["tool_calls"]))
                .for_each(|part| heard.take(part));
        }
        Self { items, ..heard }
    }

    fn take(&mut self, part: &Value) {
        let parsed = |arguments: &Value| {
            serde_json::from_str(text(arguments)).unwrap_or_else(|_| arguments.clone())
        };
        let (id, name, args) = match text(&part["type"]) {
            "tool_use" => (&part["id"], &part["name"], part["input"].clone()),
            "function" => {
                (&part["id"], &part["function"]["name"], parsed(&part["function"]["arguments"]))
            }
            "function_call" => (&part["call_id"], &part["name"], parsed(&part["arguments"])),
            "custom_tool_call" => (&part["call_id"], &part["name"], part["input"].clone()),
            _ => return self.text += text(&part["text"]),
        };
        self.calls.push(Call { id: text(id).to_owned(), name: text(name).to_owned(), args });
    }

    pub fn was_skipped(&self) -> bool {
        self.headers.get("x-proxium-skipped").is_some_and(|value| value == "plan")
    }
}

fn append(target: &mut Value, piece: &Value) {
    if let Some(piece) = piece.as_str() {
        *target = format!("{}{piece}", text(target)).into();
    }
}

/// Only blocks that were finished count.
fn messages(events: &[Value]) -> Vec<Value> {
    let mut blocks = Vec::new();
    let mut block = Value::Null;
    let mut input = Value::Null;
    for event in events {
        match text(&event["type"]) {
            "message" => blocks.extend_from_slice(items(&event["content"])),
            "content_block_start" => (block, input) = (event["content_block"].clone(), Value::Null),
            "content_block_delta" => {
                append(&mut input, &event["delta"]["partial_json"]);
                for key in ["text", "thinking", "signature"]
                    .into_iter()
                    .filter(|key| event["delta"][key].is_string())
                {
                    append(&mut block[key], &event["delta"][key]);
                }
            }
            "content_block_stop" => {
                if !text(&input).is_empty() {
                    block["input"] = serde_json::from_str(text(&input)).unwrap_or(input.take());
                }
                blocks.push(block.take());
            }
            _ => {}
        }
    }
    blocks
}

fn chat(events: &[Value]) -> Value {
    let mut message = json!({"role": "assistant", "content": null});
    let mut calls = Vec::new();
    for choice in events
        .iter()
        .flat_map(|event| items(&event["choices"]))
        .filter(|choice| choice["index"] == 0)
    {
        if choice["message"].is_object() {
            return choice["message"].clone();
        }
        append(&mut message["content"], &choice["delta"]["content"]);
        for delta in items(&choice["delta"]["tool_calls"]) {
            let index = delta["index"].as_u64().unwrap_or(0) as usize;
            calls.resize(
                calls.len().max(index + 1),
                json!({"type": "function", "function": {"name": "", "arguments": ""}}),
            );
            for (key, value) in delta
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| !["index", "function"].contains(&key.as_str()))
            {
                calls[index][key] = value.clone();
            }
            ["name", "arguments"].into_iter().for_each(|key| {
                append(&mut calls[index]["function"][key], &delta["function"][key])
            });
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn responses(events: &[Value]) -> Vec<Value> {
    let done = events
        .iter()
        .filter(|event| event["type"] == "response.output_item.done")
        .map(|event| &event["item"]);
    done.chain(events.iter().flat_map(|event| items(&event["output"]))).cloned().collect()
}
