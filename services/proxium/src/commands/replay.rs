//! `proxium replay`: what could have been saved on recorded runs.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use indicatif::{ProgressBar, ProgressStyle};
use proxium_replay::{Pricing, Tally, Unreadable, find, read_runs, usual_folders};

use super::print;
use crate::cli;

#[derive(Args)]
pub(crate) struct Flags {
    /// Transcripts, or folders of them, plain or compressed with gzip or zstd [default: your own of Claude Code and Codex]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long, env = "PROXIUM_JSON", value_parser = BoolishValueParser::new())]
    json: bool,
    /// Write a page with charts to this file; with no file, print it
    #[arg(long, env = "PROXIUM_HTML", value_name = "FILE", num_args = 0..=1)]
    html: Option<Option<PathBuf>>,
    /// Price every call as this model
    #[arg(long, env = "PROXIUM_PRICE_AS", value_name = "MODEL")]
    price_as: Option<String>,
    #[command(flatten)]
    prices: cli::Prices,
}

pub(crate) fn run(mut flags: Flags) -> anyhow::Result<()> {
    // In `--html PATH`, a path that is no page is a transcript, and must not be written over.
    if let Some(file) = &mut flags.html {
        let is_page = |file: &PathBuf| file.extension().is_some_and(|end| end == "html" || end == "htm");
        flags.paths.extend(file.take_if(|file| file.exists() && !is_page(file)));
    }
    if flags.paths.is_empty() {
        flags.paths = usual_folders(&dirs::home_dir().unwrap_or_default());
        ensure!(
            !flags.paths.is_empty(),
            "found no transcripts in ~/.claude/projects or ~/.codex/sessions; name a file or folder"
        );
    }
    for path in &flags.paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    }
    let mut tally = Tally::new(Pricing::new(flags.prices.by_model(), flags.price_as.take())?);
    let transcripts = find(&flags.paths, &mut tally);
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let progress =
        ProgressBar::new(transcripts.iter().map(|transcript| transcript.bytes).sum()).with_style(style);
    for transcript in &transcripts {
        let file = File::open(&transcript.path).map_err(Unreadable::from);
        match file.and_then(|file| read_runs(progress.wrap_read(file), |run| tally.add(&run))) {
            Ok(damaged_lines) => tally.note_damage(&transcript.path, damaged_lines),
            Err(reason) => tally.skip(&transcript.path, &reason),
        }
    }
    progress.finish_and_clear();

    let report = tally.report();
    if let Some(Some(file)) = &flags.html {
        std::fs::write(file, report.html()?).with_context(|| format!("cannot write {}", file.display()))?;
    }
    match flags.html {
        Some(None) => print(report.html()?),
        _ if flags.json => print(serde_json::to_string(&report)?),
        _ => print(report),
    }
    Ok(())
}
