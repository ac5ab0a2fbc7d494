//! Transcripts, as the agents leave them on disk.

mod claude;
mod claude_side_calls;
mod codex;
#[rustfmt::skip]
mod no_call;
mod opencode;
mod opencode_folder;
mod opencode_store;
mod opening;
mod passed_over;
mod recorded;
mod records;

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;

use chrono::{DateTime, Utc};
use proxium_engine::wire::{Json, is_synthetic};
use serde_json::Value;

pub(crate) use self::opencode_folder::{is_storage_folder, read_storage_folder};
pub(crate) use self::opencode_store::read_store;
pub(crate) use self::opening::Opening;
pub use self::passed_over::PassedOver;
use self::records::MAX_RECORD_BYTES;
use crate::names::first_words;
use crate::{Call, Run};

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it holds no model call of a known transcript format")]
    NoTranscript,
    #[error("it has a record of more than {} MB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    #[error("its agent has it locked; try again when that has ended")]
    Locked,
    #[error("it cannot be read as opencode's store: {0}")]
    Store(rusqlite::Error),
    #[error("it is a database with none of the tables that opencode is known to keep calls in")]
    UnknownStore,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Hands over each run as soon as it is whole. A file that is cut off ends there.
pub fn read_runs(file: impl Read, mut each: impl FnMut(Run)) -> Result<PassedOver, Unreadable> {
    let mut found = false;
    let mut give = |run: Run| {
        if !run.steps.is_empty() {
            found = true;
            each(run.with_skips_folded());
        }
    };
    let mut passed_over = PassedOver::default();
    let mut claude = claude::Reader::default();
    let mut codex = codex::Reader::default();
    let damaged_lines = records::each(file, |record| {
        if record.get("steps").exists() {
            give(recorded::run(record));
        } else if record.get("messages").exists() && !record.get("type").exists() {
            give(opencode::run(record, &mut passed_over));
        } else if record.get("payload").exists() {
            codex.take(record, &mut passed_over);
        } else {
            claude.take(record, &mut passed_over);
        }
        ControlFlow::Continue(())
    })?;
    claude.runs().chain([codex.run()]).for_each(give);
    if !found {
        return Err(Unreadable::NoTranscript);
    }
    Ok(PassedOver { damaged_lines, ..passed_over })
}

/// A run whose results arrive apart from their calls.
#[derive(Default)]
struct Gathering {
    run: Run,
    /// Each call's step, and its place there.
    calls: HashMap<String, (usize, usize)>,
}

impl Gathering {
    /// The first that a transcript names hold for the whole run.
    fn place(&mut self, project: Json<'_>, session: Json<'_>) {
        for (own, named) in [(&mut self.run.project, project), (&mut self.run.session, session)] {
            if own.is_empty() {
                *own = named.text().into_owned();
            }
        }
    }

    /// A repeat of a call is left out. Where ids are counters, a later step can have the same one.
    fn call(&mut self, step: usize, id: Json<'_>, tool: Json<'_>, args: Json<'_>) {
        if let Some(calls) = self.run.steps.get_mut(step).map(|step| &mut step.calls)
            && self.calls.get(id.escaped()).is_none_or(|(known, _)| *known != step)
        {
            self.calls.insert(id.escaped().to_owned(), (step, calls.len()));
            calls.push(call(id, tool, args));
        }
    }

    fn result(&mut self, id: Json<'_>, content: Json<'_>) {
        let place = self.calls.get(id.escaped());
        if let Some(call) =
            place.and_then(|(step, call)| self.run.steps.get_mut(*step)?.calls.get_mut(*call))
        {
            call.result += &text_of(content);
        }
    }

    fn user(&mut self, words: &str) {
        if self.run.first_words.is_empty() {
            self.run.first_words = first_words(words);
        }
        self.run.steps.last_mut().map_or(&mut self.run.task, |step| &mut step.user).push_str(words);
    }
}

/// `args` is an object, or a string with one's JSON, or free text.
fn call(id: Json<'_>, tool: Json<'_>, args: Json<'_>) -> Call {
    let text = if args.is_string() { args.text() } else { args.raw().into() };
    let parsed = serde_json::from_str(&text).ok().filter(Value::is_object);
    // An export is indented, and the model wrote none of that.
    let indented = parsed.as_ref().filter(|_| text.contains('\n'));
    Call {
        tool: tool.text().into_owned(),
        chars: indented.map_or(text.len(), |args| args.to_string().len()),
        args: parsed.unwrap_or_else(|| text.into()),
        result: String::new(),
        is_skip: is_synthetic(id.escaped()),
    }
}

fn text_of(content: Json<'_>) -> String {
    content.text_parts().map(Json::text).collect::<Vec<_>>().join("\n")
}

fn tokens(count: Json<'_>) -> u64 {
    proxium_engine::wire::tokens(count).unwrap_or(0)
}

/// A number of seconds, or a time in RFC 3339.
fn seconds(time: Json<'_>) -> Option<f64> {
    let written =
        || Some(time.escaped().parse::<DateTime<Utc>>().ok()?.timestamp_millis() as f64 / 1000.0);
    time.number().or_else(written)
}
