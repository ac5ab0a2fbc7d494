//! Finds transcripts, and puts each before its copies.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::Metadata;

use crate::read::{Opening, is_storage_folder};
use crate::{Tally, Unreadable};

#[derive(Debug)]
pub struct Transcript {
    pub path: PathBuf,
    pub bytes: u64,
    order: Order,
}

/// A call belongs to the first transcript that has it, so an original must sort before its forks.
/// Each field decides where those above it are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Dated {
        began_ms: i64,
        names_parent: bool,
        /// A fork of Claude Code can begin with its original's first record, time included. Then the
        /// file that was made first is the original. `u128::MAX` if that is not known.
        made_ms: u128,
        /// A fork has its original's calls, and more.
        bytes: u64,
    },
    /// The largest first, so that the fullest copy of a run is the one that is replayed.
    Undated(Reverse<u64>),
}

impl Transcript {
    fn new(path: PathBuf, about: &Metadata) -> Self {
        let bytes = about.len();
        // A pipe can be read only once.
        let opening = if about.is_file() {
            File::open(&path).map(Opening::of).unwrap_or_default()
        } else {
            Opening::default()
        };
        let order = match opening.began_ms {
            Some(began_ms) => Order::Dated {
                began_ms,
                names_parent: opening.names_parent,
                made_ms: made_by_agent_ms(about).unwrap_or(u128::MAX),
                bytes,
            },
            None => Order::Undated(Reverse(bytes)),
        };
        Self { path, bytes, order }
    }
}

/// When the file was made. `None` if it did not grow afterwards, as when it was copied here.
fn made_by_agent_ms(about: &Metadata) -> Option<u128> {
    let made = about.created().ok()?;
    let grew_for = about.modified().ok()?.duration_since(made).ok()?;
    if grew_for < Duration::from_secs(1) {
        return None;
    }
    Some(made.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis())
}

/// Every transcript at or under `paths`, in the order in which to read them.
pub fn find(paths: &[PathBuf], tally: &mut Tally) -> Vec<Transcript> {
    let mut found = Vec::new();
    for root in paths {
        let mut entries = walkdir::WalkDir::new(root).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((about, entry)) if about.is_dir() && is_storage_folder(entry.path()) => {
                    found.push(Transcript::new(entry.into_path(), &about));
                    entries.skip_current_dir();
                }
                Ok((about, _)) if about.is_dir() => {}
                Ok((_, entry)) if entry.depth() > 0 && is_claude_side_file(entry.path()) => {}
                // A pipe is read only if it was asked for by name.
                Ok((about, entry)) if about.is_file() || entry.depth() == 0 => {
                    found.push(Transcript::new(entry.into_path(), &about));
                }
                Ok((_, entry)) => tally.skip(entry.path(), &Unreadable::NoTranscript),
                Err(error) => tally.skip(error.path().unwrap_or(root), &error),
            }
        }
    }
    found.sort_by(|a, b| a.order.cmp(&b.order).then_with(|| a.path.cmp(&b.path)));
    found.dedup_by(|a, b| a.path == b.path);
    found
}

/// Whether Claude Code keeps such a file beside its transcripts, with no call in it.
fn is_claude_side_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let folder = path.parent().unwrap_or(path);
    let is_of_subagent = folder.iter().any(|part| part == "subagents");
    folder.ends_with("tool-results")
        || (is_of_subagent && name.ends_with(".meta.json"))
        || (folder.ends_with("memory") && name.ends_with(".md"))
        || name == "sessions-index.json"
}

/// Where the agents keep their transcripts, as far as those places exist.
pub fn usual_places(home: &Path) -> Vec<PathBuf> {
    let folder = |variable: &str, default: &str| {
        std::env::var_os(variable).map_or_else(|| home.join(default), PathBuf::from)
    };
    let codex = folder("CODEX_HOME", ".codex");
    let mut places = vec![
        folder("CLAUDE_CONFIG_DIR", ".claude").join("projects"),
        codex.join("sessions"),
        codex.join("archived_sessions"),
    ];
    places.retain(|place| place.exists());
    places.extend(opencode_stores(&folder("XDG_DATA_HOME", ".local/share").join("opencode")));
    places
}

/// Each release channel of opencode has a database of its own.
fn opencode_stores(data: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(data).into_iter().flatten().flatten();
    let mut stores: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    stores
        .retain(|path| path.extension().is_some_and(|end| end == "db") || is_storage_folder(path));
    if let Some(chosen) = std::env::var_os("OPENCODE_DB").map(|name| data.join(name))
        && chosen.is_file()
    {
        stores.push(chosen);
    }
    stores
}
