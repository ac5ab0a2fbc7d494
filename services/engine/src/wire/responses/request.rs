//! Reads and edits a Responses request.

use crate::wire::history::{Call, Role, Thinking, ToolResult};
use crate::wire::json::{Json, escape, quote};
use crate::wire::request::{Request, Tool, ToolName};
use crate::wire::rewrite::{append_paragraph, first_system_message};
use crate::wire::splice::Splice;
use crate::wire::synthetic::is_synthetic;
use crate::wire::{SCRIPT_TOOL, openai};

/// OpenAI answers 400 to any change of a function in these.
const RESERVED_NAMESPACES: [&str; 3] = ["collaboration", "web", "image_gen"];

pub(in crate::wire) fn read(request: &mut Request<'_>) {
    let root = request.root;
    request.add_tools(functions(root.get("tools")));
    request.takes_scripts = has_script_tool(root.get("tools"));
    request.provider_holds_state = root.get("background").is_true()
        || ["previous_response_id", "conversation"].iter().any(|key| root.get(key).is_filled());
    request.tool_choice = openai::tool_choice(root.get("tool_choice"));

    let input = root.get("input");
    if input.is_string() {
        request.history.note(Role::User, input);
    }
    for item in request.history_items() {
        // Tools that arrive as an item are loaded, even if they still say `defer_loading`.
        request.add_tools(functions(item.get("tools")).map(|tool| Tool { loaded: true, ..tool }));
        read_item(request, item);
    }
}

fn read_item<'a>(request: &mut Request<'a>, item: Json<'a>) {
    let history = &mut request.history;
    let content = item.get("content");
    let call_id = item.get("call_id");
    match (item.get("type").escaped(), item.get("role").escaped()) {
        ("additional_tools", _) => request.takes_scripts |= has_script_tool(item.get("tools")),
        ("item_reference", _) | ("", "") => request.provider_holds_state = true,
        (_, "assistant") => history.answer(item).texts.extend(content.text_parts()),
        (_, "system" | "developer") => history.note_content(Role::Developer, content),
        (kind, _) if kind.ends_with("_output") && call_id.is_string() => {
            history.result(ToolResult {
                call_id,
                item,
                holder: item,
                content: item.get("output"),
                is_error: None,
            });
        }
        (kind, _)
            if kind == "reasoning" || kind.ends_with("_call") || kind.ends_with("_output") =>
        {
            let turn = history.answer(item);
            if kind == "reasoning" {
                turn.thinking.extend(Thinking::relayed(
                    item,
                    Json::default(),
                    item,
                    &request.model,
                ));
            } else if call_id.is_string() {
                turn.calls.push(Call {
                    id: call_id,
                    name: item.get("name"),
                    arguments: item.get("arguments").or(item.get("input")),
                });
            }
        }
        _ => history.note_content(Role::User, content),
    }
}

fn has_script_tool(list: Json<'_>) -> bool {
    let own = list
        .items()
        .filter(|entry| entry.get("name").is("functions"))
        .flat_map(|entry| entry.get("tools").items());
    own.chain(list.items())
        .any(|tool| tool.get("type").is("custom") && tool.get("name").is(SCRIPT_TOOL))
}

/// The function tools of a list, those inside namespaces too.
pub(super) fn functions(list: Json<'_>) -> impl Iterator<Item = Tool<'_>> {
    let entries = list.items().flat_map(|entry| {
        // Each of its tools gets a copy of a namespace's name. OpenAI allows 64 characters.
        let namespace = entry.get("name");
        let inner = entry.get("tools").items().filter(move |_| namespace.escaped().len() <= 256);
        inner.map(move |tool| (namespace, tool)).chain([(Json::default(), entry)])
    });
    entries.filter(|(_, definition)| definition.get("type").is("function")).map(
        |(namespace, definition)| {
            Tool {
                name: ToolName::new(namespace, definition.get("name")),
                definition,
                schema: definition.get("parameters"),
                // With `strict` left out, the server makes the schema strict if it can.
                strict: definition.get("strict").raw() != "false",
                reserved: RESERVED_NAMESPACES.contains(&namespace.escaped()),
                loaded: !definition.get("defer_loading").is_true(),
            }
        },
    )
}

fn has_instructions(root: Json<'_>) -> bool {
    root.get("instructions").is_string() && root.get("instructions").is_filled()
}

/// `is_held` says that the provider holds a history that has the instruction.
pub(in crate::wire) fn instruction_is_in_history(root: Json<'_>, is_held: bool) -> bool {
    !has_instructions(root) && (is_held || first_system_message(root.get("input")).is_some())
}

pub(in crate::wire) fn instruct(
    root: Json<'_>,
    instruction: &str,
    is_held: bool,
    splice: &mut Splice,
) {
    if has_instructions(root) {
        splice.extend_string(root.get("instructions"), escape(&format!("\n\n{instruction}")));
    } else if let Some(developer) = first_system_message(root.get("input")) {
        append_paragraph(developer, "input_text", instruction, splice);
    } else if !is_held {
        splice.set(root, "instructions", &quote(instruction));
    }
}

pub(in crate::wire) fn hide_synthetic_ids(request: &Request<'_>, splice: &mut Splice) {
    for item in request
        .history
        .turns
        .iter()
        .filter(|turn| turn.skipped_call().is_some())
        .flat_map(|turn| &turn.items)
    {
        if is_synthetic(item.get("call_id").escaped()) {
            splice.remove_key(*item, "id");
        }
    }
}
