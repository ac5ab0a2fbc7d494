//! Reads and replays transcripts on several threads.

use std::fs::File;
use std::io::Read as _;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::read::{read_storage_folder, read_store};
use crate::replayed::Replayed;
use crate::{PassedOver, Run, Tally, Transcript, Unreadable, read_runs};

/// Each holds a file's runs in memory, and one thread adds up for them all.
const MAX_READERS: usize = 4;

enum Read {
    Run(Box<(Run, Option<Replayed>)>),
    End(Result<PassedOver, Unreadable>),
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
                    Read::End(Ok(passed_over)) => {
                        tally.note_passed_over(&transcript.path, passed_over)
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
    let outcome = if path.is_dir() {
        read_storage_folder(path, send)
    } else if is_database(path) {
        read_store(path, send)
    } else {
        File::open(path).map_err(Unreadable::from).and_then(|file| read_runs(file, send))
    };
    drop(sender.send(Read::End(outcome)));
}

/// By its name, or by SQLite's header.
fn is_database(path: &Path) -> bool {
    let mut start = [0; 16];
    // A pipe can be read only once.
    let was_read =
        path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    path.extension().is_some_and(|end| end == "db") || (was_read && start == *b"SQLite format 3\0")
}
