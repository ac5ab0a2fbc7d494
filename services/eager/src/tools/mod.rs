//! The tool servers.

mod connection;
mod digits;
mod http;
mod limiter;
mod offer;
mod queue;
mod surrogates;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use futures_util::future::{join_all, try_join_all};
use regex::Regex;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use serde_json::{Value, json};

use self::connection::{Connection, without_url};
use self::limiter::Limiter;
pub(crate) use self::offer::Offer;
use self::queue::Queue;
use crate::config::{Config, ServerConfig};
use crate::{Answer, Registry, Request};

const DEFAULT_CONCURRENCY: usize = 8;
const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
/// The waits before each new try of a call that was throttled, or whose server died.
const RETRY_WAITS_MS: [u64; 5] = [50, 150, 450, 1350, 4000];

/// MCP has no code for a throttle, so it is known by its words.
static THROTTLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(http|status|code|error):? 429\b|^429\b|\brate.?limit(ed| exceeded| reached)|too many (concurrent )?(requests|calls)|\bthrottled\b").ok()
});

pub(crate) struct Tools {
    pub(crate) registry: Arc<Registry>,
    /// The listed tools, as their servers describe them.
    pub(crate) described: Vec<Tool>,
    servers: Vec<Server>,
    /// Each tool's place in `servers`.
    owners: BTreeMap<String, usize>,
}

struct Server {
    name: String,
    config: ServerConfig,
    /// The variables that hold the configuration's keys.
    hidden: Vec<String>,
    /// One for each worker; or one for all calls.
    connections: Vec<Connection>,
    /// One for each worker that is a process of its own; or one for all calls.
    queues: Vec<Queue>,
    limiter: Limiter,
}

/// How many calls a server works on at a time, as far as that can be known.
pub(crate) struct Lanes {
    /// The server's place among the servers.
    pub(crate) server: usize,
    pub(crate) least: usize,
    pub(crate) most: usize,
}

enum Failure {
    Throttled(String),
    Lost(String),
    Final(String),
}

fn slots(config: &ServerConfig) -> usize {
    config.workers.map_or(DEFAULT_CONCURRENCY, |workers| workers.get().into())
}

impl Tools {
    pub(crate) async fn start(config: Config) -> Result<Self, String> {
        let keys = config
            .servers
            .values()
            .flat_map(|server| &server.api_key_env)
            .chain(&config.planner.api_key_env);
        let hidden: Vec<String> = keys.map(|variable| variable.name.clone()).collect();
        let mut registry = Registry::new();
        let mut owners = BTreeMap::new();
        let mut servers = Vec::new();
        for (name, config) in config.servers {
            for (tool, flags) in &config.tools {
                registry.insert(tool.to_string(), *flags);
                owners.insert(tool.to_string(), servers.len());
            }
            let connections = (0..config.workers.map_or(1, |workers| workers.get()))
                .map(|_| Connection::default())
                .collect();
            let processes = if config.url.is_some() { None } else { config.workers };
            let queues =
                (0..processes.map_or(1, |count| count.get())).map(|_| Queue::default()).collect();
            let limiter = Limiter::new(slots(&config));
            servers.push(Server {
                name: name.into_inner(),
                config,
                hidden: hidden.clone(),
                connections,
                queues,
                limiter,
            });
        }
        let described = try_join_all(servers.iter().map(Server::describe)).await?.concat();
        Ok(Self { registry: Arc::new(registry), described, servers, owners })
    }

    pub(crate) async fn close(&self) {
        join_all(self.servers.iter().flat_map(|server| &server.connections).map(Connection::close))
            .await;
    }

    /// The lanes of the tool's server.
    pub(crate) fn lanes(&self, tool: &str) -> Option<Lanes> {
        let place = *self.owners.get(tool)?;
        let server = &self.servers[place];
        Some(Lanes { server: place, least: server.queues.len(), most: slots(&server.config) })
    }

    /// Calls `started` each time the call really begins, and `worked` with the time that the
    /// server surely spent on it. Dropping the future cancels the call.
    pub(crate) async fn call(
        &self,
        request: &Request,
        started: impl Fn(),
        worked: impl Fn(Duration),
    ) -> Answer {
        let server =
            &self.servers[*self.owners.get(&request.tool).ok_or("there is no such tool")?];
        let may_repeat =
            self.registry.get(&request.tool).is_some_and(|flags| flags.side_effect_free);
        let mut waits = RETRY_WAITS_MS.into_iter().filter(|_| may_repeat);
        loop {
            let permit = server.limiter.acquire().await;
            let outcome = server.call(permit.slot, request, &started, &worked).await;
            permit.end(matches!(outcome, Err(Failure::Throttled(_))));
            match (outcome, waits.next()) {
                (Ok(json), _) => return Ok(json.into()),
                (Err(Failure::Throttled(_)), Some(wait)) => {
                    tokio::time::sleep(Duration::from_millis(wait)).await
                }
                // Only once, because this call may be what ends the server.
                (Err(Failure::Lost(_)), Some(wait)) if wait == RETRY_WAITS_MS[0] => {
                    tokio::time::sleep(Duration::from_millis(wait)).await
                }
                (Err(Failure::Throttled(why) | Failure::Lost(why) | Failure::Final(why)), _) => {
                    return Err(why);
                }
            }
        }
    }
}

