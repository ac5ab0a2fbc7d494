//! Reads a Messages request.

use std::collections::HashMap;

use crate::wire::history::{Call, History, Role, Thinking, ToolResult};
use crate::wire::json::Json;
use crate::wire::request::{Request, Tool, ToolChoice, ToolName};

pub(in crate::wire) fn read(request: &mut Request<'_>) {
    let root = request.root;
    request.add_tools(root.get("tools").items().filter_map(tool));
    // Tools that the history loads or withdraws, by name.
    let mut loaded: HashMap<&str, bool> = HashMap::new();
    for message in request.history_items() {
        let role = message.get("role");
        let content = message.get("content");
        if role.is("assistant") {
            read_answer(&mut request.history, message, content);
            continue;
        }
        let role = if role.is("system") { Role::Agent } else { Role::User };
        if !content.is_array() {
            request.history.note(role, content);
        }
        for block in content.items() {
            match block.get("type").escaped() {
                "tool_result" => {
                    let content = block.get("content");
                    let references = content
                        .items()
                        .map(|part| part.get("tool_name"))
                        .filter(|name| name.exists());
                    loaded.extend(references.map(|name| (name.escaped(), true)));
                    let call_id = block.get("tool_use_id");
                    let is_error = Some(block.get("is_error").is_true());
                    request.history.result(ToolResult {
                        call_id,
                        item: message,
                        holder: block,
                        content,
                        is_error,
                    });
                }
                kind @ ("tool_addition" | "tool_removal") => {
                    let definition = block.get("tool").get("definition");
                    request.add_tools(tool(definition));
                    loaded.insert(
                        definition.or(block.get("tool")).get("name").escaped(),
                        kind == "tool_addition",
                    );
                }
                _ => request.history.note(role, block.get("text")),
            }
        }
    }
    for tool in &mut request.tools {
        tool.loaded = loaded.get(tool.name.name.as_str()).copied().unwrap_or(tool.loaded);
    }

    let choice = root.get("tool_choice");
    request.tool_choice = match choice.get("type").escaped() {
        "" | "auto" | "any" => ToolChoice::Any,
        "tool" => ToolChoice::Only(vec![choice.get("name").text().into_owned()]),
        _ => ToolChoice::Only(Vec::new()),
    };
    request.manual_thinking = root.get("thinking").get("type").is("enabled");
    let resumes =
        root.get("resumption").is_set() && !root.get("resumption").get("type").is("disabled");
    request.provider_holds_state =
        resumes || root.get("thread").is_set() || root.get("fallback_credit_token").is_set();
}

fn tool(definition: Json<'_>) -> Option<Tool<'_>> {
    let kind = definition.get("type");
    let schema = definition.get("input_schema");
    let run_by_code = definition.get("allowed_callers").items().any(|caller| !caller.is("direct"));
    (schema.is_object() && (!kind.is_set() || kind.is("custom"))).then(|| Tool {
        name: ToolName::new(Json::default(), definition.get("name")),
        definition,
        schema,
        strict: false,
        reserved: definition.get("strict").is_true() || run_by_code,
        loaded: !definition.get("defer_loading").is_true(),
    })
}

fn read_answer<'a>(history: &mut History<'a>, message: Json<'a>, content: Json<'a>) {
    let turn = history.answer(message);
    turn.texts.extend(content.text_parts());
    for (position, block) in content.items().enumerate() {
        match block.get("type").escaped() {
            "tool_use" => {
                turn.calls.push(Call {
                    id: block.get("id"),
                    name: block.get("name"),
                    arguments: block.get("input"),
                });
            }
            "text" if is_blank(block.get("text")) => turn.blanks.push((message, block)),
            "thinking" | "redacted_thinking" => {
                turn.starts_with_thinking |= position == 0;
                let signature = block.get("signature").or(block.get("data"));
                turn.thinking.push(Thinking {
                    message,
                    list: content,
                    block,
                    signature,
                    follows_a_call: !turn.calls.is_empty(),
                });
            }
            _ => {}
        }
    }
}

fn is_blank(text: Json<'_>) -> bool {
    text.escaped().len() < 64 && text.text().trim().is_empty()
}
