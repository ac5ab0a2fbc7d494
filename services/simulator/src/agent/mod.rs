//! An agent that keeps its history and sends all of it with every call, as real ones do.

mod heard;

use serde_json::{Map, Value, json};

pub use heard::Heard;

use crate::{Api, Call};

#[derive(Clone, Debug)]
pub struct Agent {
    pub api: Api,
    /// The gateway's address, without `/v1`.
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub model: String,
    pub stream: bool,
    /// On Messages, whether it marks its last block for the cache.
    pub marks_cache: bool,
    pub system: String,
    /// Each tool's name and schema.
    pub tools: Vec<(String, Value)>,
    /// Other members of the request, which win over the agent's own.
    pub extra: Map<String, Value>,
    pub history: Vec<Value>,
    client: reqwest::Client,
    awaiting: Vec<Call>,
}

impl Agent {
    pub fn new(client: &reqwest::Client, api: Api, url: &str, key: &str, task: &str) -> Self {
        let mut agent = Self {
            api,
            url: url.to_owned(),
            headers: vec![("authorization", format!("Bearer {key}"))],
            model: "simulated".to_owned(),
            stream: true,
            marks_cache: true,
            system: "You are a coding agent.".to_owned(),
            tools: Vec::new(),
            extra: Map::new(),
            history: Vec::new(),
            client: client.clone(),
            awaiting: Vec::new(),
        };
        agent.say(task);
        agent
    }

    /// Offers a tool whose arguments are all strings, of which the first is required.
    pub fn offer(&mut self, name: &str, arguments: &[&str]) {
        let properties: Map<String, Value> =
            arguments.iter().map(|name| ((*name).to_owned(), json!({"type": "string"}))).collect();
        let required: Vec<_> = arguments.iter().take(1).collect();
        self.tools.push((name.to_owned(), json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})));
    }

    pub fn say(&mut self, words: &str) {
        self.history.push(match self.api {
            Api::Messages => json!({"role": "user", "content": [{"type": "text", "text": words}]}),
            Api::Chat | Api::Responses => json!({"role": "user", "content": words}),
        });
    }

    /// Answers the last calls, in order.
    pub fn give(&mut self, results: &[&str]) {
        let pairs = std::mem::take(&mut self.awaiting).into_iter().zip(results);
        let given = pairs.map(|(call, result)| match self.api {
            Api::Messages => {
                json!({"type": "tool_result", "tool_use_id": call.id, "content": result})
            }
            Api::Chat => json!({"role": "tool", "tool_call_id": call.id, "content": result}),
            Api::Responses => {
                let kind = if call.name == "exec" {
                    "custom_tool_call_output"
                } else {
                    "function_call_output"
                };
                json!({"type": kind, "call_id": call.id, "output": result})
            }
        });
        match self.api {
            Api::Messages => {
                self.history.push(json!({"role": "user", "content": given.collect::<Value>()}))
            }
            Api::Chat | Api::Responses => self.history.extend(given),
        }
    }

    pub fn body(&self) -> Value {
        let tools = self.tools.iter().map(|(name, schema)| match self.api {
            Api::Messages => json!({"name": name, "input_schema": schema}),
            Api::Chat => {
                json!({"type": "function", "function": {"name": name, "parameters": schema}})
            }
            Api::Responses => {
                json!({"type": "function", "name": name, "strict": false, "parameters": schema})
            }
        });
        let mut body =
            json!({"model": self.model, "stream": self.stream, "tools": tools.collect::<Value>()});
        match self.api {
            Api::Messages => {
                body["max_tokens"] = json!(4096);
                body["system"] = json!([{"type": "text", "text": self.system}]);
                body["messages"] = json!(self.history);
                if let Some(last) = body["messages"][self.history.len() - 1]["content"]
                    .as_array_mut()
                    .and_then(|blocks| blocks.last_mut())
                    .filter(|_| self.marks_cache)
                {
                    last["cache_control"] = json!({"type": "ephemeral"});
                }
            }
            Api::Chat => {
                body["messages"] = [json!({"role": "system", "content": self.system})]
                    .iter()
                    .chain(&self.history)
                    .cloned()
                    .collect()
            }
            Api::Responses => {
                (body["instructions"], body["input"]) = (json!(self.system), json!(self.history))
            }
        }
        self.extra.iter().for_each(|(key, value)| body[key] = value.clone());
        body
    }

    /// A POST to `path` with this agent's headers, and no body yet.
    pub fn post(&self, path: &str) -> reqwest::RequestBuilder {
        let request = self
            .client
            .post(format!("{}{path}", self.url))
            .header("content-type", "application/json");
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    /// Makes a call, and does not keep its answer, so that the next one is a retry.
    pub async fn send(&self) -> reqwest::Result<Heard> {
        Ok(Heard::read(self.api, self.post(self.api.path()).json(&self.body()).send().await?).await)
    }

    /// Makes a call, and adds its answer to the history.
    pub async fn ask(&mut self) -> reqwest::Result<Heard> {
        let heard = self.send().await?;
        self.keep(&heard);
        Ok(heard)
    }

    /// The same agent, about to ask for a summary as Claude Code does.
    pub fn asking_for_summary(&self) -> Self {
        let mut asking = self.clone();
        asking.headers.push(("x-claude-code-request-class", "compaction".to_owned()));
        asking.say("Sum up the conversation so far.");
        asking
    }

    /// The summary takes the place of the history.
    pub fn compact(&mut self, summary: &str) {
        self.history.clear();
        self.awaiting.clear();
        self.say(summary);
    }

    /// Adds an answer that is only this call.
    pub fn keep_call(&mut self, call: Call) {
        let (id, name, text) = (&call.id, &call.name, call.args.to_string());
        self.history.push(match self.api {
        Api::Messages => json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": call.args}]}),
        Api::Chat => json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": text}}]}),
        Api::Responses => json!({"type": "function_call", "call_id": id, "name": name, "arguments": text}),
    });
        self.awaiting = vec![call];
    }

    pub fn keep(&mut self, heard: &Heard) {
        if heard.status == 200 {
            self.history.extend(heard.items.iter().cloned());
            self.awaiting.clone_from(&heard.calls);
        }
    }
}
