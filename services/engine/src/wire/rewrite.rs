//! The edits that turn the agent's view of a request into the provider's.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::history::{Thinking, ToolResult, Turn};
use super::json::{Json, escape, quote};
use super::request::{Request, Tool};
use super::script::{PLAN_COMMENT, SCRIPT_TOOL};
use super::splice::Splice;
use super::{Format, MARK_ARGUMENT, PLAN_ARGUMENT, chat, messages, responses};

// Signed thinking covers these texts, so they can never change.
const ARRAY_SCHEMA: &str =
    r#"{"type":"array","items":{"type":"object"},"description":"Next calls, see instructions"}"#;
const STRING_SCHEMA: &str =
    r#"{"type":"string","description":"Next calls as JSON, see instructions"}"#;
const STRICT_SCHEMA: &str = r#"{"type":["string","null"],"description":"Next calls as JSON"}"#;
pub(crate) const PLAN_PROPERTY_CHARS: usize = PLAN_ARGUMENT.len() + ARRAY_SCHEMA.len() + 4;
const MARK_SCHEMA: &str =
    r#"{"type":"string","description":"PRUNE or KEEP lines, once outputs have ids"}"#;
/// No more plans are put back past this. One entry can stand for any number of turns that repeat its id.
const MAX_ADDED_CHARS: usize = 8 << 20;

/// A plan or marks that were cut from a call, to be put back where the provider must see them again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CutArgument {
    /// The call's place in the answer.
    pub(crate) call: usize,
    /// Its JSON.
    pub(crate) value: String,
    /// Otherwise it is a plan.
    pub(crate) is_marks: bool,
    /// Signed thinking covers it, so it goes back whether or not plans are kept.
    pub(crate) signed: bool,
}

pub struct Rewrite<'r, 'a> {
    pub(super) request: &'r Request<'a>,
    pub(super) splice: Splice,
    /// Where the history's items that are left out start.
    removed: HashSet<usize>,
    /// Characters of tools, instruction and plans that the agent did not send.
    pub(crate) added_chars: usize,
    /// All that is added to the system prompt.
    pub(crate) instruction: String,
    /// The provider holds a history that has it already.
    is_instruction_held: bool,
}

impl<'r, 'a> Rewrite<'r, 'a> {
    pub(crate) fn new(request: &'r Request<'a>) -> Self {
        Self {
            request,
            splice: Splice::default(),
            removed: HashSet::new(),
            added_chars: 0,
            instruction: String::new(),
            is_instruction_held: false,
        }
    }

    pub(crate) fn set_model(&mut self, model: &str) {
        if model != self.request.model {
            self.splice.set(self.request.root, "model", &quote(model));
        }
    }

    /// At the top of a Messages request, it marks whichever block ends up last.
    pub(crate) fn add_cache_mark(&mut self, is_for_an_hour: bool) {
        let mark = if is_for_an_hour {
            r#"{"type":"ephemeral","ttl":"1h"}"#
        } else {
            r#"{"type":"ephemeral"}"#
        };
        self.splice.set(self.request.root, "cache_control", mark);
    }

    /// Returns whether the stream will have a usage chunk that the agent did not ask for.
    pub(crate) fn ask_for_usage(&mut self) -> bool {
        self.request.format == Format::Chat && chat::ask_for_usage(self.request, &mut self.splice)
    }

    /// `plain_string` is for servers that take neither a free-form object nor a list of types.
    /// `in_history` is kept from one request to the next: whether the instruction is in a message.
    pub(crate) fn inject(&mut self, instruction: &str, plain_string: bool, in_history: &mut bool) {
        for tool in self.request.tools.iter().filter(|tool| tool.can_carry_plan()) {
            self.add_plan_argument(tool, plain_string);
        }
        self.added_chars += instruction.len();
        self.instruct(instruction, in_history);
    }

    /// Adds to what [`Self::write_instruction`] will write.
    pub(crate) fn instruct(&mut self, text: &str, in_history: &mut bool) {
        self.instruction.extend([if self.instruction.is_empty() { "" } else { "\n" }, text]);
        if self.request.format == Format::Responses {
            self.is_instruction_held |= *in_history && self.request.provider_holds_state;
            *in_history =
                responses::instruction_is_in_history(self.request.root, self.is_instruction_held);
        }
    }

    pub(crate) fn write_instruction(&mut self) {
        let (root, text) = (self.request.root, &self.instruction);
        match self.request.format {
            _ if text.is_empty() => {}
            Format::Messages => messages::instruct(root, text, &mut self.splice),
            Format::Chat => chat::instruct(root, text, &mut self.splice),
            Format::Responses => {
                responses::instruct(root, text, self.is_instruction_held, &mut self.splice)
            }
        }
    }

