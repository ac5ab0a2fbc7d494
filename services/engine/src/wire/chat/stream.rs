//! Filters a Chat stream.

use super::answer::{index_of, read_progress};
use super::held::{self, HeldCall};
use crate::wire::answer::{Cutter, Ending, MAX_CALL_BYTES, MAX_CALLS};
use crate::wire::json::Json;
use crate::wire::relay::{Filter, Flow};
use crate::wire::request::ToolName;
use crate::wire::splice::Splice;
use crate::wire::sse::Event;

#[derive(Debug, Default)]
pub(in crate::wire) struct Stream {
    /// Every call so far, sent ones too, because late deltas must find theirs.
    calls: Vec<HeldCall>,
    /// For a chunk with the text that was held back.
    envelope: String,
}

impl Filter for Stream {
    fn event(
        &mut self,
        event: Event<'_>,
        chunk: Json<'_>,
        cutter: &mut Cutter,
        out: &mut String,
    ) -> Flow {
        if !chunk.exists() && event.data().trim() == "[DONE]" {
            self.end_text(cutter, out);
            self.send(None, true, cutter, out);
            if cutter.answer.ending == Ending::Broken {
                cutter.answer.ending = Ending::Complete;
            }
            out.push_str(event.0);
            return Flow::Last;
        }
        read_progress(chunk, "delta", cutter);
        let choices = chunk.get("choices");
        // Each delta is looked for among all calls so far.
        let deltas = |choice: Json<'_>| 1 + choice.get("delta").get("tool_calls").items().count();
        if choices.values() > MAX_CALLS
            && choices.items().map(deltas).sum::<usize>() > 2 * MAX_CALLS
        {
            cutter.has_oversized_call = true;
            return Flow::More;
        }
        if chunk.get("error").is_set() {
            self.abandon(cutter, out);
        } else if cutter.echo.usage_chunk && chunk.get("usage").is_set() && !choices.is_filled() {
            return Flow::Hidden;
        }

        let mut splice = Splice::default();
        let mut calls = String::new();
        let mut finishing = false;
        let mut has_custom = false;
        for choice in choices.items() {
            let index = index_of(choice);
            let delta = choice.get("delta");
            let deltas = delta.get("tool_calls");
            if deltas.raw().len() > MAX_CALL_BYTES {
                cutter.has_oversized_call = true;
                return Flow::More;
            }
            // Custom tools take free text, so they carry no plan and have no JSON to wait for.
            let is_custom = |call: Json<'_>| call.get("custom").is_set();
            deltas
                .items()
                .filter(|call| !is_custom(*call))
                .for_each(|call| self.take(chunk, index, call, &mut calls));
            if deltas.items().any(is_custom) {
                splice.remove_where(deltas, |call| !is_custom(call));
                has_custom = true;
            } else if deltas.is_filled() {
                splice.remove_key(delta, "tool_calls");
            }
            // Some servers repeat the whole message in their last chunk.
            for function in
                choice.get("message").get("tool_calls").items().map(|call| call.get("function"))
            {
                cutter.cut_value(
                    &ToolName::new(Json::default(), function.get("name")),
                    function.get("arguments"),
                    &mut splice,
                );
            }
            cutter.strip(choice.get("message").get("content"), &mut splice);
            let finished = choice.get("finish_reason").is_filled();
            if index == 0 && cutter.echo.marks {
                self.strip(
                    chunk,
                    (delta.get("content"), finished),
                    cutter,
                    &mut splice,
                    &mut calls,
                );
            }
            self.send(Some(index), finished, cutter, &mut calls);
            finishing |= finished;
        }
        let rest = if splice.is_empty() || has_custom || says_more(chunk) {
            event.spliced(splice)
        } else {
            "".into()
        };
        out.extend(if finishing { [&calls, &*rest] } else { [&*rest, &calls] });
        Flow::More
    }

