//! The commands of a fleet: one role each.

use anyhow::ensure;
use axum::Router;
use proxium_control::{Control, link};
use proxium_store::Store;
use serde_json::json;

use crate::cli;
use crate::server::{Roles, Server, Signals, serve_metrics};

pub(crate) async fn gateway(flags: cli::GatewayRole) -> anyhow::Result<()> {
    let store = flags.database.open().await?;
    let gateway = flags.pod.start(store, flags.upstreams.allows_private(false)).await?;
    let metrics_url = serve_metrics(&flags.pod, &gateway).await?;
    let server = ready(&flags.server, "gateway", metrics_url).await?;
    server.serve(gateway.router(), Roles { gateway: Some(gateway), store: None }).await
}

pub(crate) async fn control(flags: cli::ControlRole) -> anyhow::Result<()> {
    let store = flags.database.open().await?;
    let server = ready(&flags.server, "control plane", None).await?;
    let options = flags.console.options(&server.url()?, flags.upstreams.allows_private(false));
    server
        .serve(
            Control::new(store.clone(), options, None).router(),
            Roles { gateway: None, store: Some(store) },
        )
        .await
}

/// A job that is cut short is not marked as run, so stopping needs no care.
pub(crate) async fn worker(flags: cli::WorkerRole) -> anyhow::Result<()> {
    let store = flags.database.open().await?;
    let worker = flags.jobs.worker(store.clone(), flags.upstreams.allows_private(false));
    if let Some(job) = flags.once {
        return Ok(worker.run_once(job).await?);
    }
    let mut signals = Signals::new()?;
    tokio::spawn(worker.run_on_schedule());
    let Some(listen) = flags.listen else {
        signals.next().await;
        return Ok(());
    };
    let flags = cli::Server { json: flags.json, ..cli::Server::on(listen) };
    ready(&flags, "worker", None)
        .await?
        .serve(Router::new(), Roles { gateway: None, store: Some(store) })
        .await
}

pub(crate) async fn migrate(database: cli::Database) -> anyhow::Result<()> {
    proxium_store::migrate(&database.database_url).await?;
    tracing::info!("the schema is up to date");
    Ok(())
}

pub(crate) async fn reseal(flags: cli::Reseal) -> anyhow::Result<()> {
    if flags.secret_lost {
        let secret = cli::required_secret()?;
        let store = Store::open_with_new_secret(&flags.database.database_url, secret).await?;
        let (_, unreadable) = store.reseal().await?;
        tracing::info!(
            unreadable,
            "PROXIUM_SECRET is the database's now; set the unreadable credentials again"
        );
        return Ok(());
    }
    let (resealed, unreadable) = flags.database.open().await?.reseal().await?;
    tracing::info!(resealed, "credentials are encrypted under PROXIUM_SECRET");
    ensure!(
        unreadable == 0,
        "{unreadable} provider keys or other credentials open under neither PROXIUM_SECRET nor PROXIUM_PREVIOUS_SECRET, and are as they were"
    );
    Ok(())
}

async fn ready<'a>(
    flags: &'a cli::Server,
    role: &str,
    metrics_url: Option<String>,
) -> anyhow::Result<Server<'a>> {
    let server = Server::bind(flags).await?;
    let url = link(&server.url()?, "");
    tracing::info!(url, "the {role} is ready");
    if flags.json {
        super::print(json!({"url": url, "metrics_url": metrics_url}));
    }
    Ok(server)
}