    fn add_plan_argument(&mut self, tool: &Tool<'_>, plain_string: bool) {
        let strict = tool.strict && !plain_string;
        let shape = match (plain_string, strict) {
            (true, _) => STRING_SCHEMA,
            (_, true) => STRICT_SCHEMA,
            _ => ARRAY_SCHEMA,
        };
        let name = quote(PLAN_ARGUMENT);
        let property = format!("{name}:{shape}");
        self.added_chars += property.len() + if strict { name.len() + 2 } else { 1 };
        if !tool.schema.is_object() {
            let closed = if strict {
                format!(r#","required":[{name}],"additionalProperties":false"#)
            } else {
                String::new()
            };
            let schema = format!(r#"{{"type":"object","properties":{{{property}}}{closed}}}"#);
            return self.splice.set(tool.definition, "parameters", &schema);
        }
        match tool.schema.get("properties") {
            properties if properties.is_object() => self.splice.push(properties, &property),
            _ => self.splice.set(tool.schema, "properties", &format!("{{{property}}}")),
        }
        match tool.schema.get("required") {
            _ if !strict => {}
            required if required.is_array() => self.splice.push(required, &name),
            _ => self.splice.set(tool.schema, "required", &format!("[{name}]")),
        }
    }

    /// Returns the characters that it adds. Call it before [`Self::inject`], whose argument must be last.
    pub(crate) fn add_mark_argument(&mut self) -> usize {
        let property = format!("\"{MARK_ARGUMENT}\":{MARK_SCHEMA}");
        let open = self.request.tools.iter().filter(|tool| tool.can_carry_plan());
        let lists = open
            .map(|tool| tool.schema.get("properties"))
            .filter(|properties| properties.is_object());
        lists.map(|properties| self.splice.push(properties, &property)).count()
            * (property.len() + 1)
    }

    /// Puts a plan or marks back into the call that they were cut from.
    pub(crate) fn restore(&mut self, turn: &Turn<'_>, cut: &CutArgument) {
        let name = if cut.is_marks { MARK_ARGUMENT } else { PLAN_ARGUMENT };
        let Some(call) = turn.calls.get(cut.call).filter(|_| self.added_chars < MAX_ADDED_CHARS)
        else {
            return;
        };
        let arguments = call.arguments;
        let written = call.arguments.escaped().trim_end();
        match written.strip_suffix('}').filter(|_| written.starts_with('{')) {
            _ if arguments.get(name).exists() => return,
            _ if !arguments.is_string() => self.splice.set(arguments, name, &cut.value),
            Some(open) => {
                let comma = if open[1..].trim().is_empty() { "" } else { "," };
                self.splice.insert(
                    arguments.span().start + 1 + open.len(),
                    escape(&format!("{comma}\"{name}\":{}", cut.value)),
                );
            }
            None if call.name.is(SCRIPT_TOOL) => self
                .splice
                .extend_string(arguments, escape(&format!("\n{PLAN_COMMENT} {}", cut.value))),
            None => return,
        }
        self.added_chars += name.len() + cut.value.len() + 4;
    }

    /// With `blanks`, also the text blocks that stripping marks may have left empty.
    pub(crate) fn drop_blocks(
        &mut self,
        thinking: impl Iterator<Item = Thinking<'a>>,
        blanks: bool,
    ) {
        let blanks =
            self.request.history.turns.iter().filter(|_| blanks).flat_map(|turn| &turn.blanks);
        let blanks = blanks.map(|(message, block)| (*message, message.get("content"), *block));
        let thinking = thinking.map(|thinking| (thinking.message, thinking.list, thinking.block));
        let mut blocks: Vec<_> = thinking.chain(blanks).collect();
        blocks.sort_by_key(|(.., block)| block.span().start);
        for of_list in blocks.chunk_by(|a, b| a.0.span() == b.0.span() && a.1.span() == b.1.span())
        {
            let (message, list, _) = of_list[0];
            let starts: HashSet<usize> =
                of_list.iter().map(|(.., block)| block.span().start).collect();
            let empties_the_message = match self.request.format {
                Format::Messages => list.items().count() == starts.len(),
                Format::Chat => false,
                Format::Responses => true,
            };
            if empties_the_message {
                self.removed.insert(message.span().start);
            } else {
                self.splice.remove_where(list, |block| starts.contains(&block.span().start));
            }
        }
    }

    /// Hides the ids of Proxium's own replies, which the provider would look up and not find.
    pub(crate) fn hide_synthetic_ids(&mut self, last_real_id: Option<&str>) {
        match self.request.format {
            Format::Messages => {
                messages::hide_synthetic_id(self.request.root, last_real_id, &mut self.splice)
            }
            Format::Responses => responses::hide_synthetic_ids(self.request, &mut self.splice),
            Format::Chat => {}
        }
    }

    /// Leaves out each skipped turn that `wanted` accepts by call id, and appends its call and
    /// result to the result before it.
    pub(crate) fn fold(&mut self, wanted: impl Fn(&str) -> bool) {
        let mut folds: BTreeMap<usize, (ToolResult<'a>, Vec<&Turn<'a>>)> = BTreeMap::new();
        let mut host: Option<ToolResult<'a>> = None;
        for turn in &self.request.history.turns {
            let foldable =
                turn.skipped_call().is_some_and(&wanted) && turn.results.len() == turn.calls.len();
            match host {
                Some(host) if foldable => {
                    folds.entry(host.holder.span().start).or_insert((host, Vec::new())).1.push(turn)
                }
                _ => host = turn.results.last().copied(),
            }
        }
        for (host, turns) in folds.values() {
            self.fold_into(host, turns);
        }
    }

    fn fold_into(&mut self, host: &ToolResult<'a>, turns: &[&Turn<'a>]) {
        let mut contents: Vec<(String, Json<'a>)> = Vec::new();
        for turn in turns {
            for result in &turn.results {
                let call =
                    turn.calls.iter().find(|call| call.id.escaped() == result.call_id.escaped());
                let Some(call) = call.or(turn.calls.first()) else { continue };
                let arguments = call.arguments_text();
                let outcome =
                    if result.is_error == Some(true) { "It failed" } else { "Its result" };
                let label = format!(
                    "\n\n[Your planned call {} {arguments} ran next. {outcome}:]\n",
                    call.name.text()
                );
                contents.push((escape(&label), result.content));
            }
            let items = turn.items.iter().chain(turn.results.iter().map(|result| &result.item));
            self.removed.extend(items.map(|item| item.span().start));
        }
        self.append_to_result(host, &contents);
        if self.request.format == Format::Messages {
            messages::keep_what_folding_would_lose(host, turns, &mut self.splice);
        }
    }

    fn append_to_result(&mut self, host: &ToolResult<'_>, contents: &[(String, Json<'_>)]) {
        let all_text = |content: Json<'_>| content.items().all(|part| part.get("text").is_string());
        if host.content.is_string() && contents.iter().all(|(_, content)| all_text(*content)) {
            for (label, content) in contents {
                let texts: Vec<&str> = content.text_parts().map(Json::escaped).collect();
                self.splice.extend_string(host.content, format!("{label}{}", texts.join("\\n")));
            }
            return;
        }
        let (key, kind) = match self.request.format {
            Format::Responses => ("output", "input_text"),
            Format::Messages | Format::Chat => ("content", "text"),
        };
        let text_part = |escaped: &str| format!(r#"{{"type":"{kind}","text":"{escaped}"}}"#);
        let parts_of = |content: Json<'_>| -> Vec<String> {
            let own = Some(content.escaped()).filter(|text| !text.is_empty()).map(text_part);
            own.into_iter().chain(content.items().map(|part| part.raw().to_owned())).collect()
        };
        let mut parts = parts_of(host.content);
        for (label, content) in contents {
            parts.push(text_part(label));
            parts.extend(parts_of(*content));
        }
        self.splice.set(host.holder, key, &format!("[{}]", parts.join(",")));
    }

