//! One MCP session with a tool server, opened again when it has ended.

use std::time::Duration;

use rmcp::service::RunningService;
use rmcp::transport::child_process::process_wrap::tokio::CommandWrap;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient, ServiceExt};
use secrecy::ExposeSecret;
use tokio::process::Command;
use tokio::sync::Mutex;

use super::digits::WrapOutput;
use super::http::HttpClient;
use crate::config::ServerConfig;

pub(super) const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Connection(Mutex<Option<RunningService<RoleClient, ()>>>);

impl Connection {
    /// A program does not inherit the `hidden` variables.
    pub(super) async fn peer(
        &self,
        config: &ServerConfig,
        hidden: &[String],
    ) -> Result<Peer<RoleClient>, String> {
        let mut session = self.0.lock().await;
        if let Some(open) = session.as_ref().filter(|session| !session.is_transport_closed()) {
            return Ok(open.peer().clone());
        }
        let opened = tokio::time::timeout(START_TIMEOUT, open(config, hidden)).await;
        let opened =
            opened.map_err(|_| format!("it did not answer in {} s", START_TIMEOUT.as_secs()))??;
        Ok(session.insert(opened).peer().clone())
    }

    pub(super) async fn close(&self) {
        if let Some(session) = self.0.lock().await.take() {
            drop(session.cancel().await);
        }
    }
}

async fn open(
    config: &ServerConfig,
    hidden: &[String],
) -> Result<RunningService<RoleClient, ()>, String> {
    if let Some(url) = &config.url {
        let mut options = StreamableHttpClientTransportConfig::with_uri(url.get_ref().as_str());
        if let Some(variable) = &config.api_key_env {
            options = options.auth_header(variable.key.expose_secret());
        }
        let transport = StreamableHttpClientTransport::with_client(
            HttpClient::new().map_err(|error| error.to_string())?,
            options.max_concurrent_requests(super::slots(config)),
        );
        return ().serve(transport).await.map_err(|error| without_url(&error.to_string(), config));
    }
    let (program, arguments) = config.command.split_first().ok_or("it has no command")?;
    let mut command = Command::new(program);
    hidden
        .iter()
        .fold(command.args(arguments), |command, name| command.env_remove(name))
        .envs(&config.env)
        .envs(config.env_from.iter().map(|(name, variable)| (name, variable.key.expose_secret())));
    let mut command = CommandWrap::from(command);
    command.wrap(WrapOutput);
    let child = TokioChildProcess::new(command).map_err(|error| format!("{program}: {error}"))?;
    ().serve(child).await.map_err(|error| error.to_string())
}

/// A server's address may hold a secret.
pub(super) fn without_url(message: &str, config: &ServerConfig) -> String {
    config
        .url
        .iter()
        .fold(message.to_owned(), |message, url| message.replace(url.get_ref().as_str(), "its url"))
}
