//! `proxium stats`, `doctor` and `completions`.

use std::io::Write;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use clap::{Args, CommandFactory};
use proxium_local::{Checkup, Stats, status_line};
use serde::Serialize;
use serde_json::Value;

use super::print;
use crate::{cli, live};

#[derive(Args)]
pub(crate) struct Output {
    /// Print one JSON object
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
}

impl Output {
    fn print(&self, report: &(impl Serialize + std::fmt::Display)) -> anyhow::Result<()> {
        print(if self.json { serde_json::to_string(report)? } else { report.to_string() });
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct StatsFlags {
    #[command(flatten)]
    state: cli::StateDir,
    #[command(flatten)]
    output: Output,
    /// Print one line on the session that Claude Code names on standard input
    #[arg(long, env = "PROXIUM_STATUS_LINE", value_parser = BoolishValueParser::new())]
    status_line: bool,
}

pub(crate) fn stats(flags: &StatsFlags) -> anyhow::Result<()> {
    let folder = flags.state.path()?;
    if !flags.status_line {
        return flags.output.print(&Stats::read(&folder)?);
    }
    let input: Value = serde_json::from_reader(std::io::stdin().lock()).unwrap_or_default();
    let session = input["session_id"]
        .as_str()
        .context("--status-line needs JSON with a session_id on standard input")?;
    print(status_line(&folder, session)?);
    Ok(())
}

#[derive(Args)]
pub(crate) struct DoctorFlags {
    /// Try Proxium's assumptions on your own provider, with an API key and for under $1
    #[arg(long, env = "PROXIUM_LIVE", value_parser = BoolishValueParser::new())]
    live: bool,
    /// Do not ask
    #[arg(long, env = "PROXIUM_YES", value_parser = BoolishValueParser::new())]
    yes: bool,
    #[command(flatten)]
    state: cli::StateDir,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    provider: live::Flags,
}

pub(crate) async fn doctor(flags: &DoctorFlags) -> anyhow::Result<()> {
    if !flags.live {
        return flags.output.print(&Checkup::run(&flags.state.path()?));
    }
    let trial = live::Trial::new(&flags.provider)?;
    eprintln!("{}", trial.offer());
    super::install::confirm(flags.yes)?;
    let report = trial.run().await?;
    flags.output.print(&report)?;
    anyhow::ensure!(!report.has_failed(), "not every check has passed");
    Ok(())
}

pub(crate) fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli::Cli::command(), "proxium", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
