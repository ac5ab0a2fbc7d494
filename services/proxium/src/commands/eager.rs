//! `proxium eager`: the `plan` MCP server.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use proxium_eager::{Config, Eager, Options, Schedule};
use proxium_simulator::{Provider, planner};
use serde_json::json;

use super::print;
use crate::cli;
use crate::server::Server;

#[derive(Args)]
pub(crate) struct Flags {
    /// Names the planner and the tool servers
    #[arg(long, env = "PROXIUM_CONFIG", value_name = "FILE", required_unless_present = "example")]
    config: Option<PathBuf>,
    /// Run one plan with a simulated planner and simulated tools, and serve its waterfall. Needs no key
    #[arg(long, env = "PROXIUM_EXAMPLE", conflicts_with = "config", value_parser = BoolishValueParser::new())]
    example: bool,
    /// A loopback address for the pages
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    /// Serve MCP at /mcp on that address, and not on stdio
    #[arg(long, env = "PROXIUM_HTTP", value_parser = BoolishValueParser::new())]
    http: bool,
    /// serial, parallel or eager. The first two start no call before the program is whole
    #[arg(long, env = "PROXIUM_SCHEDULE", value_name = "SCHEDULE", default_value_t, value_parser = schedule)]
    schedule: Schedule,
    /// With --http or --example: once ready, print one JSON object with `url`
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
}

fn schedule(text: &str) -> anyhow::Result<Schedule> {
    text.parse().ok().context("it must be serial, parallel or eager")
}

pub(crate) async fn run(flags: Flags) -> anyhow::Result<()> {
    let (config, _simulated_planner) = match &flags.config {
        Some(path) => {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            (Config::parse(&path.to_string_lossy(), &text)?, None)
        }
        None => example().await.map(|(config, planner)| (config, Some(planner)))?,
    };
    let address = cli::Server::on(flags.listen);
    let server = Server::bind(&address).await?;
    ensure!(
        server.is_on_loopback(),
        "--listen must be a loopback address, because the pages have no sign-in"
    );
    let url = server.url()?;
    let over_http = flags.http || flags.example;
    let eager = Eager::start(
        config,
        Options { url: url.clone(), schedule: flags.schedule, simulated: flags.example },
    )
    .await?;
    let mut signals = server.serve_in_background(eager.routes(over_http));

    let serving = async {
        if !over_http {
            tracing::info!("runs are shown at {url}");
            return eager.serve_stdio().await;
        }
        let run_url =
            if flags.example { Some(eager.run(planner::EXAMPLE_GOAL).await?) } else { None };
        match (flags.json, run_url) {
            (true, run_url) => {
                print(json!({"url": url.as_str().trim_end_matches('/'), "run_url": run_url}))
            }
            (false, Some(run_url)) => {
                print(format!("A simulated plan has run. Its waterfall: {run_url}\nMCP: {url}mcp"))
            }
            (false, None) => print(format!("MCP: {url}mcp\nRuns: {url}")),
        }
        std::future::pending().await
    };
    let ended = tokio::select! { ended = serving => ended, _ = signals.next() => Ok(()) };
    eager.stop().await;
    Ok(ended?)
}

async fn example() -> anyhow::Result<(Config, Provider)> {
    let model = planner::example_planner().await?;
    let tools = planner::example_toolbox().serve_http().await?;
    let text = format!(
        "planner = {{base_url = '{}', format = 'chat', model = 'simulated'}}\n\
         [servers.simulated]\nurl = '{tools}'\n[servers.simulated.tools]\n{}",
        model.base_url(),
        planner::TOOL_FLAGS
    );
    Ok((Config::parse("the example", &text)?, model))
}
