//! The format-neutral view of a request.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::history::{History, ToolResult, Turn};
use super::index::InvalidJson;
use super::json::{Doc, Json};
use super::rewrite::first_system_message;
use super::synthetic::is_synthetic;
use super::{
    ErrorCode, Format, MARK_ARGUMENT, PLAN_ARGUMENT, SCRIPT_TOOL, chat, messages, responses,
};

const MAX_TOOLS: usize = 10_000;
/// Claude Code's first system block. The provider strips it, so it is no part of the cached prompt.
const BILLING_BLOCK: &str = "x-anthropic-billing-header:";

/// An indexed request. It points into the body, and decodes only what is asked for.
#[derive(Debug)]
pub struct Request<'a> {
    pub format: Format,
    pub model: Cow<'a, str>,
    pub stream: bool,
    pub(super) root: Json<'a>,
    pub(crate) tools: Vec<Tool<'a>>,
    pub(crate) history: History<'a>,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) one_call_only: bool,
    /// The tool of Codex's code mode is on offer.
    pub(crate) takes_scripts: bool,
    pub(crate) many_choices: bool,
    pub(crate) provider_holds_state: bool,
    /// The checks that the provider is asked to make of the answer's calls.
    pub(crate) safeguards: Json<'a>,
    pub(crate) manual_thinking: bool,
}

impl<'a> Request<'a> {
    pub fn read(format: Format, doc: &'a Doc<'a>) -> Result<Self, InvalidJson> {
        let root = doc.root();
        if !root.is_object() {
            return Err(InvalidJson::NotAnObject);
        }
        let mut request = Self {
            format,
            model: root.get("model").text(),
            stream: root.get("stream").is_true(),
            root,
            tools: Vec::new(),
            history: History::default(),
            tool_choice: ToolChoice::Any,
            one_call_only: root.get("parallel_tool_calls").raw() == "false"
                || root.get("tool_choice").get("disable_parallel_tool_use").is_true(),
            takes_scripts: false,
            many_choices: false,
            provider_holds_state: false,
            safeguards: root.get("safeguards"),
            manual_thinking: false,
        };
        match format {
            Format::Messages => messages::read(&mut request),
            Format::Chat => chat::read(&mut request),
            Format::Responses => responses::read(&mut request),
        }
        Ok(request)
    }

    /// Whether it begins a conversation.
    pub fn is_first(&self) -> bool {
        self.history.turns.is_empty() && !self.provider_holds_state
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.takes_scripts || !self.tools.is_empty()
    }

    /// Where the request names a skip by its id, in place of sending it. No provider knows that id.
    pub fn reference_to_a_skip(&self) -> Option<ErrorCode> {
        let names_a_skip = |id: Json<'_>| is_synthetic(id.escaped());
        let is_reference =
            |item: &Json<'_>| item.get("type").is("item_reference") || !item.get("type").is_set();
        let (code, param) = if !self.provider_holds_state {
            return None;
        } else if names_a_skip(self.root.get("previous_response_id")) {
            ("previous_response_not_found", "previous_response_id")
        } else if names_a_skip(self.root.get("thread").get("previous_message_id")) {
            ("previous_message_not_found", "thread")
        } else if self
            .root
            .get("input")
            .items()
            .filter(is_reference)
            .any(|item| names_a_skip(item.get("id")))
        {
            ("item_not_found", "input")
        } else {
            return None;
        };
        Some(ErrorCode { code, param })
    }

    pub fn newest_results_bytes(&self) -> usize {
        let results = self.history.turns.last().into_iter().flat_map(|turn| &turn.results);
        results.map(|result| result.content.raw().len()).sum()
    }

