//! Carries an answer from the provider to the agent, with the plans and marks cut out.

use std::borrow::Cow;

use super::answer::{Answer, Cutter, Ending, MAX_CALLS};
use super::json::{Doc, Json};
use super::splice::Splice;
use super::sse::{Event, Framer};
use super::{Format, chat, messages, responses};

/// The most of an answer that is ever held in memory.
pub const MAX_ANSWER_BYTES: usize = 64 * 1024 * 1024;

/// One format's rules for a stream.
pub(super) trait Filter: Send + Sync {
    /// Writes what the agent gets for this event. `data` is absent if it is not JSON.
    fn event(&mut self, event: Event<'_>, data: Json<'_>, cutter: &mut Cutter, out: &mut String) -> Flow;

    /// Reads an event that goes on as it is, if that needs no index. Returns whether it did.
    fn passes_unindexed(&self, _event: Event<'_>, _cutter: &mut Cutter) -> bool {
        false
    }

    /// Writes the calls that are still held when the stream stops short.
    fn abandon(&mut self, cutter: &mut Cutter, out: &mut String);

    fn calls_kept(&self) -> usize;

    fn is_holding(&self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    More,
    /// The event answers something that Proxium asked for, and is never sent on.
    Hidden,
    Last,
}

/// How far the stream may be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// No plan can be in it. It is only read.
    Nothing,
    /// A plan is unlikely. Calls are held, then sent byte for byte unless one did hold a plan, or the text a mark.
    InCase,
    /// Calls are held, and sent whole.
    Calls,
}

/// For a stream, call [`push`](Self::push) for each chunk and [`close`](Self::close) at its end.
/// Once [`has_ended`](Self::has_ended), output is kept back until [`release`](Self::release), so that
/// the journal can be written before the agent sees the last event.
pub struct Relay {
    format: Format,
    framer: Framer,
    sieve: Sieve,
}

struct Sieve {
    filter: Box<dyn Filter>,
    cutter: Cutter,
    hold: Hold,
    filtered: String,
    verbatim: Vec<u8>,
    /// Bytes received since a call was last not held.
    held: usize,
    ended: bool,
    kept_back: Option<Vec<u8>>,
}

impl Relay {
    pub(crate) fn new(format: Format, hold: Hold, cutter: Cutter) -> Self {
        let filter: Box<dyn Filter> = match format {
            Format::Messages => Box::<messages::Stream>::default(),
            Format::Chat => Box::<chat::Stream>::default(),
            Format::Responses => Box::<responses::Stream>::default(),
        };
        let (filtered, verbatim) = (String::new(), Vec::new());
        let sieve =
            Sieve { filter, cutter, hold, filtered, verbatim, held: 0, ended: false, kept_back: None };
        Self { format, framer: Framer::default(), sieve }
    }

    /// Filters an answer that is not streamed.
    pub fn whole<'a>(&mut self, body: &'a [u8]) -> Cow<'a, [u8]> {
        let text = String::from_utf8_lossy(body);
        let Ok(doc) = Doc::parse(&text) else { return Cow::Borrowed(body) };
        let (cutter, mut splice) = (&mut self.sieve.cutter, Splice::default());
        match self.format {
            Format::Messages => messages::read_answer(doc.root(), cutter, &mut splice),
            Format::Chat => chat::read_answer(doc.root(), cutter, &mut splice),
            Format::Responses => responses::read_answer(doc.root(), cutter, &mut splice),
        }
        // Some servers name no stop reason. An answer that arrived whole is complete all the same.
        if cutter.answer.ending == Ending::Broken && !cutter.answer.calls.is_empty() {
            cutter.answer.ending = Ending::Complete;
        }
        if splice.is_empty() || self.sieve.hold == Hold::Nothing {
            return Cow::Borrowed(body);
        }
        Cow::Owned(splice.apply(&text).into_owned().into_bytes())
    }

    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        self.framer.push(chunk, |event| self.sieve.event(event, out));
    }

    pub fn close(&mut self, out: &mut Vec<u8>) {
        let rest = self.framer.take_rest();
        if !rest.is_empty() {
            self.sieve.last_bytes(&rest, out);
        }
        self.sieve.abandon(out);
    }

    pub fn has_ended(&self) -> bool {
        self.sieve.ended
    }

    pub fn release(&mut self, out: &mut Vec<u8>) {
        out.extend(self.sieve.kept_back.take().unwrap_or_default());
    }

    /// While this holds, the agent gets nothing of the call and needs keep-alives.
    pub fn is_holding(&self) -> bool {
        self.sieve.hold != Hold::Nothing && self.sieve.filter.is_holding()
    }

    /// Whether the stream needs more memory, or has more calls, than any real answer does. Close it then.
    pub fn is_over_limit(&self) -> bool {
        let Sieve { filter, cutter, held, .. } = &self.sieve;
        let bytes = self.framer.buffered()
            + held
            + cutter.answer.text.len()
            + cutter.recorded_bytes
            + cutter.stripper.held_bytes();
        bytes > MAX_ANSWER_BYTES || filter.calls_kept() > MAX_CALLS
    }

    pub fn take_answer(&mut self) -> Answer {
        self.sieve.cutter.take_answer()
    }
}

impl Sieve {
    fn event(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        // The lossy check alone goes byte by byte.
        let text =
            simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let event = Event(&text);
        if !self.ended && self.filter.passes_unindexed(event, &mut self.cutter) {
            return out.extend_from_slice(bytes);
        }
        let data = event.data();
        let doc = Doc::parse(&data).ok();
        let root = doc.as_ref().map(Doc::root).unwrap_or_default();
        let flow = self.filter.event(event, root, &mut self.cutter, &mut self.filtered);
        // An event that is not UTF-8, and that the filter let by, keeps its bytes.
        let let_by = matches!(text, Cow::Owned(_)) && self.filtered == text;
        if flow != Flow::Hidden && (self.hold != Hold::Calls || let_by) {
            self.verbatim.extend_from_slice(bytes);
        }
        self.held = if self.filter.is_holding() { self.held + bytes.len() } else { 0 };
        if flow == Flow::Last {
            self.end();
        }
        self.flush(out);
    }

    /// Bytes that no blank line ended: a whole event from a careless server, or half of one.
    fn last_bytes(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        let text = String::from_utf8_lossy(bytes);
        let whole = Doc::parse(&Event(&text).data()).is_ok();
        let risky = self.filter.is_holding() || super::mentions_an_argument(&text);
        if whole && risky && self.hold == Hold::Calls {
            // What is written for it may be followed by more.
            self.event(format!("{}\n\n", text.trim_end()).as_bytes(), out);
        } else if whole || !risky || self.hold == Hold::Nothing {
            self.event(bytes, out);
        }
    }

    fn abandon(&mut self, out: &mut Vec<u8>) {
        self.end();
        self.filter.abandon(&mut self.cutter, &mut self.filtered);
        self.flush(out);
    }

    fn end(&mut self) {
        if !std::mem::replace(&mut self.ended, true) {
            self.kept_back = Some(Vec::new());
        }
    }

    fn flush(&mut self, out: &mut Vec<u8>) {
        let bytes = match self.hold {
            Hold::InCase if self.filter.is_holding() => return,
            Hold::InCase if self.cutter.has_cut => self.filtered.as_bytes(),
            Hold::Calls if self.verbatim.is_empty() => self.filtered.as_bytes(),
            Hold::Calls | Hold::InCase | Hold::Nothing => &self.verbatim,
        };
        self.kept_back.as_mut().unwrap_or(out).extend_from_slice(bytes);
        self.filtered.clear();
        self.verbatim.clear();
    }
}
