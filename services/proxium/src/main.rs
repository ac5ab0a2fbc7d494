//! The one binary: flags and wiring.

mod cli;
mod commands;
mod connections;
mod data_dir;
mod live;
mod server;
mod telemetry;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command, Org};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let error = match run(Cli::parse()) {
        Ok(code) => return code,
        Err(error) => error,
    };
    // Some errors' own text already ends with their cause.
    let add = |text: String, cause: String| {
        if text.ends_with(&cause) { text } else { format!("{text}: {cause}") }
    };
    eprintln!("{}", error.chain().map(ToString::to_string).fold("proxium".to_owned(), add));
    ExitCode::FAILURE
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let _telemetry = telemetry::start(&cli.telemetry)?;
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if let Some(threads) = cli.command.pod_threads() {
        runtime.worker_threads(threads);
        server::allow_many_sockets();
    }
    let runtime = runtime.enable_all().build()?;
    let code = runtime.block_on(async {
        match cli.command {
            Command::Up(flags) => commands::up::run(flags).await,
            Command::Demo(flags) => commands::demo::run(flags).await,
            Command::Local(flags) => return commands::local::run(flags).await,
            Command::Install(flags) => commands::install::install(flags).await,
            Command::Uninstall(flags) => commands::install::uninstall(flags).await,
            Command::Hook { agent, state } => return commands::install::hook(&agent, &state).await,
            Command::Router(state) => commands::install::router(&state).await,
            Command::Login { url, state } => commands::login::login(&url, &state).await,
            Command::Token(state) => commands::login::token(&state).await,
            Command::Logout(state) => commands::login::logout(&state).await,
            Command::Replay(flags) => commands::replay::run(flags),
            Command::Stats(flags) => commands::laptop::stats(&flags),
            Command::Doctor(flags) => commands::laptop::doctor(&flags).await,
            Command::Completions { shell } => commands::laptop::completions(shell),
            Command::Eager(flags) => commands::eager::run(flags).await,
            Command::SimulatedTools => {
                Ok(proxium_simulator::planner::example_toolbox().serve_stdio().await?)
            }
            Command::Gateway(flags) => commands::roles::gateway(flags).await,
            Command::Control(flags) => commands::roles::control(flags).await,
            Command::Worker(flags) => commands::roles::worker(flags).await,
            Command::Migrate(flags) => commands::roles::migrate(flags).await,
            Command::Reseal(flags) => commands::roles::reseal(flags).await,
            Command::Org(Org::Create(flags)) => commands::org::create(flags).await,
            Command::Org(Org::SignIn(flags)) => commands::org::sign_in(flags).await,
        }
        .map(|()| ExitCode::SUCCESS)
    });
    // A read of standard input cannot be cancelled, so it is not waited for.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    code
}
