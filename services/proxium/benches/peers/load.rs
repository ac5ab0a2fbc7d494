//! Agents whose conversations continue at a steady size: each answer's call takes the place of an older one.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use serde_json::{Value, json};

use crate::model::Answer;

#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) tools: usize,
    /// Tool results of 6 KB.
    pub(crate) results: usize,
    pub(crate) answer: Answer,
}

#[derive(Clone, Default)]
pub(crate) struct Target {
    pub(crate) url: String,
    pub(crate) key: String,
    pub(crate) model: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) first_byte: Duration,
    pub(crate) last_byte: Duration,
    pub(crate) was_skipped: bool,
}

#[derive(Clone)]
pub(crate) struct Agent {
    client: reqwest::Client,
    target: Target,
    /// All but the last two turns.
    opening: Bytes,
    result: String,
    last_calls: Vec<String>,
}

impl Agent {
    pub(crate) fn new(target: &Target, workload: Workload) -> Self {
        let lines = (1..=100)
            .map(|line| format!("{line}\t    let total = parts.iter().map(|p| p.get(\"n\")).sum();\n"));
        let result = json!(format!(
            "a.rs\n{}",
            lines.take(if workload.results > 2 { 100 } else { 1 }).collect::<String>()
        ))
        .to_string();
        let tool = |n: usize| {
            let (name, description) = if n == 0 {
                ("read".to_owned(), "Reads.".to_owned())
            } else {
                (format!("tool{n}"), "Does a thing. ".repeat(90))
            };
            let parameters =
                json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
        };
        let task = json!([{"role": "system", "content": "Be careful."}, {"role": "user", "content": workload.answer.words()}]);
        let tools: Value = (0..workload.tools).map(tool).collect();
        let head = json!({"model": target.model, "stream": workload.answer != Answer::Whole, "tools": tools, "messages": task}).to_string();
        let older: String = (2..workload.results).map(|n| turn(&format!("call_{n:023}x"), &result)).collect();
        let opening = format!("{}{older}", head.strip_suffix("]}").unwrap()).into();
        Self {
            client: crate::support::client(),
            target: target.clone(),
            opening,
            result,
            last_calls: Vec::new(),
        }
    }

    pub(crate) async fn send(&self) -> reqwest::Response {
        let ending: String =
            self.last_calls.iter().map(|id| turn(id, &self.result)).chain(["]}".to_owned()]).collect();
        let request = self
            .client
            .post(&self.target.url)
            .bearer_auth(&self.target.key)
            .header("content-type", "application/json");
        let request = request.header("content-length", self.opening.len() + ending.len());
        let parts =
            futures_util::stream::iter([self.opening.clone(), ending.into()].map(Ok::<_, Infallible>));
        let response = request.body(reqwest::Body::wrap_stream(parts)).send().await.unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        response
    }

    pub(crate) async fn step(&mut self) -> Timing {
        let began = Instant::now();
        let mut response = self.send().await;
        let mut answer = response.chunk().await.unwrap().unwrap().to_vec();
        let first_byte = began.elapsed();
        while let Some(chunk) = response.chunk().await.unwrap() {
            answer.extend_from_slice(&chunk);
        }
        let timing = Timing {
            first_byte,
            last_byte: began.elapsed(),
            was_skipped: response.headers().contains_key("x-proxium-skipped"),
        };
        let id = &answer[memchr::memmem::find(&answer, b"\"call_").unwrap() + 1..];
        self.last_calls.push(String::from_utf8(id[..memchr::memchr(b'"', id).unwrap()].to_vec()).unwrap());
        self.last_calls.drain(..self.last_calls.len().saturating_sub(2));
        timing
    }
}

fn turn(id: &str, result: &str) -> String {
    format!(
        r#",{{"role":"assistant","content":"I will read it.","tool_calls":[{{"id":"{id}","type":"function","function":{{"name":"read","arguments":"{{\"path\":\"a.rs\"}}"}}}}]}},{{"role":"tool","tool_call_id":"{id}","content":{result}}}"#
    )
}

/// Each agent asks again as soon as it has its answer.
pub(crate) async fn drive(agents: &mut [Agent], length: Duration) -> Vec<Timing> {
    let until = Instant::now() + length;
    let each = agents.iter_mut().map(async |agent| {
        let mut timings = Vec::new();
        while Instant::now() < until {
            timings.push(agent.step().await);
        }
        timings
    });
    futures_util::future::join_all(each).await.concat()
}
