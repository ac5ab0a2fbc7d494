//! Finds the machine's Postgres programs.

use std::path::{Path, PathBuf};
use std::process::Command;

const OLDEST_VERSION: u32 = 15;

/// The folder with the programs of this major version, or of the newest one.
pub(super) fn find(version: Option<u32>) -> Option<PathBuf> {
    let on_path = which::which("initdb")
        .ok()
        .and_then(|initdb| Some(initdb.canonicalize().ok()?.parent()?.to_owned()));
    let configured =
        output_of(Path::new("pg_config"), "--bindir").map(|folder| PathBuf::from(folder.trim()));
    // Where Debian, the RPMs and Homebrew put each version.
    let roots = [
        ("/usr/lib/postgresql", ""),
        ("/usr", "pgsql-"),
        ("/opt/homebrew/opt", "postgresql"),
        ("/usr/local/opt", "postgresql"),
    ];
    let packaged = roots.into_iter().flat_map(|(root, prefix)| {
        let entries = std::fs::read_dir(root).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    });
    let found = packaged
        .chain(configured)
        .chain(on_path)
        .filter_map(|folder| Some((major_version(&folder)?, folder)));
    let usable = found
        .filter(|(major, _)| version.map_or(*major >= OLDEST_VERSION, |wanted| wanted == *major));
    usable.max_by_key(|(major, _)| *major).map(|(_, folder)| folder)
}

fn major_version(folder: &Path) -> Option<u32> {
    let banner = output_of(&folder.join("postgres"), "--version")?;
    banner.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn output_of(program: &Path, flag: &str) -> Option<String> {
    String::from_utf8(Command::new(program).arg(flag).output().ok()?.stdout).ok()
}

pub(super) fn install_command() -> &'static str {
    let by_manager = [
        ("brew", "brew install postgresql@17"),
        ("dnf", "sudo dnf install -y postgresql-server"),
        ("pacman", "sudo pacman -S postgresql"),
    ];
    let known = by_manager.into_iter().find(|(manager, _)| which::which(manager).is_ok());
    known.map_or("sudo apt-get install -y postgresql", |(_, command)| command)
}
