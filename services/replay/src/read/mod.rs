//! Transcripts, as the agents leave them on disk.

mod claude;
mod codex;
mod opencode;
mod recorded;

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use proxium_engine::wire::{Doc, Json};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Call, Run, Step};

const MAX_RECORD_BYTES: usize = 256 << 20;
/// A file whose first lines hold no JSON at all is something else.
const MAX_FOREIGN_LINES: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it holds no model call of a known transcript format")]
    NoTranscript,
    #[error("it has a record of more than {} MB", MAX_RECORD_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Hands over each run as soon as it is whole. Damaged lines are passed over, and a file that is cut off ends there.
pub fn read_runs(file: impl Read, mut each: impl FnMut(Run)) -> Result<(), Unreadable> {
    let mut file = BufReader::new(file);
    let bytes: Box<dyn Read> = match file.fill_buf()?.starts_with(b"\x1f\x8b") {
        true => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    let mut text = BufReader::with_capacity(
        1 << 16,
        DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes),
    );
    let mut found = false;
    let mut give = |run: Run| {
        found |= !run.steps.is_empty();
        each(run);
    };
    let (mut claude, mut codex) = (claude::Reader::default(), codex::Reader::default());
    let (mut record, mut foreign_lines) = (Vec::new(), Some(0));
    while foreign_lines < Some(MAX_FOREIGN_LINES)
        && next_record(&mut text, &mut record, foreign_lines.is_some())?
    {
        let Ok(doc) = Doc::from_bytes(&record) else {
            foreign_lines = foreign_lines.map(|count| count + usize::from(!record.trim_ascii().is_empty()));
            continue;
        };
        foreign_lines = None;
        match doc.root() {
            run if run.get("steps").exists() => give(recorded::run(run)),
            export if export.get("messages").exists() => give(opencode::run(export)),
            record if record.get("payload").exists() => codex.take(record),
            record => claude.take(record),
        }
    }
    claude.runs().chain([codex.run()]).for_each(give);
    found.then_some(()).ok_or(Unreadable::NoTranscript)
}

/// A line; or, if the file opens an indented document, all of it.
fn next_record(text: &mut impl BufRead, record: &mut Vec<u8>, is_first: bool) -> Result<bool, Unreadable> {
    record.clear();
    let mut text = text.take(MAX_RECORD_BYTES as u64 + 1);
    let mut read = text.read_until(b'\n', record);
    if is_first && record.trim_ascii() == b"{" {
        read = text.read_to_end(record);
    }
    match read {
        _ if record.len() > MAX_RECORD_BYTES => Err(Unreadable::TooLarge),
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
        _ => Ok(!record.is_empty()),
    }
}

/// A run whose results arrive apart from their calls.
#[derive(Default)]
struct Gathering {
    run: Run,
    /// Each call's step, and its place there.
    calls: HashMap<String, (usize, usize)>,
}

impl Gathering {
    /// A repeat of a call is left out.
    fn call(&mut self, step: usize, id: Json<'_>, call: Call) {
        if let Some(calls) = self.run.steps.get_mut(step).map(|step| &mut step.calls)
            && !self.calls.contains_key(id.escaped())
        {
            self.calls.insert(id.escaped().to_owned(), (step, calls.len()));
            calls.push(call);
        }
    }

    fn result(&mut self, id: Json<'_>, content: Json<'_>) {
        let place = self.calls.get(id.escaped());
        if let Some(call) = place.and_then(|(step, call)| self.run.steps.get_mut(*step)?.calls.get_mut(*call))
        {
            call.result += &text_of(content);
        }
    }

    fn user(&mut self, words: &str) {
        self.run.steps.last_mut().map_or(&mut self.run.task, |step| &mut step.user).push_str(words);
    }
}

/// `args` is an object, or a string with one's JSON, or free text.
fn call(tool: Json<'_>, args: Json<'_>) -> Call {
    let text = if args.is_string() { args.text() } else { args.raw().into() };
    let parsed = serde_json::from_str(&text).ok().filter(Value::is_object);
    Call {
        tool: tool.text().into_owned(),
        chars: text.len(),
        args: parsed.unwrap_or_else(|| text.into()),
        result: String::new(),
    }
}

fn text_of(content: Json<'_>) -> String {
    content.text_parts().map(Json::text).collect::<Vec<_>>().join("\n")
}

/// Bounded, so that sums cannot overflow.
fn tokens(count: Json<'_>) -> u64 {
    count.count().unwrap_or(0).min(1_000_000_000)
}

/// `name` may be a counter, so what the step holds counts too.
fn identify(step: &mut Step, name: &str) {
    let first_call = step.calls.first().map(|call| call.args.to_string()).unwrap_or_default();
    step.id = [name, &step.text, &first_call]
        .into_iter()
        .fold(step.usage.context(), |seed, part| xxh3_64_with_seed(part.as_bytes(), seed));
}
