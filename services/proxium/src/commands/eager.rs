//! `proxium eager`: the `plan` MCP server.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use proxium_eager::{Agent, Config, Draft, Eager, Options, Schedule};
use proxium_simulator::{Provider, planner};
use serde_json::json;

use super::print;
use crate::cli;
use crate::server::Server;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct Flags {
    #[command(subcommand)]
    action: Option<Action>,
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

#[derive(Subcommand)]
enum Action {
    /// Write a configuration from your agents' MCP servers. Starts each server to list its tools
    Init(InitFlags),
}

#[derive(Args)]
struct InitFlags {
    /// claude, codex or opencode [default: all three]
    #[arg(value_name = "AGENT", value_parser = agent)]
    agent: Option<Agent>,
    /// The file to write. It must not exist
    #[arg(long, env = "PROXIUM_CONFIG", value_name = "FILE", default_value = "eager.toml")]
    config: PathBuf,
}

fn agent(text: &str) -> anyhow::Result<Agent> {
    text.parse().ok().context("it must be claude, codex or opencode")
}

fn schedule(text: &str) -> anyhow::Result<Schedule> {
    text.parse().ok().context("it must be serial, parallel or eager")
}

pub(crate) async fn run(flags: Flags) -> anyhow::Result<()> {
    if let Some(Action::Init(init_flags)) = &flags.action {
        return init(init_flags).await;
    }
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

async fn init(flags: &InitFlags) -> anyhow::Result<()> {
    let path = flags.config.display();
    ensure!(
        flags.config.symlink_metadata().is_err(),
        "{path} exists, and is left as it is; name another file with --config"
    );
    let home = dirs::home_dir().unwrap_or_default();
    let folder = std::env::current_dir().context("cannot read the current folder")?;
    let draft = Draft::from_settings(flags.agent, &home, &folder).await;
    for note in &draft.notes {
        eprintln!("{note}");
    }
    ensure!(!draft.servers.is_empty(), "found no MCP server to use, so {path} was not written");
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&flags.config);
    file.and_then(|mut file| file.write_all(draft.text.as_bytes()))
        .with_context(|| format!("cannot write {path}"))?;
    print(format!(
        "Wrote {path}, with the servers {}.\n\
         Name the planner's model in it, and uncomment the servers and tools that a plan may use.",
        draft.servers.join(", ")
    ));
    Ok(())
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