    fn abandon(&mut self, cutter: &mut Cutter, out: &mut String) {
        self.end_text(cutter, out);
        self.calls.retain(|call| !cutter.cuts_whole(&call.arguments));
        self.send(None, true, cutter, out);
    }

    fn calls_kept(&self) -> usize {
        self.calls.len()
    }

    fn call_bytes(&self) -> usize {
        self.calls.iter().map(HeldCall::bytes).sum()
    }

    fn is_holding(&self) -> bool {
        self.calls.iter().any(|call| !call.sent)
    }
}

impl Stream {
    fn strip(
        &mut self,
        chunk: Json<'_>,
        (piece, finished): (Json<'_>, bool),
        cutter: &mut Cutter,
        splice: &mut Splice,
        out: &mut String,
    ) {
        if cutter.strip_piece(piece, splice) && self.envelope.is_empty() {
            self.envelope = held::envelope(chunk);
        }
        if finished && piece.is_string() {
            cutter.end_text().into_iter().for_each(|rest| splice.extend_string(piece, rest));
        } else if finished {
            self.end_text(cutter, out);
        }
    }

    fn end_text(&self, cutter: &mut Cutter, out: &mut String) {
        out.extend(
            cutter
                .end_text()
                .map(|rest| held::chunk(&self.envelope, 0, &format!(r#""content":"{rest}""#))),
        );
    }

    fn take(&mut self, chunk: Json<'_>, choice: u64, delta: Json<'_>, out: &mut String) {
        let given = delta.get("index").count();
        let id = delta.get("id").escaped();
        let names_a_tool = delta.get("function").get("name").is_filled();
        let at_index = |call: &HeldCall| {
            call.choice == choice && (given.is_none() || call.given_index == given)
        };
        let continues = |call: &HeldCall| match (id, call.id.as_str()) {
            // With no id to go by, a name after a finished call begins the next one.
            ("", _) | (_, "") => {
                !(names_a_tool
                    && call.is_complete()
                    && delta.get("function").get("arguments").is_filled())
            }
            (id, known) => id == known,
        };
        let is_full = self.calls.len() > MAX_CALLS;
        let known = self.calls.iter().rposition(|call| {
            at_index(call) && (id.is_empty() || call.id.is_empty() || call.id == id)
        });
        match known.map(|at| &mut self.calls[at]).filter(|call| continues(call)) {
            Some(call) if call.sent => call.send_late(delta, out),
            Some(call) => call.take(delta),
            None if is_full => {}
            None => {
                let used =
                    self.calls.iter().filter(|call| call.choice == choice).map(|call| call.index);
                let free = used.max().map_or(0, |last| last.saturating_add(1));
                let mut call = HeldCall::new(chunk, choice, given, given.unwrap_or(0).max(free));
                call.take(delta);
                self.calls.push(call);
            }
        }
    }

    /// Sends the calls of one choice, or of all, in order: the complete ones, or all once it is `finished`.
    fn send(&mut self, choice: Option<u64>, finished: bool, cutter: &mut Cutter, out: &mut String) {
        for call in
            self.calls.iter_mut().filter(|call| choice.is_none_or(|choice| call.choice == choice))
        {
            match call.sent {
                true if finished => call.send_trailing(out),
                true => {}
                false if finished || call.is_complete() => call.send(cutter, out),
                false => break,
            }
        }
    }
}

/// Whether a chunk holds anything besides its calls.
fn says_more(chunk: Json<'_>) -> bool {
    let others = |object: Json<'_>, known: &[&str]| {
        object
            .children()
            .any(|member| member.is_filled() && !known.iter().any(|key| member.has_key(key)))
    };
    let in_choice = |choice: Json<'_>| {
        others(choice, &["index", "delta"]) || others(choice.get("delta"), &["tool_calls"])
    };
    chunk.get("usage").is_set()
        || chunk.get("error").is_set()
        || chunk.get("choices").items().any(in_choice)
}
