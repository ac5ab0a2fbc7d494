//! Filters a Responses stream.

use std::collections::VecDeque;

use super::answer::{arguments_of, count_server_tool, read_answer, read_item, read_text, tool_of};
use crate::wire::answer::{Cutter, Ending, MAX_CALL_BYTES};
use crate::wire::fragments::Fragments;
use crate::wire::json::Json;
use crate::wire::openai;
use crate::wire::relay::{Filter, Flow};
use crate::wire::request::ToolName;
use crate::wire::splice::Splice;
use crate::wire::sse::Event;

#[derive(Debug, Default)]
pub(in crate::wire) struct Stream {
    held: VecDeque<HeldCall>,
    /// Merging deltas leaves gaps in `sequence_number`, so events are numbered again.
    next_number: Option<u64>,
    /// A delta that text was held back from, to carry that text if it is no mark.
    text_delta: String,
}

#[derive(Debug, Default)]
struct HeldCall {
    item_id: String,
    output_index: Option<u64>,
    tool: ToolName,
    /// The call's events. Of its deltas only the first is here, and will carry all of the arguments.
    events: Vec<String>,
    event_bytes: usize,
    has_delta: bool,
    arguments: Fragments,
    done: bool,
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
        let item = data.get("item");
        let of_item = kind.starts_with("response.output_item.");
        let is_script =
            of_item && item.get("type").is("custom_tool_call") && tool_of(item).takes_a_script();
        let of_script = kind.starts_with("response.custom_tool_call_input.")
            && self.held.iter().any(|call| {
                call.tool.takes_a_script()
                    && !call.done
                    && call.output_index == data.get("output_index").count()
            });
        if is_script
            || of_script
            || kind.starts_with("response.function_call_arguments.")
            || (of_item && item.get("type").is("function_call"))
        {
            if event.0.len() > MAX_CALL_BYTES {
                cutter.has_oversized_call = true;
                return Flow::More;
            }
            self.hold(event, data, kind);
            self.release_while(|call| call.done, cutter, out);
            return Flow::More;
        }

        let mut splice = Splice::default();
        let last = matches!(
            kind,
            "response.completed" | "response.incomplete" | "response.failed" | "error"
        );
        if kind == "response.output_text.delta" {
            if cutter.strip_piece(data.get("delta"), &mut splice) {
                event.0.clone_into(&mut self.text_delta);
            }
        } else if last || kind.ends_with(".done") {
            self.end_text(cutter, out);
        }
        match kind {
            "response.output_text.delta" => {
                cutter.answer.unfinished_text_bytes += data.get("delta").escaped().len()
            }
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                cutter.answer.thinking_bytes += data.get("delta").escaped().len();
            }
            "response.output_text.done" => cutter.strip(data.get("text"), &mut splice),
            "response.content_part.done" if data.get("part").get("type").is("output_text") => {
                cutter.strip(data.get("part").get("text"), &mut splice);
            }
            "response.completed" | "response.incomplete" => {
                self.release_while(|_| true, cutter, out)
            }
            _ if last => self.abandon(cutter, out),
            _ => {}
        }
        if of_item {
            let done = kind == "response.output_item.done";
            read_item(item, done, cutter, &mut splice);
            if done {
                read_text(item, cutter);
                count_server_tool(item, &mut cutter.answer.metered);
            }
        } else if data.get("response").is_object() {
            read_answer(data.get("response"), cutter, &mut splice);
        }
        match kind {
            "error" => openai::fail(&mut cutter.answer, data.get("error").or(data)),
            "response.completed" if cutter.answer.ending == Ending::Broken => {
                cutter.answer.ending = Ending::Complete
            }
            _ => {}
        }
        self.renumber(data, &mut splice);
        out.push_str(&event.spliced(splice));
        if last { Flow::Last } else { Flow::More }
    }

    fn abandon(&mut self, cutter: &mut Cutter, out: &mut String) {
        self.end_text(cutter, out);
        self.held.retain(|call| call.done || !cutter.cuts_whole(&call.arguments));
        self.release_while(|_| true, cutter, out);
    }

    fn calls_kept(&self) -> usize {
        self.held.len()
    }

    fn call_bytes(&self) -> usize {
        self.held.iter().map(|call| call.arguments.len() + call.event_bytes).sum()
    }

    fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }
}