impl Server {
    async fn describe(&self) -> Result<Vec<Tool>, String> {
        let failed =
            |cause: String| format!("the tool server {} did not start: {cause}", self.name);
        let peers =
            self.connections.iter().map(|connection| connection.peer(&self.config, &self.hidden));
        let peers = try_join_all(peers).await.map_err(failed)?;
        let offered = peers[0]
            .list_all_tools()
            .await
            .map_err(|error| failed(without_url(&error.to_string(), &self.config)))?;
        let describe = |name: &String| {
            offered.iter().find(|tool| tool.name == *name).cloned().ok_or_else(|| {
                let names: Vec<&str> = offered.iter().map(|tool| &*tool.name).collect();
                format!(
                    "[servers.{}.tools.{name}] is not among that server's tools: {}",
                    self.name,
                    names.join(", ")
                )
            })
        };
        self.config.tools.keys().map(|name| describe(name.get_ref())).collect()
    }

    async fn call(
        &self,
        slot: usize,
        request: &Request,
        started: impl Fn(),
        worked: impl Fn(Duration),
    ) -> Result<String, Failure> {
        let lost = |what: &str, cause: &str| {
            tracing::warn!(server = self.name, "a tool server {what}");
            Failure::Lost(format!(
                "the tool server {} {what}: {}",
                self.name,
                without_url(cause, &self.config)
            ))
        };
        let arguments = serde_json::from_str(&request.arguments)
            .map_err(|error| Failure::Final(format!("the arguments cannot be sent: {error}")))?;
        let peer =
            self.connections[slot % self.connections.len()].peer(&self.config, &self.hidden).await;
        let peer = peer.map_err(|cause| lost("did not start again", &cause))?;
        started();
        let ticket = self.queues[slot % self.queues.len()].enter(Instant::now());
        let call = peer
            .call_tool(CallToolRequestParams::new(request.tool.clone()).with_arguments(arguments));
        let seconds =
            self.config.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, |seconds| seconds.get());
        let outcome = tokio::time::timeout(Duration::from_secs(seconds.into()), call).await;
        if outcome.is_ok() {
            worked(ticket.answer(Instant::now()));
        }
        let message = match outcome {
            Ok(Ok(result)) if result.is_error == Some(true) => error_of(&result),
            Ok(Ok(result)) => return Ok(json_of(&result)),
            Ok(Err(ServiceError::McpError(error))) => error.message.into_owned(),
            Ok(Err(error)) if is_throttle(&error.to_string()) => {
                without_url(&error.to_string(), &self.config)
            }
            Ok(Err(error)) => {
                return Err(lost("was lost, and will be started again", &error.to_string()));
            }
            Err(_) => format!("the tool server {} did not answer in {seconds} s", self.name),
        };
        Err(if is_throttle(&message) {
            Failure::Throttled(message)
        } else {
            Failure::Final(message)
        })
    }
}

fn is_throttle(message: &str) -> bool {
    THROTTLE.as_ref().is_some_and(|words| words.is_match(message))
}

/// The JSON of a result's structured content, or else of its text. If its blocks say more than
/// that, the sandbox gets them beside it.
fn json_of(result: &CallToolResult) -> String {
    let text = text(result);
    let structured = result.structured_content.as_ref().map(digits::json_text);
    let is_text_apart = |json: &str| !text.is_empty() && !is_same_json(&text, json);
    let says_more = !is_all_text(result) || structured.as_deref().is_some_and(is_text_apart);
    let value = structured.unwrap_or_else(|| Value::from(text).to_string());
    if says_more {
        format!(r#"{{"value":{value},"\u0000blocks":{}}}"#, json!(result.content))
    } else {
        value
    }
}

fn is_same_json(one: &str, other: &str) -> bool {
    match (serde_json::from_str::<Value>(one), serde_json::from_str::<Value>(other)) {
        (Ok(one), Ok(other)) => one == other,
        _ => one == other,
    }
}

fn is_all_text(result: &CallToolResult) -> bool {
    result.content.iter().all(|block| block.as_text().is_some())
}

fn error_of(result: &CallToolResult) -> String {
    let text = text(result);
    if text.is_empty() && !is_all_text(result) { json!(result.content).to_string() } else { text }
}

fn text(result: &CallToolResult) -> String {
    result
        .content
        .iter()
        .filter_map(|block| Some(block.as_text()?.text.as_str()))
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_throttle_is_known_by_its_words_and_a_file_name_is_not_one() {
        let throttles = [
            "HTTP 429",
            "429 Too Many Requests",
            "API rate limit exceeded",
            "rate_limited",
            "Throttled",
        ];
        assert!(throttles.into_iter().all(super::is_throttle));
        assert!(
            !["no file rate_limit.rs", "syntax error at line 429"]
                .into_iter()
                .any(super::is_throttle)
        );
    }
}
