//! Carries an answer from the provider to the agent, with the plans and marks cut out.

use std::borrow::Cow;

use bytes::Bytes;

use super::answer::{Answer, Cutter, Ending, MAX_CALL_BYTES, MAX_CALLS};
use super::index::MAX_VALUES;
use super::json::{Doc, Json};
use super::splice::Splice;
use super::sse::{Event, Framer, KEPT_BUFFER_BYTES};
use super::{Format, chat, messages, responses};

/// The most of an answer that is not streamed. Of a stream, the most text, or events that wait behind a call.
pub const MAX_ANSWER_BYTES: usize = 64 << 20;
/// One event of a stream. Editing it takes a few copies.
const MAX_EVENT_BYTES: usize = 24 << 20;

/// The answer's tool calls are larger than any model can write.
#[derive(Debug, thiserror::Error)]
#[error("its tool calls are larger than {} MB", MAX_CALL_BYTES >> 20)]
pub struct OversizedCalls;

/// One format's rules for a stream.
pub(super) trait Filter: Send + Sync {
    /// Writes what the agent gets for this event. `data` is absent if it is not JSON.
    fn event(
        &mut self,
        event: Event<'_>,
        data: Json<'_>,
        cutter: &mut Cutter,
        out: &mut String,
    ) -> Flow;

    /// Writes the calls that are still held when the stream stops short.
    fn abandon(&mut self, cutter: &mut Cutter, out: &mut String);

    fn calls_kept(&self) -> usize;

    /// The memory of the calls that it has kept.
    fn call_bytes(&self) -> usize;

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
    editor: Editor,
}

/// Runs each event through the filter, and chooses whether the agent gets it edited or as it came.
struct Editor {
    filter: Box<dyn Filter>,
    cutter: Cutter,
    hold: Hold,
    filtered: String,
    verbatim: Vec<u8>,
    /// The memory for the events since a call was last not held.
    held: usize,
    ended: bool,
    /// The format's last event has come, or a whole answer in its shape.
    is_finished: bool,
    /// Nothing more goes out once it is set.
    is_over_limit: bool,
    kept_back: Option<Vec<u8>>,
}

impl Relay {
    pub(crate) fn new(format: Format, hold: Hold, cutter: Cutter) -> Self {
        let filter: Box<dyn Filter> = match format {
            Format::Messages => Box::<messages::Stream>::default(),
            Format::Chat => Box::<chat::Stream>::default(),
            Format::Responses => Box::<responses::Stream>::default(),
        };
        let filtered = String::new();
        let verbatim = Vec::new();
        let editor = Editor {
            filter,
            cutter,
            hold,
            filtered,
            verbatim,
            held: 0,
            ended: false,
            is_finished: false,
            is_over_limit: false,
            kept_back: None,
        };
        Self { format, framer: Framer::default(), editor }
    }