impl Stream {
    fn end_text(&mut self, cutter: &mut Cutter, out: &mut String) {
        let Some(rest) = cutter.end_text() else { return };
        out.push_str(&Event(&std::mem::take(&mut self.text_delta)).edited(|data, splice| {
            splice.replace_content(data.get("delta"), rest);
            self.renumber(data, splice);
        }));
    }

    fn hold(&mut self, event: Event<'_>, data: Json<'_>, kind: &str) {
        let item = data.get("item");
        let item_id = data.get("item_id").or(item.get("id")).escaped();
        let output_index = data.get("output_index").count();
        // Servers leave out the item's id, its index or both, and some change the id in every event.
        let open = || self.held.iter().enumerate().rev().filter(|(_, call)| !call.done);
        let known = (open().find(|(_, call)| !item_id.is_empty() && call.item_id == item_id))
            .or_else(|| {
                open().find(|(_, call)| output_index.is_none() || call.output_index == output_index)
            })
            .filter(|_| kind != "response.output_item.added");
        let at = known.map_or(self.held.len(), |(at, _)| at);
        if at == self.held.len() {
            self.held.push_back(HeldCall {
                item_id: item_id.to_owned(),
                output_index,
                ..HeldCall::default()
            });
        }
        let call = &mut self.held[at];
        if item.get("name").is_filled() {
            call.tool = tool_of(item);
        }
        call.done = kind == "response.output_item.done";
        let is_delta = kind.ends_with(".delta");
        // Some servers send all of the arguments with the item, and then again as deltas.
        if is_delta && !call.has_delta && call.arguments.is_closed() {
            call.arguments = Fragments::default();
        }
        if is_delta || kind == "response.output_item.added" {
            call.arguments.push(data.get("delta").or(arguments_of(item, &call.tool)).escaped());
        }
        if !is_delta || !std::mem::replace(&mut call.has_delta, true) {
            call.events.push(event.0.to_owned());
            call.event_bytes += event.0.len();
        }
    }

    fn release_while(
        &mut self,
        ready: impl Fn(&HeldCall) -> bool,
        cutter: &mut Cutter,
        out: &mut String,
    ) {
        while let Some(call) = self.held.pop_front_if(|call| ready(call)) {
            for event in &call.events {
                out.push_str(&Event(event).edited(|data, splice| {
                    call.cut(data, cutter, splice);
                    self.renumber(data, splice);
                }));
            }
        }
    }

    fn renumber(&mut self, data: Json<'_>, splice: &mut Splice) {
        let Some(given) = data.get("sequence_number").count() else { return };
        let number = self.next_number.unwrap_or(given);
        if number != given {
            splice.replace(data.get("sequence_number"), number.to_string());
        }
        self.next_number = Some(number.saturating_add(1));
    }
}

impl HeldCall {
    fn cut(&self, data: Json<'_>, cutter: &mut Cutter, splice: &mut Splice) {
        let item = data.get("item");
        match data.get("type").escaped() {
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta" => {
                let text = self.arguments.text();
                splice.replace(
                    data.get("delta"),
                    self.arguments.quoted(&cutter.cut(&self.tool, &text)),
                );
            }
            // Its arguments, if it had any, were the first piece of what the delta now carries.
            "response.output_item.added"
                if self.has_delta && arguments_of(item, &self.tool).is_filled() =>
            {
                splice.replace(arguments_of(item, &self.tool), "\"\"");
            }
            kind if item.exists() => {
                read_item(item, kind == "response.output_item.done", cutter, splice)
            }
            _ => drop(cutter.cut_value(&self.tool, arguments_of(data, &self.tool), splice)),
        }
    }
}
