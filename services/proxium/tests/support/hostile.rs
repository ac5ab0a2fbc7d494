//! Conversations that try to make a pod work hard, drawn from a seed.

use axum::body::Bytes;
use proxium_simulator::{Agent, Api, Call, Move, Raw, Script};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{App, grep, merged, reading};

const MB: usize = 1 << 20;

pub(crate) struct Hostile {
    pub(crate) kind: &'static str,
    pub(crate) api: Api,
    /// The stated limit on the largest thing that it sends.
    pub(crate) cap_mb: u64,
    schema: Value,
    first_answer: Script,
    result: String,
}

impl Hostile {
    /// Seeds take the four kinds in turn. Results and streams are `shrink` times smaller than their limits allow.
    pub(crate) fn draw(seed: u64, shrink: usize) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        let api = *Api::ALL.choose(random).unwrap();
        let planning = |plan: Value| Script::from(grep().planning(plan));
        let plain = Self {
            kind: "",
            api,
            cap_mb: 32,
            schema: json!({"type": "object"}),
            first_answer: grep().into(),
            result: "a.rs".to_owned(),
        };
        match seed % 4 {
            0 => {
                let args = json!({"path": "a".repeat(random.random_range(1..30_000)), "list": Vec::from_iter(0..4000)});
                let plan = json!([merged(reading("a.rs"), json!({"args": args}))]);
                Self {
                    kind: "schema",
                    schema: schema(random),
                    first_answer: planning(plan),
                    ..plain
                }
            }
            1 => {
                let line = *["a", "ab\n", "\n", "1\ta.rs:1:x\n", "é"].choose(random).unwrap();
                let bytes = random.random_range(1..16) * MB / shrink;
                let result = line.repeat(bytes / (line.len() + 1));
                Self { kind: "guard", result, first_answer: planning(guarded(random)), ..plain }
            }
            2 => Self {
                kind: "plan",
                cap_mb: 64,
                first_answer: plans(random, shrink).into(),
                ..plain
            },
            _ => Self {
                kind: "stream",
                cap_mb: 64,
                first_answer: stream(random, api, shrink).into(),
                ..plain
            },
        }
    }

    /// Has the conversation with the pod at `url`. Returns how many calls that took.
    pub(crate) async fn run(&self, app: &App, url: &str) -> usize {
        let mut agent = app.agent(self.api);
        agent.url = url.to_owned();
        agent.tools[0].1 = self.schema.clone();
        if self.cap_mb == 64 {
            app.mock.will(self.first_answer.clone());
            drain(&agent).await;
            return 1;
        }
        assert_eq!(app.step(&mut agent, self.first_answer.clone()).await.status, 200);
        agent.give(&[&self.result]);
        assert_eq!(app.step(&mut agent, Move::says("Done.")).await.status, 200);
        2
    }
}

/// Takes an answer of any size as far as it goes, and keeps none of it.
async fn drain(agent: &Agent) {
    let mut answer = agent.post(agent.api.path()).json(&agent.body()).send().await.unwrap();
    while let Ok(Some(_)) = answer.chunk().await {}
}

fn schema(random: &mut StdRng) -> Value {
    let leaves = [
        json!({}),
        json!({"properties": {"path": {"pattern": "^(a+)+(a|aa)*b$"}}}),
        json!({"properties": {"list": {"uniqueItems": true}}}),
        json!({"$ref": "#"}),
    ];
    let mut definitions = vec![leaves.choose(random).unwrap().clone()];
    for level in 0..random.random_range(10..60) {
        let inner = json!({"$ref": format!("#/$defs/{level}")});
        definitions.push(match random.random_range(0..12) {
            0 => json!({"allOf": [inner], "unevaluatedProperties": false, "properties": {"path": {}}}),
            1..4 => json!({"if": inner, "then": inner, "else": inner}),
            4..8 => json!({"anyOf": [inner, {"not": inner}]}),
            _ => json!({"allOf": [inner, inner]}),
        });
    }
    json!({"$ref": format!("#/$defs/{}", definitions.len() - 1), "$defs": definitions})
}

