//! The MCP server, with its one tool.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Eager;
use crate::report::Report;

const MAX_GOAL_BYTES: usize = 256 << 10;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// What to do and what to return. The planner sees only this, so name the paths and values that it needs.
    goal: String,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    /// What the program returned.
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    result: Value,
    run: Report,
}

#[derive(Clone)]
pub(crate) struct Server(pub(crate) Arc<Eager>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("proxium-eager", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let registry = &self.0.tools.registry;
        let description = format!(
            "Does a job of many tool calls in one step. A planner writes a program for the goal, and only the program's \
             result comes back. It can call: {}.",
            registry.keys().cloned().collect::<Vec<_>>().join(", ")
        );
        let annotations =
            ToolAnnotations::new().read_only(registry.values().all(|flags| flags.side_effect_free));
        let tool = Tool::new("plan", description, JsonObject::new())
            .with_input_schema::<Input>()
            .with_output_schema::<Output>();
        Ok(ListToolsResult::with_all_items(vec![tool.with_annotations(annotations)]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if call.name != "plan" {
            return Err(ErrorData::invalid_params("the only tool is plan", None));
        }
        let run = match serde_json::from_value(call.arguments.unwrap_or_default().into()) {
            Ok(Input { goal }) if !goal.trim().is_empty() && goal.len() <= MAX_GOAL_BYTES => {
                self.0.plan(goal, &context.ct).await
            }
            _ => Err(format!("goal must be a text of 1 to {MAX_GOAL_BYTES} bytes")),
        };
        let failure = |text: String| CallToolResult::error(vec![ContentBlock::text(text)]);
        let answer = match run.as_ref().map(|run| (&run.result, &run.report)) {
            Ok((Ok(result), report)) => {
                let text = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
                let mut answer = CallToolResult::success(vec![ContentBlock::text(text)]);
                answer.structured_content =
                    Some(json!(Output { result: result.clone(), run: report.clone() }));
                answer
            }
            Ok((Err(why), report)) => {
                failure(format!("{why}\nThe calls that it made: {}", report.url))
            }
            Err(why) => failure(why.clone()),
        };
        Ok(answer.into())
    }
}
