//! The format-neutral view of an answer, and the cut that takes the plan out of a call.

use std::borrow::Cow;

use super::fragments::Fragments;
use super::json::{Doc, Json, escape, quote, unescape};
use super::request::ToolName;
use super::splice::Splice;
use super::stripper::{self, Stripper};
use super::{MARK_ARGUMENT, PLAN_ARGUMENT, without_plan_lines};
use crate::ledger::Usage;
use crate::prune::Mark;

/// The most calls that one answer is followed for.
pub(super) const MAX_CALLS: usize = 512;

/// What the model said, as far as it has arrived.
#[derive(Debug, Default)]
pub struct Answer {
    pub(crate) id: String,
    pub model: String,
    /// As the agent gets it, once the answer has been taken from its relay.
    pub text: String,
    /// Where its blocks after the first start. Each can end in marks.
    pub(super) text_starts: Vec<usize>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) mark_chars: usize,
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
    /// The arguments' JSON, or a script, less the plan.
    pub arguments: String,
    /// The plan's JSON.
    pub plan: Option<String>,
    /// The JSON of the argument for marks.
    pub(crate) marks: Option<String>,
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
    /// The text may end in marks.
    pub(crate) marks: bool,
}

/// Cuts plans out of calls, and gathers the [`Answer`].
#[derive(Debug, Default)]
pub(crate) struct Cutter {
    pub(super) answer: Answer,
    pub(super) echo: Echo,
    /// Whether any plan or mark has been cut yet.
    pub(super) has_cut: bool,
    pub(super) recorded_bytes: usize,
    /// For the text that is being streamed.
    pub(super) stripper: Stripper,
}

/// A call's arguments with the plan taken out.
#[derive(Debug)]
pub(super) struct Cut<'a> {
    pub(super) arguments: Cow<'a, str>,
    plan: Option<String>,
    marks: Option<String>,
}

impl Cut<'_> {
    pub(super) fn changed(&self) -> bool {
        matches!(self.arguments, Cow::Owned(_))
    }
}

impl Answer {
    pub(super) fn begin_text(&mut self) {
        if self.text_starts.last().unwrap_or(&0) != &self.text.len() {
            self.text_starts.push(self.text.len());
        }
    }
}

impl Cutter {
    pub(crate) fn new(echo: Echo) -> Self {
        Self { echo, ..Self::default() }
    }

    /// Arguments that do not parse are left as they are.
    pub(super) fn cut<'a>(&mut self, tool: &ToolName, arguments: &'a str) -> Cut<'a> {
        let (mut splice, mut plan, mut marks) = (Splice::default(), None, None);
        if let Ok(doc) = Doc::parse(arguments)
            && !self.echo.owners.contains(tool)
        {
            splice.remove_where(doc.root(), |member| {
                member.has_key(PLAN_ARGUMENT) || member.has_key(MARK_ARGUMENT)
            });
            [plan, marks] = [PLAN_ARGUMENT, MARK_ARGUMENT].map(|name| {
                Some(doc.root().get(name)).filter(|value| value.exists()).map(|value| value.raw().to_owned())
            });
        } else if tool.takes_a_script() {
            let (script, plan) = without_plan_lines(arguments);
            self.has_cut |= plan.is_some();
            return Cut { arguments: script, plan: plan.map(str::to_owned), marks };
        }
        self.has_cut |= !splice.is_empty();
        Cut { arguments: splice.apply(arguments), plan, marks }
    }

    /// Takes the marks off a whole text.
    pub(super) fn strip(&mut self, text: Json<'_>, splice: &mut Splice) {
        if self.echo.marks {
            self.has_cut |= stripper::set_text(text, &stripper::split(text.escaped()).0, splice);
        }
    }

    /// Holds back what may be marks in a piece of streamed text. Returns whether that changed it.
    pub(super) fn strip_piece(&mut self, piece: Json<'_>, splice: &mut Splice) -> bool {
        let changed =
            self.echo.marks && stripper::set_text(piece, &self.stripper.push(piece.escaped()), splice);
        self.has_cut |= changed;
        changed
    }

    /// At the end of a streamed text: what was held back and is no mark, escaped.
    pub(super) fn end_text(&mut self) -> Option<String> {
        Some(self.stripper.finish().0).filter(|rest| !rest.is_empty())
    }

    /// The answer, with its marks apart from its text.
    pub(super) fn take_answer(&mut self) -> Answer {
        let mut answer = std::mem::take(&mut self.answer);
        if self.echo.marks {
            let (all, starts) = (std::mem::take(&mut answer.text), std::mem::take(&mut answer.text_starts));
            for (start, end) in [0].iter().chain(&starts).zip(starts.iter().chain([&all.len()])) {
                let block = escape(&all[*start..*end]);
                let (text, marks) = stripper::split(&block);
                answer.text.push_str(&unescape(&text));
                answer.marks.extend(marks);
            }
            answer.mark_chars = all.len().saturating_sub(answer.text.len());
        }
        for json in answer.calls.iter().filter_map(|call| call.marks.as_deref()) {
            answer.marks.extend(Mark::all_in_argument(json));
            answer.mark_chars += MARK_ARGUMENT.len() + json.len() + 4;
        }
        answer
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
        Cut { arguments: Cow::Owned(cut.arguments.into_owned()), ..cut }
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
            self.recorded_bytes += id.len()
                + tool.name.len()
                + arguments.len()
                + cut.plan.iter().chain(&cut.marks).map(String::len).sum::<usize>();
            self.answer.calls.push(AnswerCall {
                id: id.to_owned(),
                tool,
                arguments,
                plan: cut.plan,
                marks: cut.marks,
            });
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
