//! Conversations with large outputs.

use proxium_simulator::{Agent, Api};
use serde_json::{Value, json};

use super::{App, listing, merged, read, saying};

impl App {
    pub(crate) async fn pruning() -> Self {
        let app = Self::new().await;
        app.set_pruning(json!({"mode": "on"})).await;
        app
    }

    pub(crate) async fn set_pruning(&self, settings: Value) {
        self.op("set_pruning", merged(json!({"source": "*"}), settings)).await;
    }

    pub(crate) async fn ledger(&self) -> Value {
        self.op("read_pruning", json!({})).await
    }

    /// A conversation that has just read 100 lines of `big.log`.
    pub(crate) async fn with_big_output(&self, api: Api) -> Agent {
        let mut agent = self.agent(api);
        self.step(&mut agent, read("big.log")).await;
        agent.give(&[&listing("big", 100)]);
        agent
    }

    /// The newest id that the model would be shown now. The agent does not keep the answer.
    pub(crate) async fn newest_id(&self, agent: &Agent) -> String {
        agent.send().await.unwrap();
        self.mock.last().listed().pop().unwrap()
    }

    /// The model ends its text with `mark`, in which ID stands for the newest id, and reads a small file.
    pub(crate) async fn mark(&self, agent: &mut Agent, mark: &str) -> String {
        let text = mark.replace("ID", &self.newest_id(agent).await);
        let heard = self.step(agent, saying(&text, read("small.txt"))).await;
        agent.give(&["small"]);
        heard.text
    }

    /// A conversation whose next request has that output pruned.
    pub(crate) async fn pruned(&self, api: Api) -> Agent {
        let mut agent = self.with_big_output(api).await;
        assert_eq!(self.mark(&mut agent, "Seen.\nPRUNE: ID").await, "Seen.\n");
        agent
    }

    /// One more small step. Returns the results that the provider got.
    pub(crate) async fn go_on(&self, agent: &mut Agent) -> Vec<String> {
        assert_eq!(self.step(agent, read("small.txt")).await.status, 200);
        agent.give(&["small"]);
        self.mock.last().results()
    }
}
