//! `proxium demo`: `up` in a scratch folder, with simulated traffic through the real gateway.

use std::time::Duration;

use anyhow::ensure;
use proxium_control::{Founded, link};
use proxium_simulator::Provider;
use proxium_simulator::demo::{APPS, App, converse, model};
use proxium_store::cluster::Cluster;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::up::Deployment;
use crate::cli;
use crate::data_dir::DataDir;
use crate::server::Server;

/// Conversations at once for each app, at first.
const RUSH: u64 = 4;
/// Enough to start the savers, open a gate and give a verdict.
const RUSH_ROUNDS: u64 = 100;
const TRICKLE: Duration = Duration::from_secs(10);
/// A real cache lasts minutes, which is too long to watch.
const CACHE_LIFETIME: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_secs(10);

pub(crate) async fn run(flags: cli::Demo) -> anyhow::Result<()> {
    let server = Server::bind(&flags.server).await?;
    let allowed = flags.upstreams.allows_private(server.is_on_loopback());
    ensure!(
        allowed,
        "the simulated provider is on loopback, so on this address the demo needs --allow-private-upstreams"
    );
    let scratch = tempfile::Builder::new().prefix("proxium-demo-").tempdir()?;
    let mut data = DataDir::open(scratch.path())?;
    let cluster = Cluster::start(&data.path)?;
    let provider = Provider::forgetful(model).await?;
    provider.model().set_cache_lifetime(CACHE_LIFETIME);

    let url = link(&server.url()?, "");
    let deployment = Deployment::start(&flags, &server, &mut data, &cluster.url(), true).await?;
    tracing::info!(
        "all traffic is simulated; the savers start after 200 answers, and the first gates open after 500 samples"
    );
    let outcome = tokio::select! {
        served = deployment.serve(server) => served,
        never = cluster.keep_running() => match never {},
        Err(error) = drive(&url, &deployment.founded, &provider) => Err(error),
    };
    cluster.destroy();
    outcome
}

async fn drive(url: &str, founded: &Founded, provider: &Provider) -> anyhow::Result<()> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let admin = async |operation: &str, arguments: Value| {
        client
            .post(format!("{url}/api/v1/{operation}"))
            .bearer_auth(&founded.admin_token)
            .json(&arguments)
            .send()
            .await?
            .error_for_status()
    };
    for (name, profile, formats) in [
        ("simulator", "openai", json!(["chat", "responses"])),
        ("simulator-messages", "anthropic", json!(["messages"])),
    ] {
        let arguments = json!({"name": name, "base_url": provider.base_url(), "formats": formats, "profile": profile,
                               "cache_lifetime_seconds": CACHE_LIFETIME.as_secs()});
        admin("set_provider", arguments).await?;
    }
    for (model, input) in [("simulated-large", 4.0), ("simulated-small", 2.0)] {
        let price = json!({"model": model, "input": input, "cache_read": input / 10.0, "cache_write": input * 1.25, "output": input * 5.0});
        admin("set_price", price).await?;
    }
    admin("set_autopilot", json!({"source": "*", "mode": "on"})).await?;
    admin("set_holdout", json!({"source": "*", "share_bp": 5000})).await?;

    let mut agents = JoinSet::new();
    for app in APPS {
        for seat in 0..if app.name == "codex" { 1 } else { RUSH } {
            agents.spawn(work(
                client.clone(),
                app,
                url.to_owned(),
                founded.gateway_key.clone(),
                seat,
            ));
        }
        agents.spawn(work_with_pauses(
            client.clone(),
            app,
            url.to_owned(),
            founded.gateway_key.clone(),
        ));
    }
    agents.join_all().await;
    Ok(())
}

async fn work_with_pauses(client: reqwest::Client, app: App, url: String, key: String) {
    for number in 1_000_000.. {
        if converse(&client, app, &url, &key, number, PAUSE).await.is_err() {
            return;
        }
    }
}

/// Ends when the gateway stops answering.
async fn work(client: reqwest::Client, app: App, url: String, key: String, seat: u64) {
    for round in 0.. {
        if converse(&client, app, &url, &key, round * RUSH + seat, Duration::ZERO).await.is_err()
            || (round >= RUSH_ROUNDS && seat > 0)
        {
            return;
        }
        if round >= RUSH_ROUNDS {
            tokio::time::sleep(TRICKLE).await;
        }
    }
}
