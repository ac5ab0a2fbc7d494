//! `proxium eager` as an agent starts it: on stdio, through a real MCP client.

use std::path::{Path, PathBuf};

use proxium_simulator::planner::TOOL_FLAGS;
use proxium_simulator::{Move, Provider, Script, Seen, Toolbox};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{proxium, scratch};

/// The goal that the planner was given.
pub(crate) fn goal_in(seen: &Seen) -> &str {
    seen.history().last().unwrap()["content"].as_str().unwrap()
}

/// A planner whose program is the goal itself.
pub(crate) fn echo_goal(seen: &Seen) -> Script {
    Move::says(&format!("```js\n{}\n```\nThat is all.", goal_in(seen))).into()
}

pub(crate) fn planner_at(base_url: &str, format: &str) -> String {
    format!(
        "[planner]\nbase_url = '{base_url}'\nformat = '{format}'\nmodel = 'm'\napi_key_env = 'PLANNER_KEY'\n"
    )
}

pub(crate) async fn served(toolbox: &Toolbox) -> String {
    format!(
        "[servers.box]\nurl = '{}'\n[servers.box.tools]\n{TOOL_FLAGS}",
        toolbox.serve_http().await.unwrap()
    )
}

pub(crate) fn eager_config(dir: &Path, text: &str) -> PathBuf {
    std::fs::write(dir.join("eager.toml"), text).unwrap();
    dir.join("eager.toml")
}

pub(crate) struct EagerClient {
    pub(crate) session: RunningService<RoleClient, ()>,
    _dir: TempDir,
}

impl EagerClient {
    pub(crate) async fn start(config: &str, key: &str, schedule: &str) -> Self {
        let dir = scratch();
        let mut command = proxium(&["eager", "--schedule", schedule, "--config"]);
        command
            .arg(eager_config(dir.path(), config))
            .env("PLANNER_KEY", key)
            .env("PROXIUM_LOG_LEVEL", "error");
        let child = TokioChildProcess::new(tokio::process::Command::from(command)).unwrap();
        Self { session: ().serve(child).await.unwrap(), _dir: dir }
    }

    pub(crate) async fn with(planner: &Provider, servers: &str) -> Self {
        Self::start(&(planner_at(&planner.base_url(), "chat") + servers), "sk-planner", "eager")
            .await
    }

    pub(crate) async fn call(&self, goal: &str) -> CallToolResult {
        self.call_with(json!({"goal": goal})).await
    }

    /// The output of a plan, with its calls.
    pub(crate) async fn trace(&self, goal: &str) -> Value {
        let answer = self.call_with(json!({"goal": goal, "trace": true})).await;
        answer.structured_content.unwrap_or_else(|| panic!("{:?}", answer.content))
    }

    async fn call_with(&self, arguments: Value) -> CallToolResult {
        let arguments = arguments.as_object().unwrap().clone();
        self.session
            .call_tool(CallToolRequestParams::new("plan").with_arguments(arguments))
            .await
            .unwrap()
    }

    pub(crate) async fn plan(&self, goal: &str) -> Value {
        let answer = self.call(goal).await;
        answer.structured_content.unwrap_or_else(|| panic!("{:?}", answer.content))
    }

    pub(crate) async fn failure(&self, goal: &str) -> String {
        let answer = self.call(goal).await;
        assert_eq!(answer.is_error, Some(true), "{answer:?}");
        answer.content[0].as_text().unwrap().text.clone()
    }
}
