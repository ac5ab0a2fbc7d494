//! Reads and edits a Chat request.

use crate::wire::history::{Call, Role, Thinking, ToolResult};
use crate::wire::json::{Json, quote};
use crate::wire::openai;
use crate::wire::request::{Request, Tool, ToolName};
use crate::wire::rewrite::{append_paragraph, first_system_message};
use crate::wire::splice::Splice;

pub(in crate::wire) fn read(request: &mut Request<'_>) {
    let root = request.root;
    let functions = root
        .get("tools")
        .items()
        .map(|tool| tool.get("function"))
        .filter(|function| function.is_object());
    request.add_tools(functions.map(|definition| Tool {
        name: ToolName::new(Json::default(), definition.get("name")),
        definition,
        schema: definition.get("parameters"),
        strict: definition.get("strict").is_true(),
        reserved: false,
        loaded: true,
    }));
    for message in request.history_items() {
        let content = message.get("content");
        match message.get("role").escaped() {
            "assistant" => {
                let turn = request.history.answer(message);
                turn.texts.extend(content.text_parts());
                for list in ["reasoning_details", "thinking_blocks"].map(|key| message.get(key)) {
                    let signed = |block| Thinking::relayed(message, list, block, &request.model);
                    turn.thinking.extend(list.items().filter_map(signed));
                }
                turn.calls.extend(message.get("tool_calls").items().map(|call| {
                    let function = call.get("function");
                    Call {
                        id: call.get("id"),
                        name: function.get("name"),
                        arguments: function.get("arguments"),
                    }
                }));
            }
            "tool" => {
                let call_id = message.get("tool_call_id");
                request.history.result(ToolResult {
                    call_id,
                    item: message,
                    holder: message,
                    content,
                    is_error: None,
                });
            }
            "system" | "developer" => request.history.note_content(Role::Developer, content),
            _ => request.history.note_content(Role::User, content),
        }
    }
    request.tool_choice = openai::tool_choice(root.get("tool_choice"));
    request.many_choices = root.get("n").count().is_some_and(|n| n > 1);
}

/// Extends the first system message: some chat templates reject a second one.
pub(in crate::wire) fn instruct(root: Json<'_>, instruction: &str, splice: &mut Splice) {
    let messages = root.get("messages");
    if let Some(system) = first_system_message(messages) {
        append_paragraph(system, "text", instruction, splice);
    } else if let Some(first) = messages.items().next() {
        splice.insert(
            first.span().start,
            format!(r#"{{"role":"system","content":{}}},"#, quote(instruction)),
        );
    }
}

pub(super) fn wants_usage(request: &Request<'_>) -> bool {
    request.root.get("stream_options").get("include_usage").is_true()
}

pub(in crate::wire) fn ask_for_usage(request: &Request<'_>, splice: &mut Splice) -> bool {
    if !request.stream || wants_usage(request) {
        return false;
    }
    match request.root.get("stream_options") {
        options if options.is_object() => splice.set(options, "include_usage", "true"),
        _ => splice.set(request.root, "stream_options", r#"{"include_usage":true}"#),
    }
    true
}
