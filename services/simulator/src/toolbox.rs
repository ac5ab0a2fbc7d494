//! A simulated MCP tool server, over files that exist only in its memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::text;

/// Each tool takes `ms`, the time that it is to take.
const TOOLS: [(&str, &str); 7] = [
    ("read", "Returns the text of the file at `path`."),
    ("search", "Returns `files`, the paths of those that contain `text`."),
    ("review", "Returns a note on the file at `path`."),
    ("write", "Sets the file at `path` to `text`."),
    (
        "process",
        "Returns the server's process `id`, and the `value` of the environment variable `name`.",
    ),
    ("exit", "Ends the server's process."),
    ("echo", "Returns the MCP blocks in `content`, or else its arguments."),
];

#[derive(Clone, Default)]
pub struct Toolbox(Arc<Mutex<Records>>);

#[derive(Default)]
pub struct Records {
    pub files: BTreeMap<String, String>,
    /// A call that would make more than this many at once is refused as a throttle.
    pub capacity: Option<usize>,
    /// Each call that arrived, as `tool path`, with the number then running, itself included.
    pub calls: Vec<(String, usize)>,
    pub running: usize,
    pub throttled: usize,
    pub cancelled: usize,
}

impl Toolbox {
    pub(crate) fn with_files(files: &[(&str, &str)]) -> Self {
        let toolbox = Self::default();
        toolbox
            .records()
            .files
            .extend(files.iter().map(|(path, text)| (path.to_string(), text.to_string())));
        toolbox
    }

    pub fn records(&self) -> parking_lot::MutexGuard<'_, Records> {
        self.0.lock()
    }

    pub async fn serve_stdio(self) -> io::Result<()> {
        self.serve(rmcp::transport::stdio()).await.map_err(io::Error::other)?.waiting().await?;
        Ok(())
    }

    /// Serves on loopback for as long as the runtime lives, and returns the address.
    pub async fn serve_http(&self) -> io::Result<String> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let (url, toolbox) = (format!("http://{}/mcp", listener.local_addr()?), self.clone());
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(
            move || Ok(toolbox.clone()),
            sessions,
            StreamableHttpServerConfig::default(),
        );
        let listener =
            axum::serve::ListenerExt::tap_io(listener, |socket| drop(socket.set_nodelay(true)));
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route_service("/mcp", service)).into_future(),
        );
        Ok(url)
    }

    fn admit(&self, tool: &str, path: &str) -> bool {
        let records = &mut *self.records();
        records.calls.push((format!("{tool} {path}"), records.running + 1));
        let has_room = records.capacity.is_none_or(|capacity| records.running < capacity);
        *(if has_room { &mut records.running } else { &mut records.throttled }) += 1;
        has_room
    }

    fn perform(&self, tool: &str, arguments: &Value) -> Option<Value> {
        let files = &mut self.records().files;
        let path = text(&arguments["path"]);
        let words = text(&arguments["text"]);
        Some(match tool {
            "read" => json!(files.get(path)?),
            "review" => {
                json!(format!("{path} has {} words", files.get(path)?.split_whitespace().count()))
            }
            "search" => {
                json!({"files": files.iter().filter(|(_, text)| text.contains(words)).map(|(path, _)| path).collect::<Vec<_>>()})
            }
            "write" => {
                json!(
                    files
                        .insert(path.to_owned(), words.to_owned())
                        .map_or("created", |_| "replaced")
                )
            }
            "process" => {
                json!({"id": std::process::id(), "value": std::env::var(text(&arguments["name"])).ok()})
            }
            "exit" => std::process::exit(1),
            "echo" => arguments.clone(),
            _ => return None,
        })
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema = JsonObject::from_iter([("type".to_owned(), json!("object"))]);
        Ok(ListToolsResult::with_all_items(
            TOOLS.map(|(name, about)| Tool::new(name, about, schema.clone())).into(),
        ))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let failure = |why: &str| Ok(CallToolResult::error(vec![ContentBlock::text(why)]).into());
        let arguments = Value::from(call.arguments.unwrap_or_default());
        if !self.admit(&call.name, text(&arguments["path"])) {
            return failure("429 Too Many Requests");
        }
        let work = tokio::time::sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0)));
        let is_done = context.ct.run_until_cancelled(work).await.is_some();
        self.records().running -= 1;
        self.records().cancelled += usize::from(!is_done);
        match is_done.then(|| self.perform(&call.name, &arguments)).flatten() {
            Some(Value::String(text)) => {
                Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
            }
            Some(mut value) if value["content"].is_array() => Ok(CallToolResult::success(
                serde_json::from_value(value["content"].take()).unwrap_or_default(),
            )
            .into()),
            Some(value) => Ok(CallToolResult::structured(value).into()),
            None => failure("no such file"),
        }
    }
}
