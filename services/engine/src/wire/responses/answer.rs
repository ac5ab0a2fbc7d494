//! Reads a response object, and takes out its echo of the injection.

use super::request::functions;
use crate::wire::answer::{Cutter, Echo, Ending};
use crate::wire::json::{Json, quote};
use crate::wire::request::ToolName;
use crate::wire::splice::Splice;
use crate::wire::{Metered, PLAN_ARGUMENT, openai};

pub(in crate::wire) fn read_answer(response: Json<'_>, cutter: &mut Cutter, splice: &mut Splice) {
    cutter.identify(response);
    hide_tools(response.get("tools"), &cutter.echo, splice);
    hide_instruction(response.get("instructions"), &cutter.echo, splice);
    cutter.has_cut |= !splice.is_empty();
    let status = response.get("status").escaped();
    let finished = !matches!(status, "in_progress" | "queued");
    let text_is_new = cutter.answer.text.is_empty();
    for item in response.get("output").items() {
        read_item(item, finished, cutter, splice);
        if text_is_new && finished {
            read_text(item, cutter);
        }
    }
    let answer = &mut cutter.answer;
    answer.metered.read_openai(response.get("usage"));
    answer.metered.read_service_tier(response.get("service_tier"));
    // The last event repeats every item, except on ChatGPT's backend.
    if response.get("output").is_filled() {
        answer.metered.web_searches = 0;
        answer.metered.file_searches = 0;
        response
            .get("output")
            .items()
            .for_each(|item| count_server_tool(item, &mut answer.metered));
    }
    match status {
        _ if response.get("error").is_set() => openai::fail(answer, response.get("error")),
        "completed" => answer.ending = Ending::Complete,
        "incomplete" | "cancelled" => answer.ending = Ending::Truncated,
        "failed" => answer.ending = Ending::Failed(500),
        _ => {}
    }
}

/// Opening a page, or looking in one, has no fee.
pub(super) fn count_server_tool(item: Json<'_>, metered: &mut Metered) {
    let is_search = matches!(item.get("action").get("type").escaped(), "" | "search");
    metered.web_searches += u64::from(item.get("type").is("web_search_call") && is_search);
    metered.file_searches += u64::from(item.get("type").is("file_search_call"));
}

pub(super) fn tool_of(item: Json<'_>) -> ToolName {
    ToolName::new(item.get("namespace"), item.get("name"))
}

/// Other custom tools take free text, which carries no plan.
pub(super) fn arguments_of<'a>(holder: Json<'a>, tool: &ToolName) -> Json<'a> {
    holder.get("arguments").or(if tool.takes_a_script() {
        holder.get("input")
    } else {
        Json::default()
    })
}

pub(super) fn read_text(item: Json<'_>, cutter: &mut Cutter) {
    if item.get("type").is("message") {
        for text in item.get("content").text_parts() {
            cutter.answer.unfinished_text_bytes = 0;
            cutter.answer.begin_text();
            cutter.answer.push_text(text.escaped());
        }
    }
}

/// Cuts every copy of a call, and records it once, when it is `finished`.
pub(super) fn read_item(item: Json<'_>, finished: bool, cutter: &mut Cutter, splice: &mut Splice) {
    hide_tools(item.get("tools"), &cutter.echo, splice);
    // A compacted window repeats the messages that it keeps.
    if item.get("role").is("developer") || item.get("role").is("system") {
        hide_instruction(item.get("content"), &cutter.echo, splice);
    }
    if item.get("role").is("assistant") {
        item.get("content").text_parts().for_each(|text| cutter.strip(text, splice));
    }
    let kind = item.get("type").escaped();
    let id = item.get("call_id");
    if kind != "function_call" && !(kind.ends_with("_call") && id.is_string()) {
        return;
    }
    let tool = tool_of(item);
    let cut = cutter.cut_value(&tool, arguments_of(item, &tool), splice);
    if finished && !cutter.answer.calls.iter().any(|call| call.id == id.escaped()) {
        cutter.record(id.escaped(), tool, cut);
    }
}

fn hide_tools(tools: Json<'_>, echo: &Echo, splice: &mut Splice) {
    if echo.instruction.is_none() {
        return;
    }
    for tool in functions(tools).filter(|tool| !echo.owners.contains(&tool.name)) {
        splice.remove_key(tool.schema.get("properties"), PLAN_ARGUMENT);
        splice.remove_where(tool.schema.get("required"), |name| name.is(PLAN_ARGUMENT));
    }
}

/// `echoed` is a string, a list of parts, or a list of messages.
fn hide_instruction(echoed: Json<'_>, echo: &Echo, splice: &mut Splice) {
    let Some(instruction) = &echo.instruction else { return };
    match echoed.text().strip_suffix(instruction.as_str()) {
        Some("") => splice.replace(echoed, "null"),
        Some(own) => splice.replace(echoed, quote(own.strip_suffix("\n\n").unwrap_or(own))),
        None => splice.remove_where(echoed, |part| part.get("text").text() == *instruction),
    }
    echoed.items().for_each(|message| hide_instruction(message.get("content"), echo, splice));
}
