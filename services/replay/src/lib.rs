//! Replay: the most that plan reuse and pruning could have saved on recorded runs.
//!
//! [`read`] turns a transcript into [`Run`]s, the [`oracle`] decides which steps a perfect planner would
//! skip, [`bill`] prices a run with those skips and with pruning, and the [`Report`] adds that up.

mod bill;
mod caching;
mod costs;
mod identity;
mod oracle;
mod pricing;
mod read;
mod report;
mod run;
mod show;
mod tally;

use std::path::{Path, PathBuf};

pub use crate::oracle::{Reach, skippable_steps};
pub use crate::pricing::{Pricing, UnpricedModel};
pub use crate::read::{Unreadable, read_runs};
pub use crate::report::{Report, SkippedFile};
pub use crate::run::{Call, Run, Step};
pub use crate::tally::Tally;

#[derive(Debug)]
pub struct Transcript {
    pub path: PathBuf,
    pub bytes: u64,
}

/// Every file at or under `paths`, largest first: a resumed copy then comes before the run that it repeats.
pub fn find(paths: &[PathBuf], tally: &mut Tally) -> Vec<Transcript> {
    let mut found = Vec::new();
    for (root, entry) in paths.iter().flat_map(|root| {
        walkdir::WalkDir::new(root).follow_links(true).into_iter().map(move |entry| (root, entry))
    }) {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((about, _)) if about.is_dir() => {}
            // A pipe is read only if it was asked for by name.
            Ok((about, entry)) if about.is_file() || entry.depth() == 0 => {
                found.push(Transcript { bytes: about.len(), path: entry.into_path() })
            }
            Ok((_, entry)) => tally.skip(entry.path(), &Unreadable::NoTranscript),
            Err(error) => tally.skip(error.path().unwrap_or(root), &error),
        }
    }
    found.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.path.cmp(&b.path)));
    found.dedup_by(|a, b| a.path == b.path);
    found
}

/// Where Claude Code and Codex keep their transcripts, as far as those folders exist.
pub fn usual_folders(home: &Path) -> Vec<PathBuf> {
    let [claude, codex] =
        [("CLAUDE_CONFIG_DIR", ".claude"), ("CODEX_HOME", ".codex")].map(|(variable, default)| {
            std::env::var_os(variable).map_or_else(|| home.join(default), PathBuf::from)
        });
    [claude.join("projects"), codex.join("sessions"), codex.join("archived_sessions")]
        .into_iter()
        .filter(|folder| folder.is_dir())
        .collect()
}
