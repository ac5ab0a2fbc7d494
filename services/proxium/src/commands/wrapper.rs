//! `proxium local -- AGENT`: the router around one run of an agent.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proxium_control::link;
use proxium_engine::window;
use proxium_local::{Installed, Launch, is_in_use_by_a_process};
use serde_json::json;

use super::local::{Flags, start_router};
use super::print;
use crate::cli;
use crate::server::{Roles, Server, Signals};

/// Set for the copy of this command that takes its address over, and starts no agent.
const TAKES_OVER: &str = "PROXIUM_TAKES_OVER";
const CHECK_EVERY: Duration = Duration::from_secs(5);

fn takes_over() -> bool {
    std::env::var_os(TAKES_OVER).is_some()
}

/// One that takes over waits for the port, which is free once the standard input from its parent has ended.
pub(super) async fn bind(serving: &cli::Server) -> anyhow::Result<Server<'_>> {
    if takes_over() {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Server::bind(serving).await
}

pub(super) async fn run(
    flags: &Flags,
    server: Server<'_>,
    program: &OsStr,
    arguments: &[OsString],
) -> anyhow::Result<ExitCode> {
    let url = server.url()?;
    let address = link(&url, "");
    let launch = Launch::prepare(
        program,
        arguments,
        &url,
        flags.upstream.as_ref(),
        flags.window.filter(|tokens| *tokens > 0),
    )?;
    let installed = Installed::read(&flags.state.path()?)?;
    if flags.upstream.is_none()
        && let Some(own) = launch.own_router(installed.as_ref()).await
    {
        if let Some(installed) = installed.filter(|installed| installed.url() == own) {
            installed.start().await?;
        }
        eprintln!(
            "Proxium: this agent calls the router at {own} already. That router's settings hold, and not these flags."
        );
        let error = Command::new(program).args(arguments).exec();
        return Err(error).with_context(|| format!("cannot start {}", program.display()));
    }

    let mut options = flags.options(launch.upstreams.clone())?;
    if !launch.has_window {
        options.settings.set(window::Settings::default());
    }
    for notice in launch.notices(&options.settings) {
        eprintln!("Proxium: {notice}");
    }
    let router = start_router(options, &launch.network).await?;
    if takes_over() {
        let roles = Roles { gateway: Some(router.gateway.clone()), store: None };
        server.serve_until(until_unused(address), router.routes(), roles).await?;
        return Ok(ExitCode::SUCCESS);
    }
    if flags.json {
        print(json!({"url": address}));
    } else if launch.bypass().is_none() {
        eprintln!(
            "Proxium: its page is at {address} while the agent runs. Later, see proxium stats."
        );
    }

    let signals = server.serve_in_background(router.routes());
    let agent = tokio::process::Command::from(launch.command()).spawn();
    let code = wait(agent.with_context(|| format!("cannot start {}", program.display()))?, signals)
        .await?;
    // An agent that takes over the screen has hidden what was said before it started.
    match launch.bypass() {
        Some(bypass) => eprintln!("Proxium: {bypass}"),
        None => eprintln!("{}", router.summary().await),
    }
    if launch.is_claude() && is_in_use_by_a_process(&address) {
        hand_over(url.authority())?;
        eprintln!(
            "Proxium: the router stays at {address} until the background sessions have ended."
        );
    }
    Ok(code)
}

async fn until_unused(address: String) {
    while is_in_use_by_a_process(&address) {
        tokio::time::sleep(CHECK_EVERY).await;
    }
}

fn hand_over(listen: &str) -> anyhow::Result<()> {
    let mut copy = Command::new(std::env::current_exe()?);
    copy.args(std::env::args_os().skip(1)).env(TAKES_OVER, "1").env("PROXIUM_LISTEN", listen);
    copy.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    // Its standard input must stay open until this process has ended.
    std::mem::forget(copy.spawn()?);
    Ok(())
}

/// The terminal sends Ctrl-C to the agent too, and the agent decides what it means.
async fn wait(mut agent: tokio::process::Child, mut signals: Signals) -> anyhow::Result<ExitCode> {
    let status = loop {
        tokio::select! {
            status = agent.wait() => break status?,
            signal = signals.next() => {
                if let Some(id) = agent.id().filter(|_| signal != Signal::SIGINT) {
                    kill(Pid::from_raw(id.cast_signed()), signal)?;
                }
            }
        }
    };
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
