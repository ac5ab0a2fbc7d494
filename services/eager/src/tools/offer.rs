//! Starts a server only to ask what it offers.

use rmcp::model::Tool;

use super::connection::{Connection, START_TIMEOUT, without_url};
use crate::config::ServerConfig;

pub(crate) struct Offer {
    /// The name that the server gives itself. Empty if it gives none.
    pub(crate) server_name: String,
    pub(crate) tools: Vec<Tool>,
}

impl Offer {
    pub(crate) async fn of(config: &ServerConfig) -> Result<Self, String> {
        let connection = Connection::default();
        let peer = connection.peer(config, &[]).await?;
        let listed = tokio::time::timeout(START_TIMEOUT, peer.list_all_tools()).await;
        let server_name =
            peer.peer_info().and_then(|info| Some(info.server_info.as_ref()?.name.to_string()));
        connection.close().await;
        let tools = listed
            .map_err(|_| format!("it did not list its tools in {} s", START_TIMEOUT.as_secs()))?
            .map_err(|error| without_url(&error.to_string(), config))?;
        Ok(Self { server_name: server_name.unwrap_or_default(), tools })
    }
}
