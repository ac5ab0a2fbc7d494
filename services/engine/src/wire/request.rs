//! The format-neutral view of a request.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::index::InvalidJson;
use super::json::{Doc, Json};
use super::{Format, MARK_ARGUMENT, PLAN_ARGUMENT, SCRIPT_TOOL, chat, messages, responses};

const MAX_TOOLS: usize = 10_000;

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
    pub(crate) safeguards: bool,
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
            safeguards: root.get("safeguards").is_set(),
            manual_thinking: false,
        };
        match format {
            Format::Messages => messages::read(&mut request),
            Format::Chat => chat::read(&mut request),
            Format::Responses => responses::read(&mut request),
        }
        Ok(request)
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.takes_scripts || !self.tools.is_empty()
    }

    /// The whole request, as it was sent.
    pub(crate) fn text(&self) -> &'a str {
        self.root.raw()
    }

    pub(super) fn history_list(&self) -> Json<'a> {
        self.root.get(if self.format == Format::Responses { "input" } else { "messages" })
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolName {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl ToolName {
    pub(super) fn new(namespace: Json<'_>, name: Json<'_>) -> Self {
        // Codex keeps its own tools in `functions`, and calls them with or without that namespace.
        let namespace = if namespace.is("functions") { String::new() } else { namespace.text().into_owned() };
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
