//! `proxium gateway`, `control` and `migrate`: one role each.

use proxium_control::{Control, link};
use proxium_gateway::Gateway;
use serde_json::json;

use crate::cli;
use crate::server::{Role, Server};

pub(crate) async fn gateway(flags: cli::GatewayRole) -> anyhow::Result<()> {
    let gateway = Gateway::start(flags.database.open().await?, flags.upstreams.options(false)).await?;
    let server = ready(&flags.server, "gateway").await?;
    server.serve(gateway.router(), Role::Gateway(&gateway)).await
}

pub(crate) async fn control(flags: cli::ControlRole) -> anyhow::Result<()> {
    let store = flags.role.database.open().await?;
    let server = ready(&flags.role.server, "control plane").await?;
    let options = flags.console.options(&server.url()?, flags.role.upstreams.options(false));
    server.serve(Control::new(store.clone(), options, None).router(), Role::Control(store)).await
}

pub(crate) async fn migrate(flags: cli::Database) -> anyhow::Result<()> {
    proxium_store::migrate(&flags.database_url).await?;
    tracing::info!("the schema is up to date");
    Ok(())
}

async fn ready<'a>(flags: &'a cli::Server, role: &str) -> anyhow::Result<Server<'a>> {
    let server = Server::bind(flags).await?;
    let url = link(&server.url()?, "");
    tracing::info!(url, "the {role} is ready");
    if flags.json {
        super::print(json!({"url": url}));
    }
    Ok(server)
}