    /// The tools that a prompt cache holds ahead of the system prompt.
    pub(crate) fn tool_texts(&self) -> impl Iterator<Item = &'a str> {
        let definitions = self.tools.iter().map(|tool| tool.definition);
        definitions.filter(|tool| !tool.get("defer_loading").is_true()).map(Json::raw)
    }

    pub(crate) fn system_texts(&self) -> impl Iterator<Item = &'a str> {
        let system_message = match self.format {
            Format::Messages => None,
            Format::Chat | Format::Responses => first_system_message(self.history_list()),
        };
        let prompts = [
            self.root.get("system"),
            self.root.get("instructions"),
            system_message.unwrap_or_default().get("content"),
        ];
        let texts = prompts.into_iter().flat_map(Json::text_parts).map(Json::escaped);
        texts.filter(|text| !text.starts_with(BILLING_BLOCK))
    }

    /// Roughly the characters that the model reads in the history, from this answer on.
    pub(crate) fn chars_from_turn(&self, first: usize) -> usize {
        self.history.turns.iter().skip(first).map(Turn::size).sum()
    }

    /// The history as it was sent, up to this result.
    pub(crate) fn history_up_to(&self, result: &ToolResult<'_>) -> &'a str {
        let list = self.history_list();
        let length = result.content.span().start.saturating_sub(list.span().start);
        list.raw().get(..length).unwrap_or_default()
    }

    /// The service tier that it asks for.
    pub(crate) fn service_tier(&self) -> Json<'a> {
        self.root.get("service_tier")
    }

    /// The whole request, as it was sent.
    pub(crate) fn text(&self) -> &'a str {
        self.root.raw()
    }

    pub(super) fn history_list(&self) -> Json<'a> {
        self.root.get(if self.format == Format::Responses { "input" } else { "messages" })
    }

    /// What is read of the history.
    pub(super) fn history_items(&self) -> impl Iterator<Item = Json<'a>> + use<'a> {
        Some(self.history_list())
            .filter(|list| !History::is_too_long(*list))
            .unwrap_or_default()
            .items()
    }

    /// Tools past the cap are left as they are.
    pub(super) fn add_tools(&mut self, tools: impl IntoIterator<Item = Tool<'a>>) {
        let room = MAX_TOOLS - self.tools.len();
        self.tools.extend(tools.into_iter().take(room));
    }

    /// The tool that a plan means by `name`, if the model could call it now.
    pub(crate) fn offered(&self, name: &str) -> Option<&Tool<'a>> {
        let loaded = || self.tools.iter().filter(|tool| tool.loaded);
        loaded().find(|tool| tool.name.is_spelled(name)).or_else(|| {
            let bare = loaded().find(|tool| tool.name.name == name)?;
            loaded().all(|tool| tool.name.name != name || tool.name == bare.name).then_some(bare)
        })
    }
}

/// A tool's name, with its namespace where the format has them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolName {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ToolName {
    pub(super) fn new(namespace: Json<'_>, name: Json<'_>) -> Self {
        // Codex keeps its own tools in `functions`, and calls them with or without that namespace.
        let namespace =
            if namespace.is("functions") { String::new() } else { namespace.text().into_owned() };
        Self { namespace, name: name.text().into_owned() }
    }

    pub(super) fn takes_a_script(&self) -> bool {
        self.namespace.is_empty() && self.name == SCRIPT_TOOL
    }

    fn is_spelled(&self, spelling: &str) -> bool {
        let Some(prefix) = spelling.strip_suffix(&self.name) else { return false };
        match self.namespace.trim_end_matches('_') {
            "" => matches!(prefix, "" | "functions."),
            namespace => prefix.trim_end_matches(['_', '.']) == namespace,
        }
    }
}

impl std::fmt::Display for ToolName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.namespace.trim_end_matches('_') {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}__{}", self.name),
        }
    }
}

/// A function tool. Server tools and custom tools have no schema to extend, and are not listed.
#[derive(Debug)]
pub(crate) struct Tool<'a> {
    pub(crate) name: ToolName,
    /// The object that has the schema as a member.
    pub(super) definition: Json<'a>,
    pub(crate) schema: Json<'a>,
    /// Under OpenAI's strict rules, every property must be required.
    pub(super) strict: bool,
    /// The provider would refuse a change to this tool.
    pub(super) reserved: bool,
    /// False for a deferred tool that has not been loaded, and for one that was withdrawn.
    pub(crate) loaded: bool,
}

impl Tool<'_> {
    /// Whether the tool has an argument of its own with the name of one of Proxium's.
    pub(crate) fn owns_plan_argument(&self) -> bool {
        let is_taken =
            |property: Json<'_>| property.has_key(PLAN_ARGUMENT) || property.has_key(MARK_ARGUMENT);
        self.schema.get("properties").children().any(is_taken)
    }

    pub(crate) fn can_carry_plan(&self) -> bool {
        let open = |part: Json<'_>| part.is_object() || !part.is_set();
        !self.reserved
            && open(self.schema)
            && open(self.schema.get("properties"))
            && !self.owns_plan_argument()
    }
}

#[derive(Debug)]
pub(crate) enum ToolChoice {
    Any,
    /// Only tools of these names; none at all if it is empty.
    Only(Vec<String>),
}

impl ToolChoice {
    pub(crate) fn allows(&self, tool: &ToolName) -> bool {
        match self {
            Self::Any => true,
            Self::Only(names) => names.contains(&tool.name),
        }
    }
}
