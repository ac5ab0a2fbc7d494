//! Finds the session that a Codex command line resumes.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;
use uuid::Uuid;
use walkdir::{DirEntry, WalkDir};

use super::arguments::Arguments;

/// A session's first line also holds its instructions.
const MAX_FIRST_LINE_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
struct FirstLine {
    payload: Session,
}

#[derive(Deserialize)]
struct Session {
    cwd: std::path::PathBuf,
    model_provider: Option<String>,
}

/// The provider of the session that is named by its id, or with `--last` of the folder's newest.
pub(super) fn provider_of_resumed(
    arguments: &Arguments,
    codex_home: &Path,
    folder: &Path,
) -> Option<String> {
    let after: Vec<&str> =
        arguments.words().skip_while(|word| !["resume", "fork"].contains(word)).collect();
    let files = WalkDir::new(codex_home.join("sessions")).into_iter().flatten();
    let mut files = files.filter(|entry| entry.file_type().is_file());
    if let Some(id) = after.iter().find_map(|word| word.parse::<Uuid>().ok()) {
        let id = id.to_string();
        return read(&files.find(|entry| entry.file_name().to_string_lossy().contains(&id))?)?
            .model_provider;
    }
    if !after.contains(&"--last") {
        return None;
    }
    let folder = folder
        .join(arguments.last_value(&["-C", "--cd"]).unwrap_or_default())
        .canonicalize()
        .ok()?;
    let mut files: Vec<DirEntry> = files.collect();
    files.sort_by_cached_key(|entry| {
        Reverse(entry.metadata().ok().and_then(|file| file.modified().ok()))
    });
    let in_reach = |session: &Session| after.contains(&"--all") || session.cwd == folder;
    files.iter().filter_map(read).find(in_reach)?.model_provider
}

fn read(entry: &DirEntry) -> Option<Session> {
    let file = File::open(entry.path()).ok()?;
    let text: Box<dyn Read> = match entry.path().extension()?.to_str()? {
        "zst" => Box::new(zstd::Decoder::new(file).ok()?),
        _ => Box::new(file),
    };
    let line = BufReader::new(text.take(MAX_FIRST_LINE_BYTES)).lines().next()?.ok()?;
    serde_json::from_str::<FirstLine>(&line).ok().map(|first| first.payload)
}
