//! Requests in the shapes that Claude Code (Messages), Codex (Responses) and other agents (Chat) give them.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::load::Workload;
use crate::model::Answer;

/// All that comes before the first turn. It ends within the history's list.
pub(crate) fn head(workload: Workload, model: &str) -> String {
    let tools: Value = (0..workload.tools).map(|number| tool(workload.api, number)).collect();
    let instructions = "Be careful. ".repeat(if workload.tools > 1 { 600 } else { 1 });
    let task = json!({"role": "user", "content": workload.answer.words()});
    let stream = workload.answer != Answer::Whole;
    let request = match workload.api {
        Api::Messages => json!({
            "model": model, "stream": stream, "max_tokens": 32_000, "thinking": {"type": "adaptive"}, "tools": tools,
            "system": [{"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}], "messages": [task],
        }),
        Api::Responses => json!({
            "model": model, "stream": stream, "store": false, "include": ["reasoning.encrypted_content"], "tools": tools,
            "instructions": instructions, "input": [task],
        }),
        Api::Chat => {
            json!({"model": model, "stream": stream, "tools": tools, "messages": [{"role": "system", "content": instructions}, task]})
        }
    };
    request.to_string().strip_suffix("]}").unwrap().to_owned()
}

fn tool(api: Api, number: usize) -> Value {
    let (name, description) = match number {
        0 => ("read".to_owned(), "Reads.".to_owned()),
        _ => (format!("tool{number}"), "Does a thing. ".repeat(90)),
    };
    let schema =
        json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    match api {
        Api::Messages => json!({"name": name, "description": description, "input_schema": schema}),
        Api::Responses => {
            json!({"type": "function", "name": name, "description": description, "parameters": schema})
        }
        Api::Chat => {
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
        }
    }
}

/// A read and its result, each after a comma. `ID` stands for the call's id.
pub(crate) fn turn(workload: Workload) -> String {
    let lines = (1..=if workload.results > 2 { 85 } else { 1 })
        .map(|line| format!("{line}\t    let total = parts.iter().map(|p| p.get(\"n\")).sum();\n"));
    let result = format!("a.rs\n{}", lines.collect::<String>());
    let (sealed, arguments) = ("EqQBCkgI".repeat(60), json!({"path": "a.rs"}));
    let items = match workload.api {
        Api::Messages => vec![
            json!({"role": "assistant", "content": [
                {"type": "thinking", "thinking": "", "signature": sealed}, {"type": "tool_use", "id": "ID", "name": "read", "input": arguments},
            ]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "ID", "content": result}]}),
        ],
        Api::Responses => vec![
            json!({"type": "reasoning", "summary": [], "encrypted_content": sealed}),
            json!({"type": "function_call", "call_id": "ID", "name": "read", "arguments": arguments.to_string()}),
            json!({"type": "function_call_output", "call_id": "ID", "output": result}),
        ],
        Api::Chat => vec![
            json!({"role": "assistant", "content": "I will read it.", "tool_calls": [
                {"id": "ID", "type": "function", "function": {"name": "read", "arguments": arguments.to_string()}},
            ]}),
            json!({"role": "tool", "tool_call_id": "ID", "content": result}),
        ],
    };
    items.iter().map(|item| format!(",{item}")).collect()
}