    /// Filters an answer that is not streamed. The pieces that it returns share the long runs of `body`.
    pub fn whole(&mut self, body: &Bytes) -> Result<Vec<Bytes>, OversizedCalls> {
        // Each bad byte becomes three, which a large body has no room for.
        let text = if body.len() > MAX_CALL_BYTES {
            str::from_utf8(body).ok().map(Cow::Borrowed)
        } else {
            Some(String::from_utf8_lossy(body))
        };
        let Some(text) = text else { return Ok(vec![body.clone()]) };
        // A large body leaves less room for its index.
        let max_values =
            if body.len() > MAX_ANSWER_BYTES / 2 { MAX_VALUES / 4 } else { MAX_VALUES };
        let Ok(doc) = Doc::parse_up_to(&text, max_values) else { return Ok(vec![body.clone()]) };
        self.editor.is_finished = doc.root().is_object();
        let cutter = &mut self.editor.cutter;
        let mut splice = Splice::default();
        match self.format {
            Format::Messages => messages::read_answer(doc.root(), cutter, &mut splice),
            Format::Chat => chat::read_answer(doc.root(), cutter, &mut splice),
            Format::Responses => responses::read_answer(doc.root(), cutter, &mut splice),
        }
        // Some servers name no stop reason. An answer that arrived whole is complete all the same.
        if cutter.answer.ending == Ending::Broken && !cutter.answer.calls.is_empty() {
            cutter.answer.ending = Ending::Complete;
        }
        match self.editor.hold {
            Hold::Nothing => Ok(vec![body.clone()]),
            _ if cutter.has_oversized_call => Err(OversizedCalls),
            _ if splice.is_empty() => Ok(vec![body.clone()]),
            _ => match &text {
                Cow::Borrowed(_) => Ok(splice.apply_shared(body)),
                Cow::Owned(repaired) => Ok(splice.apply_shared(&repaired.clone().into())),
            },
        }
    }

    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        self.framer.push(chunk, |event| self.editor.event(event, out));
        let Editor { filter, cutter, held, .. } = &self.editor;
        self.editor.is_over_limit |= self.framer.buffered() > MAX_EVENT_BYTES
            || held + cutter.answer.text.len() + cutter.answer.unkept_text > MAX_ANSWER_BYTES
            || filter.call_bytes() + cutter.recorded_bytes > MAX_CALL_BYTES
            || filter.calls_kept() > MAX_CALLS;
    }

    /// The bytes that the next [`push`](Self::push) or [`close`](Self::close) may have to go through.
    pub fn backlog(&self) -> usize {
        self.framer.buffered()
            + self.editor.filter.call_bytes()
            + self.editor.cutter.answer.text.len()
    }

    /// What is still held of a stream that is over its limit is dropped.
    pub fn close(&mut self, out: &mut Vec<u8>) {
        let rest = self.framer.take_rest();
        if self.editor.is_over_limit {
            return self.editor.end();
        }
        if !rest.is_empty() {
            self.editor.last_bytes(&rest, out);
        }
        self.editor.abandon(out);
    }

    /// Whether the provider finished its answer. Some Chat servers end with the stop reason, and send no `[DONE]`.
    pub fn is_finished(&self) -> bool {
        let has_stop_reason = self.editor.cutter.answer.ending != Ending::Broken;
        self.editor.is_finished || (self.format == Format::Chat && has_stop_reason)
    }

    /// Whether the model has begun to answer. Until then, another provider can take the call over.
    pub fn has_output(&self) -> bool {
        let answer = &self.editor.cutter.answer;
        answer.written_chars() > 0
            || !answer.calls.is_empty()
            || !answer.signature.is_empty()
            || self.editor.filter.is_holding()
    }

    /// Whether the provider has reported an error in place of an answer, or stopped without finishing.
    pub fn has_failed(&self) -> bool {
        matches!(self.editor.cutter.answer.ending, Ending::Failed(_))
            || (self.has_ended() && !self.is_finished())
    }

    /// Roughly the memory that it takes up.
    pub fn held_bytes(&self) -> usize {
        self.backlog() + self.editor.held + self.editor.cutter.recorded_bytes
    }

    pub fn has_ended(&self) -> bool {
        self.editor.ended
    }

    pub fn release(&mut self, out: &mut Vec<u8>) {
        move_to(out, &mut self.editor.kept_back.take().unwrap_or_default());
    }

    /// While this holds, the agent gets nothing of the call and needs keep-alives.
    pub fn is_holding(&self) -> bool {
        self.editor.hold != Hold::Nothing && self.editor.filter.is_holding()
    }

    /// Whether the stream needs more memory, or has more calls, than any real answer does. Close it then.
    pub fn is_over_limit(&self) -> bool {
        self.editor.is_over_limit
    }

    pub fn take_answer(&mut self) -> Answer {
        let Editor { filter, cutter, .. } = &mut self.editor;
        if filter.is_holding() {
            cutter.answer.unfinished_call_bytes = filter.call_bytes();
        }
        cutter.take_answer()
    }
}

impl Editor {
    fn event(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        // Each bad byte would become three.
        self.is_over_limit |=
            bytes.len() > MAX_CALL_BYTES && simdutf8::basic::from_utf8(bytes).is_err();
        if self.is_over_limit {
            return;
        }
        // The lossy check alone goes byte by byte.
        let text = simdutf8::basic::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let event = Event(&text);
        let data = event.data();
        let doc = Doc::parse(&data).ok();
        let root = doc.as_ref().map(Doc::root).unwrap_or_default();
        let flow = self.filter.event(event, root, &mut self.cutter, &mut self.filtered);
        self.is_over_limit |= self.cutter.has_oversized_call;
        if self.is_over_limit {
            return;
        }
        // An event that is not UTF-8, and that the filter let by, keeps its bytes.
        let let_by = matches!(text, Cow::Owned(_)) && self.filtered == text;
        if flow != Flow::Hidden && (self.hold != Hold::Calls || let_by) {
            self.verbatim.extend_from_slice(bytes);
        }
        let copies = if self.hold == Hold::InCase { 2 } else { 1 };
        self.held = if self.filter.is_holding() { self.held + copies * bytes.len() } else { 0 };
        if flow == Flow::Last {
            self.is_finished = true;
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
        if self.hold == Hold::InCase && self.filter.is_holding() {
            return;
        }
        let mut filtered = std::mem::take(&mut self.filtered).into_bytes();
        let chosen = match self.hold {
            Hold::InCase if self.cutter.has_cut => &mut filtered,
            Hold::Calls if self.verbatim.is_empty() => &mut filtered,
            Hold::Calls | Hold::InCase | Hold::Nothing => &mut self.verbatim,
        };
        move_to(self.kept_back.as_mut().unwrap_or(out), chosen);
        for buffer in [&mut filtered, &mut self.verbatim] {
            buffer.clear();
            buffer.shrink_to(KEPT_BUFFER_BYTES);
        }
        self.filtered = String::from_utf8(filtered).unwrap_or_default();
    }
}

/// Appends `source`, and without copying it if it is large.
fn move_to(target: &mut Vec<u8>, source: &mut Vec<u8>) {
    if source.len() > KEPT_BUFFER_BYTES.max(target.len()) {
        source.splice(..0, target.drain(..));
        std::mem::swap(target, source);
    } else {
        target.append(source);
    }
}
