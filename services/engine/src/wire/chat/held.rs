//! One call of a Chat stream, gathered from its deltas.

use crate::wire::answer::Cutter;
use crate::wire::fragments::Fragments;
use crate::wire::json::{Json, escape, quote, unescape};
use crate::wire::request::ToolName;
use crate::wire::{mentions_an_argument, sse};

#[derive(Debug, Default)]
pub(super) struct HeldCall {
    pub(super) choice: u64,
    /// The index that the server used, which may be missing or shared with another call.
    pub(super) given_index: Option<u64>,
    pub(super) index: u64,
    pub(super) id: String,
    pub(super) sent: bool,
    pub(super) arguments: Fragments,
    name: String,
    /// The members of the chunk that began the call, each followed by a comma.
    envelope: String,
    /// Members that Proxium does not know, of the call and of its `function`, each after a comma.
    extras: String,
    function_extras: String,
}

impl HeldCall {
    pub(super) fn new(chunk: Json<'_>, choice: u64, given_index: Option<u64>, index: u64) -> Self {
        Self { choice, given_index, index, envelope: envelope(chunk), ..Self::default() }
    }

    pub(super) fn take(&mut self, delta: Json<'_>) {
        let function = delta.get("function");
        if self.id.is_empty() {
            self.id = delta.get("id").escaped().to_owned();
        }
        // A name can come in pieces, or whole in every delta.
        let name = function.get("name").escaped();
        if name != self.name {
            self.name.push_str(name);
        }
        match function.get("arguments") {
            piece if piece.is_string() => self.arguments.push(piece.escaped()),
            object if object.is_set() => self.arguments.push(&escape(object.raw())),
            _ => {}
        }
        self.extras += &unknown_members(delta, &["index", "id", "type", "function"]);
        self.function_extras += &unknown_members(function, &["name", "arguments"]);
    }

    pub(super) fn bytes(&self) -> usize {
        self.arguments.len()
            + self.id.len()
            + self.name.len()
            + self.extras.len()
            + self.function_extras.len()
    }

    /// Chat has no event for the end of a call: it is complete when its JSON closes.
    pub(super) fn is_complete(&self) -> bool {
        self.sent || (self.arguments.is_closed() && !self.name.is_empty())
    }

    pub(super) fn send(&mut self, cutter: &mut Cutter, out: &mut String) {
        let tool = ToolName { namespace: String::new(), name: unescape(&self.name).into_owned() };
        let arguments = std::mem::take(&mut self.arguments);
        let text = arguments.text();
        let cut = cutter.cut(&tool, &text);
        let id = if self.id.is_empty() { String::new() } else { format!(r#","id":"{}""#, self.id) };
        let function = format!(r#""name":"{}","arguments":{}"#, self.name, arguments.quoted(&cut));
        self.write(&format!(r#"{id},"type":"function""#), &function, out);
        self.sent = true;
        match self.choice {
            0 => cutter.record(&self.id, tool, cut),
            _ => cutter.charge(&cut),
        }
    }

    /// Sends what arrived after the call went out, such as Gemini's `extra_content`.
    pub(super) fn send_late(&mut self, delta: Json<'_>, out: &mut String) {
        let had_id = !self.id.is_empty();
        self.take(delta);
        let id = if had_id || self.id.is_empty() {
            String::new()
        } else {
            format!(r#","id":"{}""#, self.id)
        };
        if !(id.is_empty() && self.extras.is_empty() && self.function_extras.is_empty()) {
            self.write(&id, r#""arguments":"""#, out);
        }
    }

    /// Sends any text that followed the closing brace, unless it repeats the plan.
    pub(super) fn send_trailing(&mut self, out: &mut String) {
        let trailing = std::mem::take(&mut self.arguments);
        let text = trailing.text();
        if !text.trim().is_empty() && !mentions_an_argument(&text) {
            self.write("", &format!(r#""arguments":{}"#, quote(&text)), out);
        }
    }

    fn write(&mut self, head: &str, function: &str, out: &mut String) {
        let extras = std::mem::take(&mut self.extras);
        let function_extras = std::mem::take(&mut self.function_extras);
        let call = format!(
            r#"{{"index":{}{head},"function":{{{function}{function_extras}}}{extras}}}"#,
            self.index
        );
        out.push_str(&chunk(&self.envelope, self.choice, &format!(r#""tool_calls":[{call}]"#)));
    }
}

/// The members that every chunk repeats, each followed by a comma. Only short ones count.
pub(super) fn envelope(chunk: Json<'_>) -> String {
    let shared = chunk
        .children()
        .take(32)
        .filter(|member| !member.has_key("choices") && !member.has_key("usage"));
    shared
        .filter(|member| member.member_span().len() <= 256)
        .take(16)
        .flat_map(|member| [member.raw_member(), ","])
        .collect()
}

/// An event whose delta has these members.
pub(super) fn chunk(envelope: &str, choice: u64, delta: &str) -> String {
    let data = format!(
        r#"{{{envelope}"choices":[{{"index":{choice},"delta":{{{delta}}},"finish_reason":null}}]}}"#
    );
    // A line break in JSON is only white space, but it would end the event's data.
    sse::unnamed(data.replace('\n', " "))
}

fn unknown_members(object: Json<'_>, known: &[&str]) -> String {
    let unknown = |member: &Json<'_>| {
        object.is_object() && member.is_set() && !known.iter().any(|key| member.has_key(key))
    };
    object.children().filter(unknown).flat_map(|member| [",", member.raw_member()]).collect()
}
