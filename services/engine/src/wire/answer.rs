//! The format-neutral view of an answer, and the cut that takes the plan out of a call.

use std::borrow::Cow;

use super::PLAN_ARGUMENT;
use super::fragments::Fragments;
use super::json::{Doc, Json, quote};
use super::request::ToolName;
use super::splice::Splice;
use crate::ledger::Usage;

/// The most calls that one answer is followed for.
pub(super) const MAX_CALLS: usize = 512;

/// What the model said, as far as it has arrived.
#[derive(Debug, Default)]
pub struct Answer {
    pub(crate) id: String,
    pub model: String,
    pub(crate) text: String,
    pub calls: Vec<AnswerCall>,
    /// The first thinking block's signature.
    pub(crate) signature: String,
    /// How many calls came before the last thinking block, whose signature covers them.
    pub(crate) signed_calls: usize,
    /// Characters of every plan that was cut, as the model wrote them.
    pub(crate) plan_chars: usize,
    pub usage: Usage,
    /// Billed, but no part of the conversation's context: the provider's own compaction.
    pub(crate) side_usage: Usage,
    pub ending: Ending,
}

#[derive(Debug)]
pub struct AnswerCall {
    pub id: String,
    pub(crate) tool: ToolName,
    /// The arguments' JSON, less the plan.
    pub arguments: String,
    /// The plan's JSON.
    pub plan: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// The answer stopped without saying why.
    #[default]
    Broken,
    Complete,
    /// It ran into a length limit or a content filter.
    Truncated,
    /// The provider reported an error, with this HTTP status or the like of it.
    Failed(u16),
}

/// What a provider may echo back of the injection.
#[derive(Clone, Debug, Default)]
pub(crate) struct Echo {
    /// Present if the request was injected.
    pub(crate) instruction: Option<String>,
    /// Tools whose own schema has the plan's argument, which is theirs to keep.
    pub(crate) owners: Vec<ToolName>,
    /// Proxium asked for a usage chunk that the agent did not.
    pub(crate) usage_chunk: bool,
}

/// Cuts plans out of calls, and gathers the [`Answer`].
#[derive(Debug, Default)]
pub(crate) struct Cutter {
    pub(super) answer: Answer,
    pub(super) echo: Echo,
    /// Whether any plan has been cut yet.
    pub(super) has_cut: bool,
    pub(super) recorded_bytes: usize,
}

/// A call's arguments with the plan taken out.
#[derive(Debug)]
pub(super) struct Cut<'a> {
    pub(super) arguments: Cow<'a, str>,
    plan: Option<String>,
}

impl Cut<'_> {
    pub(super) fn changed(&self) -> bool {
        matches!(self.arguments, Cow::Owned(_))
    }
}

impl Cutter {
    pub(crate) fn new(echo: Echo) -> Self {
        Self { echo, ..Self::default() }
    }

    /// Arguments that do not parse are left as they are.
    pub(super) fn cut<'a>(&mut self, tool: &ToolName, arguments: &'a str) -> Cut<'a> {
        let (mut splice, mut plan) = (Splice::default(), None);
        if let Ok(doc) = Doc::parse(arguments)
            && !self.echo.owners.contains(tool)
        {
            splice.remove_key(doc.root(), PLAN_ARGUMENT);
            plan = Some(doc.root().get(PLAN_ARGUMENT))
                .filter(|plan| plan.exists())
                .map(|plan| plan.raw().to_owned());
        }
        self.has_cut |= plan.is_some();
        Cut { arguments: splice.apply(arguments), plan }
    }

    /// Cuts a value that is the arguments' object, or a string with its JSON.
    pub(super) fn cut_value(
        &mut self,
        tool: &ToolName,
        value: Json<'_>,
        splice: &mut Splice,
    ) -> Cut<'static> {
        let text = if value.is_string() { value.text() } else { Cow::Borrowed(value.raw()) };
        let cut = self.cut(tool, &text);
        if cut.changed() {
            splice.replace(
                value,
                if value.is_string() { quote(&cut.arguments) } else { cut.arguments.to_string() },
            );
        }
        Cut { arguments: Cow::Owned(cut.arguments.into_owned()), plan: cut.plan }
    }

    /// Half a plan cannot be cut. When a stream breaks there, the whole call is, and this returns true.
    pub(super) fn cuts_whole(&mut self, arguments: &Fragments) -> bool {
        let would_leak = arguments.holds_half_a_plan();
        self.has_cut |= would_leak;
        would_leak
    }

    /// Counts a plan's cost. Calls of a second choice cost money but are not followed.
    pub(super) fn charge(&mut self, cut: &Cut<'_>) {
        self.answer.plan_chars += cut.plan.as_deref().map_or(0, |plan| plan.chars().count());
    }

    pub(super) fn record(&mut self, id: &str, tool: ToolName, cut: Cut<'_>) {
        self.charge(&cut);
        if self.answer.calls.len() < MAX_CALLS {
            let arguments = cut.arguments.into_owned();
            self.recorded_bytes +=
                id.len() + tool.name.len() + arguments.len() + cut.plan.as_ref().map_or(0, String::len);
            self.answer.calls.push(AnswerCall { id: id.to_owned(), tool, arguments, plan: cut.plan });
        }
    }

    pub(super) fn identify(&mut self, object: Json<'_>) {
        for (field, key) in [(&mut self.answer.id, "id"), (&mut self.answer.model, "model")] {
            if field.is_empty() {
                *field = object.get(key).text().into_owned();
            }
        }
    }
}

/// A token count from a provider, bounded so that sums of them cannot overflow.
pub(super) fn tokens(value: Json<'_>) -> Option<u64> {
    value.count().map(|count| count.min(1_000_000_000))
}