    /// The body for the provider. `body` is the text that the request was read from.
    pub(crate) fn finish(mut self, body: &Bytes) -> Vec<Bytes> {
        if !self.removed.is_empty() {
            let history = self.request.history_list();
            self.splice.remove_where(history, |item| self.removed.contains(&item.span().start));
        }
        self.splice.apply_shared(body)
    }
}

/// Ends a message's `content` with a paragraph, whether it is a string or a list of parts.
pub(super) fn append_paragraph(
    message: Json<'_>,
    part_type: &str,
    text: &str,
    splice: &mut Splice,
) {
    match message.get("content") {
        content if content.is_string() => {
            splice.extend_string(content, escape(&format!("\n\n{text}")))
        }
        content if content.is_array() => {
            splice.push(content, &format!(r#"{{"type":"{part_type}","text":{}}}"#, quote(text)))
        }
        _ => splice.set(message, "content", &quote(text)),
    }
}

/// The system or developer message that opens a history. A later one is a reminder.
pub(super) fn first_system_message(history: Json<'_>) -> Option<Json<'_>> {
    let answered =
        |item: &Json<'_>| item.get("role").is("assistant") || item.get("call_id").exists();
    let is_system =
        |item: &Json<'_>| item.get("role").is("system") || item.get("role").is("developer");
    history
        .items()
        .take_while(|item| !answered(item))
        .find(|item| is_system(item) && item.get("content").exists())
}
