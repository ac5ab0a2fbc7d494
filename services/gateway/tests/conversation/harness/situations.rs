//! The situations that tests start from.

use proxium_backend::RouteTarget;
use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use super::*;

impl App {
    pub(crate) fn in_mode(mode: &str) -> Self {
        let app = Self::new();
        app.set(json!({"mode": mode}));
        app
    }

    pub(crate) fn pruning() -> Self {
        let app = Self::new();
        app.set_pruning(json!({"mode": "on"}));
        app
    }

    /// In skip mode, with the gate of `read|contains` open after one sample.
    pub(crate) fn skipping() -> Self {
        let app = Self::new();
        app.set(json!({"mode": "skip", "min_samples": 1}));
        app.sample(true);
        app
    }

    /// Takes one sample of `read|contains`, in a conversation of its own.
    pub(crate) fn sample(&self, matches: bool) {
        let answer = read(if matches { "a.rs" } else { "other.rs" });
        assert!(!self.step(&mut self.planned(Api::Chat), answer).was_skipped());
    }

    /// A conversation whose next request selects a read of `a.rs`.
    pub(crate) fn planned(&self, api: Api) -> Agent {
        self.planned_with(api, json!([reading("a.rs")]), "a.rs:1: hit")
    }

    pub(crate) fn planned_with(&self, api: Api, plan: Value, result: &str) -> Agent {
        let mut agent = self.agent(api);
        assert_eq!(self.step(&mut agent, grep().planning(plan)).status, 200);
        agent.give(&[result]);
        agent
    }

    /// A conversation that has just had that read skipped, and holds its result.
    pub(crate) fn skipped(&self, api: Api) -> Agent {
        let mut agent = self.planned(api);
        assert!(agent.ask().was_skipped());
        agent.give(&["the text of a.rs"]);
        agent
    }

    /// A conversation that has just read 100 lines of `big.log`.
    pub(crate) fn with_big_output(&self, api: Api) -> Agent {
        let mut agent = self.agent(api);
        self.step(&mut agent, read("big.log"));
        agent.give(&[&listing("big", 100)]);
        agent
    }

    /// The newest id that the model would be shown now. The agent does not keep the answer.
    pub(crate) fn newest_id(&self, agent: &Agent) -> String {
        agent.send();
        self.mock.last().listed().pop().unwrap()
    }

    /// The model ends its text with `mark`, in which ID stands for the newest id, and reads a small file.
    pub(crate) fn mark(&self, agent: &mut Agent, mark: &str) -> String {
        let text = mark.replace("ID", &self.newest_id(agent));
        let heard = self.step(agent, saying(&text, read("small.txt")));
        agent.give(&["small"]);
        heard.text
    }

    /// A conversation whose next request has that output pruned.
    pub(crate) fn pruned(&self, api: Api) -> Agent {
        let mut agent = self.with_big_output(api);
        assert_eq!(self.mark(&mut agent, "Seen.\nPRUNE: ID"), "Seen.\n");
        agent
    }

    /// One more small step. Returns the results that the provider got.
    pub(crate) fn go_on(&self, agent: &mut Agent) -> Vec<String> {
        assert_eq!(self.step(agent, read("small.txt")).status, 200);
        agent.give(&["small"]);
        self.mock.last().results()
    }
}

impl App {
    /// Makes the model `simulated` a route over the first providers, with these weights. 0 is none.
    pub(crate) fn route(&self, weights: &[u16]) {
        let targets = self.mocks.iter().zip(weights).map(|(mock, weight)| RouteTarget {
            provider: mock.name.to_owned(),
            model: "simulated".to_owned(),
            weight: (*weight).try_into().ok(),
        });
        self.pod.change(|project| {
            project.routes = [("simulated".to_owned(), targets.collect())].into()
        });
    }
}

/// A 200 whose stream reports an error before any output, as each format's providers word it.
pub(crate) fn failing_stream(api: Api) -> Raw {
    let event =
        |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    Raw::events(match api {
        Api::Messages => vec![
            event(json!({"type": "ping"})),
            event(
                json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
            ),
        ],
        Api::Chat => vec![format!(
            "data: {}\n\n",
            json!({"error": {"type": "server_error", "message": "Overloaded"}})
        )],
        Api::Responses => vec![
            event(json!({"type": "response.created", "response": {"id": "resp_1", "output": []}})),
            event(
                json!({"type": "response.failed", "response": {"status": "failed", "error": {"code": "rate_limit_exceeded", "message": "Overloaded"}}}),
            ),
        ],
    })
}
