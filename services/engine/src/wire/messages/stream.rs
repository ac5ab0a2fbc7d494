//! Filters a Messages stream.

use std::collections::VecDeque;

use super::answer::{fail, read_answer, read_block, read_progress, tool_of};
use crate::wire::answer::{Cutter, Ending, MAX_CALL_BYTES};
use crate::wire::fragments::Fragments;
use crate::wire::json::{Doc, Json};
use crate::wire::relay::{Filter, Flow};
use crate::wire::splice::Splice;
use crate::wire::sse::{self, Event};

#[derive(Debug, Default)]
pub(in crate::wire) struct Stream {
    held: VecDeque<HeldCall>,
    /// The block whose text is being streamed.
    text_index: u64,
}

#[derive(Debug)]
struct HeldCall {
    index: Option<u64>,
    start: String,
    /// The first delta, which will carry all of the arguments.
    delta: Option<String>,
    arguments: Fragments,
    /// The block's other events, its stop among them.
    rest: String,
    stopped: bool,
}

impl Filter for Stream {
    fn event(
        &mut self,
        event: Event<'_>,
        data: Json<'_>,
        cutter: &mut Cutter,
        out: &mut String,
    ) -> Flow {
        let kind = data.get("type").escaped();
        let index = data.get("index").count();
        let mut flow = Flow::More;
        match kind {
            _ if event.0.len() > MAX_CALL_BYTES
                && (self.is_holding() || data.get("content_block").get("type").is("tool_use")) =>
            {
                cutter.has_oversized_call = true;
                return flow;
            }
            "content_block_delta" | "content_block_stop" => {
                if let Some(call) = self.held.iter_mut().rfind(|call| call.index == index) {
                    call.take(event, data, kind == "content_block_stop");
                    self.release_while(|call| call.stopped, cutter, out);
                    return flow;
                }
                if kind == "content_block_delta" {
                    return self.pass(event, (index, data.get("delta")), cutter, out);
                }
                self.end_text(cutter, out);
            }
            "content_block_start" => {
                self.end_text(cutter, out);
                self.release_while(|call| call.stopped || call.arguments.is_closed(), cutter, out);
                if data.get("content_block").get("type").is("tool_use") {
                    let start = event.0.to_owned();
                    let arguments = Fragments::default();
                    let rest = String::new();
                    self.held.push_back(HeldCall {
                        index,
                        start,
                        delta: None,
                        arguments,
                        rest,
                        stopped: false,
                    });
                    return flow;
                }
                return self.pass(event, (index, data.get("content_block")), cutter, out);
            }
            "message_start" => {
                let mut splice = Splice::default();
                read_answer(data.get("message"), cutter, &mut splice);
                out.push_str(&event.spliced(splice));
                return flow;
            }
            "message_delta" => {
                self.end_text(cutter, out);
                self.release_while(|_| true, cutter, out);
                read_progress(data.get("delta"), data.get("usage"), &mut cutter.answer);
            }
            "message_stop" => {
                self.end_text(cutter, out);
                self.release_while(|_| true, cutter, out);
                if cutter.answer.ending == Ending::Broken {
                    cutter.answer.ending = Ending::Complete;
                }
                flow = Flow::Last;
            }
            "error" => {
                self.abandon(cutter, out);
                fail(&mut cutter.answer, data.get("error"));
                flow = Flow::Last;
            }
            _ => {}
        }
        out.push_str(event.0);
        flow
    }

    fn abandon(&mut self, cutter: &mut Cutter, out: &mut String) {
        self.end_text(cutter, out);
        self.held.retain(|call| call.stopped || !cutter.cuts_whole(&call.arguments));
        self.release_while(|_| true, cutter, out);
    }

    fn calls_kept(&self) -> usize {
        self.held.len()
    }

    fn call_bytes(&self) -> usize {
        let of_call = |call: &HeldCall| {
            call.start.len()
                + call.arguments.len()
                + call.rest.len()
                + call.delta.as_ref().map_or(0, String::len)
        };
        self.held.iter().map(of_call).sum()
    }

    fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Stream {
    /// Sends on the start or a delta of a block that is no call.
    fn pass(
        &mut self,
        event: Event<'_>,
        (index, block): (Option<u64>, Json<'_>),
        cutter: &mut Cutter,
        out: &mut String,
    ) -> Flow {
        let mut splice = Splice::default();
        read_block(block, &mut cutter.answer);
        if cutter.strip_piece(block.get("text"), &mut splice) {
            self.text_index = index.unwrap_or(0);
        }
        out.push_str(&event.spliced(splice));
        Flow::More
    }

    fn end_text(&self, cutter: &mut Cutter, out: &mut String) {
        if let Some(rest) = cutter.end_text() {
            let (index, delta) =
                (self.text_index, format!(r#"{{"type":"text_delta","text":"{rest}"}}"#));
            let data =
                format!(r#"{{"type":"content_block_delta","index":{index},"delta":{delta}}}"#);
            out.push_str(&sse::named("content_block_delta", data));
        }
    }

    fn release_while(
        &mut self,
        ready: impl Fn(&HeldCall) -> bool,
        cutter: &mut Cutter,
        out: &mut String,
    ) {
        while let Some(call) = self.held.pop_front_if(|call| ready(call)) {
            call.release(cutter, out);
        }
    }
}

impl HeldCall {
    fn take(&mut self, event: Event<'_>, data: Json<'_>, stop: bool) {
        let piece = data.get("delta").get("partial_json");
        if piece.is_string() {
            self.arguments.push(piece.escaped());
            self.delta.get_or_insert_with(|| event.0.to_owned());
        } else {
            self.rest.push_str(event.0);
            self.stopped |= stop;
        }
    }

    fn release(self, cutter: &mut Cutter, out: &mut String) {
        let start = Event(&self.start);
        let mut splice = Splice::default();
        let data = start.data();
        let Ok(doc) = Doc::parse(&data) else { return };
        let block = doc.root().get("content_block");
        let tool = tool_of(block);
        // Some servers put the whole input in the start event.
        let mut cut = cutter.cut_value(&tool, block.get("input"), &mut splice);
        out.push_str(&start.spliced(splice));

        let text = self.arguments.text();
        if !self.arguments.is_empty() {
            cut = cutter.cut(&tool, &text);
        }
        if let Some(delta) = &self.delta {
            let whole = if self.arguments.is_empty() {
                "\"\"".to_owned()
            } else {
                self.arguments.quoted(&cut)
            };
            out.push_str(&Event(delta).edited(|data, splice| {
                splice.replace(data.get("delta").get("partial_json"), whole)
            }));
        }
        out.push_str(&self.rest);
        cutter.record(block.get("id").escaped(), tool, cut);
    }
}
