//! `proxium replay`: what recorded runs cost, and what could have been saved.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chrono::{Datelike, NaiveDate};
use clap::Args;
use clap::builder::BoolishValueParser;
use indicatif::{ProgressBar, ProgressStyle};
use proxium_replay::{Grouping, Pricing, Selection, Tally, find, read_all, usual_places};

use super::print;
use crate::cli;

#[derive(Args)]
pub(crate) struct Flags {
    /// Transcripts, or folders of them, plain or compressed with gzip or zstd; or opencode's store [default: your own of Claude Code, Codex and opencode]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    /// Write a page with charts to this file; with no file, print it
    #[arg(long, env = "PROXIUM_HTML", value_name = "FILE", num_args = 0..=1)]
    html: Option<Option<PathBuf>>,
    /// Only calls on or after this day, such as 2026-01-31, in this machine's time zone
    #[arg(long, env = "PROXIUM_SINCE", value_name = "DATE", value_parser = date)]
    since: Option<NaiveDate>,
    /// Only calls on or before this day
    #[arg(long, env = "PROXIUM_UNTIL", value_name = "DATE", value_parser = date)]
    until: Option<NaiveDate>,
    /// Show all spend by day, project, model or session
    #[arg(long, env = "PROXIUM_BY", value_name = "GROUPING", value_parser = grouping)]
    by: Option<Grouping>,
    /// Price every call as this model
    #[arg(long, env = "PROXIUM_PRICE_AS", value_name = "MODEL")]
    price_as: Option<String>,
    #[command(flatten)]
    prices: cli::Prices,
}

fn date(text: &str) -> anyhow::Result<NaiveDate> {
    text.parse()
        .ok()
        .filter(|day: &NaiveDate| day.year() >= 1000)
        .context("it must be a day, like 2026-01-31")
}

fn grouping(text: &str) -> anyhow::Result<Grouping> {
    text.parse().ok().context("it must be day, project, model or session")
}

/// By its name, or because an earlier run wrote it.
fn is_page(file: &Path) -> bool {
    let mut start = [0; 15];
    let was_read =
        file.is_file() && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    file.extension().is_some_and(|end| end == "html" || end == "htm")
        || (was_read && start == *b"<!doctype html>")
}

pub(crate) fn run(mut flags: Flags) -> anyhow::Result<()> {
    // In `--html PATH`, a path that is no page is a transcript, and must not be written over.
    if let Some(file) = &mut flags.html {
        flags.paths.extend(file.take_if(|file| file.exists() && !is_page(file)));
    }
    if flags.paths.is_empty() {
        flags.paths = usual_places(&dirs::home_dir().unwrap_or_default());
        ensure!(
            !flags.paths.is_empty(),
            "found no transcripts in ~/.claude/projects, ~/.codex/sessions or ~/.local/share/opencode; name a file or folder"
        );
    }
    for path in &flags.paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    ensure!(
        flags.since.zip(flags.until).is_none_or(|(since, until)| since <= until),
        "--since is after --until"
    );
    let selection = Selection { since: flags.since, until: flags.until, by: flags.by };
    let mut tally = Tally::new(Pricing::new(flags.prices.by_model(), flags.price_as.take())?)
        .selecting(selection);
    let transcripts = find(&flags.paths, &mut tally);
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let progress = ProgressBar::new(transcripts.iter().map(|transcript| transcript.bytes).sum())
        .with_style(style);
    read_all(&transcripts, &mut tally, |transcript| progress.inc(transcript.bytes));
    progress.finish_and_clear();

    let report = tally.report();
    if let Some(Some(file)) = &flags.html {
        std::fs::write(file, report.html()?)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    match flags.html {
        Some(None) => print(report.html()?),
        _ if flags.json => print(serde_json::to_string(&report)?),
        _ => print(report),
    }
    Ok(())
}
