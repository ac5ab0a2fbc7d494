//! `proxium install` and `uninstall`, and the two commands that an installation runs by itself.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use proxium_local::{Hook, Installation, Installed, LocalRouter, Plan};

use super::local::window_tokens;
use super::print;
use crate::cli;
use crate::server::{Roles, Server};

#[derive(Args)]
pub(crate) struct InstallFlags {
    /// Have each agent compact under this many tokens, such as 300k; 0 is off. A summary can forget details and your rules
    #[arg(long, env = "PROXIUM_WINDOW", value_name = "TOKENS", value_parser = window_tokens)]
    window: Option<u32>,
    /// A loopback address for the router [default: a port that is picked once]
    #[arg(long, env = "PROXIUM_LISTEN", value_name = "ADDR")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    common: UninstallFlags,
}

#[derive(Args)]
pub(crate) struct UninstallFlags {
    #[command(flatten)]
    state: cli::StateDir,
    /// Do not ask
    #[arg(long, env = "PROXIUM_YES", value_parser = BoolishValueParser::new())]
    yes: bool,
    /// Only show what would change
    #[arg(long, env = "PROXIUM_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
}

pub(crate) async fn install(
    InstallFlags { window, listen, common }: InstallFlags,
) -> anyhow::Result<()> {
    let state_dir = std::path::absolute(common.state.path()?)?;
    common.offer(&Plan::install(Installation { state_dir, listen, window }).await?).await
}

pub(crate) async fn uninstall(flags: UninstallFlags) -> anyhow::Result<()> {
    flags.offer(&Plan::uninstall(&flags.state.path()?)?).await
}

impl UninstallFlags {
    async fn offer(&self, plan: &Plan) -> anyhow::Result<()> {
        if plan.is_empty() {
            print("There is nothing to change.");
            return Ok(());
        }
        print(plan);
        if self.dry_run {
            return Ok(());
        }
        confirm(self.yes)?;
        plan.carry_out().await?;
        print(match plan.url() {
            Some(url) => format!(
                "\nDone. Start your agents as usual. While one runs, the router's page is at {url}. To undo: proxium uninstall"
            ),
            None => "\nDone.".to_owned(),
        });
        Ok(())
    }
}

/// Asks whether to go on, unless `--yes` was given.
pub(super) fn confirm(yes: bool) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    ensure!(
        std::io::stdin().is_terminal(),
        "nothing was done. To go on without being asked, give --yes"
    );
    eprint!("\nGo on? [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was done");
    Ok(())
}

/// Status 2 stops a prompt, and `continue` a session that is starting.
pub(crate) async fn hook(agent: &str, state: &cli::StateDir) -> anyhow::Result<ExitCode> {
    let hook: Hook = serde_json::from_reader(std::io::stdin().lock()).unwrap_or_default();
    match hook.run(agent, &state.path()?).await {
        Ok(output) if output.is_empty() => {}
        Ok(output) => print(output),
        Err(error) if hook.starts_session() && agent != "opencode" => {
            let reason = format!("Proxium: {error}");
            print(
                serde_json::json!({"continue": false, "stopReason": reason, "systemMessage": reason}),
            );
        }
        Err(error) => {
            eprintln!("Proxium: {error}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn router(state: &cli::StateDir) -> anyhow::Result<()> {
    let settings = Installed::read(&state.path()?)?
        .context("Proxium is not installed; run `proxium install`")?;
    let serving = cli::Server::on(settings.listen.to_string());
    let server = Server::bind(&serving).await?;
    let router = LocalRouter::start_installed(settings).await?;
    let roles = Roles { gateway: Some(router.gateway.clone()), store: None };
    server.serve_until(router.asked_to_stop(), router.routes(), roles).await
}