fn guarded(random: &mut StdRng) -> Value {
    let count = *[1, 40, 6000].choose(random).unwrap();
    let strings: Vec<String> =
        (0..count).map(|n| format!("{}{n}", "a".repeat(6000 / count + 1))).collect();
    let guard = match random.random_range(0..3) {
        0 => json!({"not_contains": strings}),
        1 => json!({"not_contains": strings, "max_lines": 1_000_000_000}),
        _ => json!({"min_lines": 1}),
    };
    let args =
        if random.random() { json!({"path": {"$from": "path"}}) } else { json!({"path": "a.rs"}) };
    json!([{"tool": "read", "args": args, "guard": guard}])
}

fn plans(random: &mut StdRng, shrink: usize) -> Move {
    let calls = *[1, 16, 300].choose(random).unwrap();
    let bytes = *[MB / 20, 7 * MB, 18 * MB].choose(random).unwrap() / shrink / calls / 16;
    let padding =
        if random.random() { json!("x".repeat(bytes)) } else { json!(vec![0; bytes / 2]) };
    let entry = |n: usize| {
        let after = n.checked_sub(1).map_or("root".to_owned(), |before| before.to_string());
        merged(
            reading("a.rs"),
            json!({"label": n.to_string(), "after": after, "args": {"path": padding}}),
        )
    };
    let call: Call = grep().planning((0..16).map(entry).collect());
    Move::calls(vec![call; calls])
}

fn stream(random: &mut StdRng, api: Api, shrink: usize) -> Raw {
    let event = |data: Value| format!("data: {data}\n\n");
    let chat = |delta: Value| {
        event(json!({"id": "a", "model": "m", "choices": [{"index": 0, "delta": delta}]}))
    };
    let call = |function: Value| chat(json!({"tool_calls": [{"index": 0, "function": function}]}));
    let arguments = *["", "{}"].choose(random).unwrap();
    let piece = *["x", "[", "\"", "PRUNE: a\n", "\\"].choose(random).unwrap();
    let piece = piece.repeat(*[1, 1000, 100_000].choose(random).unwrap());
    let (opening, more_arguments, text) = match api {
        Api::Chat => (
            call(json!({"name": "read", "arguments": arguments})),
            call(json!({*["arguments", "name"].choose(random).unwrap(): piece})),
            chat(json!({"content": piece})),
        ),
        Api::Messages => {
            let delta = |delta: Value| {
                event(json!({"type": "content_block_delta", "index": 0, "delta": delta}))
            };
            let block = json!({"type": "tool_use", "id": "a", "name": "read", "input": {}});
            (
                event(json!({"type": "content_block_start", "index": 0, "content_block": block})),
                delta(json!({"type": "input_json_delta", "partial_json": piece})),
                delta(json!({"type": "text_delta", "text": piece})),
            )
        }
        Api::Responses => {
            let item = json!({"type": "function_call", "call_id": "a", "name": "read", "arguments": arguments});
            (
                event(json!({"type": "response.output_item.added", "item": item})),
                event(json!({"type": "response.function_call_arguments.delta", "delta": piece})),
                event(json!({"type": "response.output_text.delta", "delta": piece})),
            )
        }
    };
    let (start, repeated) = match random.random_range(0..8) {
        0..3 => (opening, more_arguments),
        3 => (opening, text),
        4 => (String::new(), text),
        5 => (String::new(), opening),
        6 => (opening, "\n\n".to_owned()),
        _ => ("data: ".to_owned(), piece),
    };
    let chunk = Bytes::from(repeated.repeat((64 * 1024_usize).div_ceil(repeated.len())));
    let chunks = std::iter::repeat_n(chunk.clone(), 100 * MB / shrink / chunk.len());
    Raw::events(std::iter::once(Bytes::from(start)).chain(chunks))
}
