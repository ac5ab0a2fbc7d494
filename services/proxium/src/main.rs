//! The one binary: flags and wiring.

mod cli;
mod commands;
mod data_dir;
mod server;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::cli::{Cli, Command, LogFormat, Org};

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let filter = EnvFilter::new(format!("warn,sqlx=error,rmcp=error,proxium={}", cli.log_level));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match cli.log_format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().init(),
    }
    let outcome = match cli.command {
        Command::Up(flags) => commands::up::run(flags).await,
        Command::Demo(flags) => commands::demo::run(flags).await,
        Command::Gateway(flags) => commands::roles::gateway(flags).await,
        Command::Control(flags) => commands::roles::control(flags).await,
        Command::Migrate(flags) => commands::roles::migrate(flags).await,
        Command::Org(Org::Create(flags)) => commands::org::create(flags).await,
        Command::Org(Org::SignIn(flags)) => commands::org::sign_in(flags).await,
    };
    if let Err(error) = &outcome {
        // Some errors' own text already ends with their cause.
        let add = |text: String, cause: String| {
            if text.ends_with(&cause) { text } else { format!("{text}: {cause}") }
        };
        eprintln!("{}", error.chain().map(ToString::to_string).fold("proxium".to_owned(), add));
    }
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
