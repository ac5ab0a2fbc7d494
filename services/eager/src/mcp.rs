//! The MCP server, with its one tool.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use schemars::transform::{RestrictFormats, Transform};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Eager;
use crate::plan::Run;
use crate::report::Report;

const MAX_GOAL_BYTES: usize = 256 << 10;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// What to do and what to return. The planner sees only this, so name the paths and values that it needs.
    goal: String,
    /// Also return a record of every call. It is long, and only for debugging.
    #[serde(default)]
    trace: bool,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    /// What the program returned.
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    result: Value,
    run: Report,
}

/// Clients warn about each format that they do not know, such as `uint64`.
fn without_unknown_formats(schema: Arc<JsonObject>) -> Arc<JsonObject> {
    let mut schema = Schema::from(Arc::unwrap_or_clone(schema));
    let mut formats = RestrictFormats::default();
    formats.allowed_formats.insert("double".into());
    formats.transform(&mut schema);
    Arc::new(schema.as_object().cloned().unwrap_or_default())
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

/// All of the answer enters the agent's context, so the calls are in it only on request.
fn answer(run: &Run, trace: bool) -> CallToolResult {
    let link = format!("The calls that it made: {}", run.report.url);
    let result = match &run.result {
        Ok(result) => result,
        Err(why) => return failure(format!("{why}\n{link}")),
    };
    let mut report = run.report.clone();
    if !trace {
        report.calls.clear();
    }
    let text = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
    let mut answer =
        CallToolResult::success(vec![ContentBlock::text(text), ContentBlock::text(link)]);
    answer.structured_content = Some(json!(Output { result: result.clone(), run: report }));
    answer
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
        let mut tool = Tool::new("plan", description, JsonObject::new())
            .with_input_schema::<Input>()
            .with_output_schema::<Output>();
        tool.output_schema = tool.output_schema.take().map(without_unknown_formats);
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
        let answer = match serde_json::from_value(call.arguments.unwrap_or_default().into()) {
            Ok(Input { goal, trace })
                if !goal.trim().is_empty() && goal.len() <= MAX_GOAL_BYTES =>
            {
                self.0.plan(goal, &context.ct).await.map_or_else(failure, |run| answer(&run, trace))
            }
            _ => failure(format!(
                "goal must be a text of 1 to {MAX_GOAL_BYTES} bytes, and trace true or false"
            )),
        };
        Ok(answer.into())
    }
}
