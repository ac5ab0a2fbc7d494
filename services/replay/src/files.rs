//! Finds transcripts, and reads and replays them on several threads.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::read::read_store;
use crate::replayed::Replayed;
use crate::{Run, Tally, Unreadable, read_runs};

/// Each holds a file's runs in memory, and one thread adds up for them all.
const MAX_READERS: usize = 4;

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

/// Where the agents keep their transcripts, as far as those places exist.
pub fn usual_places(home: &Path) -> Vec<PathBuf> {
    let folder = |variable: &str, default: &str| {
        std::env::var_os(variable).map_or_else(|| home.join(default), PathBuf::from)
    };
    let codex = folder("CODEX_HOME", ".codex");
    let places = [
        folder("CLAUDE_CONFIG_DIR", ".claude").join("projects"),
        codex.join("sessions"),
        codex.join("archived_sessions"),
        folder("XDG_DATA_HOME", ".local/share").join("opencode/opencode.db"),
    ];
    places.into_iter().filter(|place| place.exists()).collect()
}

enum Read {
    Run(Box<(Run, Option<Replayed>)>),
    /// With the number of damaged lines.
    End(Result<usize, Unreadable>),
}

/// The runs are added in the order of `transcripts`, so the result does not depend on the threads.
pub fn read_all(
    transcripts: &[Transcript],
    tally: &mut Tally,
    mut each_done: impl FnMut(&Transcript),
) {
    let readers =
        std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_READERS);
    let replay = &tally.replayer();
    std::thread::scope(|threads| {
        let start_reader = |first: usize| {
            let (sender, receiver) = sync_channel(2);
            threads.spawn(move || {
                transcripts
                    .iter()
                    .skip(first)
                    .step_by(readers)
                    .for_each(|file| send_runs(&file.path, replay, &sender))
            });
            receiver
        };
        let receivers: Vec<_> = (0..readers).map(start_reader).collect();
        for (transcript, receiver) in transcripts.iter().zip(receivers.iter().cycle()) {
            for read in receiver {
                match read {
                    Read::Run(whole) => {
                        let (run, replayed) = *whole;
                        tally.add_replayed(&run, replayed);
                        continue;
                    }
                    Read::End(Ok(damaged_lines)) => {
                        tally.note_damage(&transcript.path, damaged_lines)
                    }
                    Read::End(Err(reason)) => tally.skip(&transcript.path, &reason),
                }
                break;
            }
            each_done(transcript);
        }
    });
}

fn send_runs(path: &Path, replay: impl Fn(&Run) -> Option<Replayed>, sender: &SyncSender<Read>) {
    let send = |run: Run| {
        let replayed = replay(&run);
        drop(sender.send(Read::Run(Box::new((run, replayed)))));
    };
    let outcome = match path.extension().is_some_and(|extension| extension == "db") {
        true => read_store(path, send),
        false => File::open(path).map_err(Unreadable::from).and_then(|file| read_runs(file, send)),
    };
    drop(sender.send(Read::End(outcome)));
}
