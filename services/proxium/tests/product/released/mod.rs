//! What each release promised still holds. `tests/releases` has a folder for each, which that release wrote.
//!
//! With `RECORD_RELEASE=VERSION`, these tests first write that folder.

mod interface;
mod stored;
mod upgrade;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases");

fn being_recorded() -> Option<PathBuf> {
    let folder = Path::new(RELEASES).join(std::env::var_os("RECORD_RELEASE")?);
    std::fs::create_dir_all(&folder).unwrap();
    Some(folder)
}

/// Oldest first.
fn releases() -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        std::fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders.sort();
    folders
}

/// A database as that release left it.
fn restored(release: &Path) -> Database {
    let database = Database::new();
    let flags = [&database.url, "-qX", "-v", "ON_ERROR_STOP=1", "-f"];
    succeed(postgres_program("psql").args(flags).arg(release.join("postgres.sql")));
    database
}

fn write_json(path: PathBuf, value: &Value) {
    std::fs::write(path, format!("{value:#}\n")).unwrap();
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Each release's version of what is `now` so.
fn snapshots(name: &str, now: &Value) -> impl Iterator<Item = Value> {
    being_recorded().into_iter().for_each(|folder| write_json(folder.join(name), now));
    releases().into_iter().map(move |folder| read_json(folder.join(name)))
}
