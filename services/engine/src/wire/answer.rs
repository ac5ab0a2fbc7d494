//! The format-neutral view of an answer, and the cut that takes the plan out of a call.

use std::borrow::Cow;
use std::collections::HashSet;

use super::fragments::Fragments;
use super::json::{Doc, Json, escape, quote, unescape};
use super::request::ToolName;
use super::splice::Splice;
use super::stripper::{self, Stripper};
use super::{
    MARK_ARGUMENT, MAX_MARKS, Mark, Metered, PLAN_ARGUMENT, Usage, label, without_plan_lines,
};
use crate::budget::Budget;

/// The most calls that one answer is followed for.
pub(super) const MAX_CALLS: usize = 512;
/// For all of an answer's calls. No model can write a tenth of it.
pub(super) const MAX_CALL_BYTES: usize = 8 << 20;
/// Text past this still reaches the agent, but is not searched for marks or regrets.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// What the model said, as far as it has arrived.
#[derive(Debug, Default)]
pub struct Answer {
    pub(crate) id: String,
    pub model: String,
    /// As the agent gets it, once the answer has been taken from its relay.
    pub text: String,
    /// Where its blocks after the first start. Each can end in marks.
    pub(super) text_starts: Vec<usize>,
    /// Bytes of text that were not kept in `text`.
    pub(super) unkept_text: usize,
    pub(crate) marks: Vec<Mark>,
    pub(crate) mark_chars: usize,
    pub calls: Vec<AnswerCall>,
    /// The first thinking block's signature.
    pub(crate) signature: String,
    /// How many calls came before the last thinking block, whose signature covers them.
    pub(crate) signed_calls: usize,
    /// Characters of every plan that was cut, as the model wrote them.
    pub(crate) plan_chars: usize,
    pub metered: Metered,
    /// Responses' text is read once its item is whole. This much has been streamed since.
    pub(super) unfinished_text_bytes: usize,
    /// Of calls that were still held when the agent hung up.
    pub(super) unfinished_call_bytes: usize,
    /// The bytes of thinking that were streamed. Its text is not kept.
    pub(super) thinking_bytes: usize,
    pub ending: Ending,
    /// The start of the provider's message, if it reported an error. It may quote a credential.
    pub error: String,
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
    /// It was stopped early, as by a length limit or a content filter, or for a reason that is not known here.
    Truncated,
    /// The provider reported an error, with this HTTP status or the like of it.
    Failed(u16),
}

impl Answer {
    pub(super) fn fail(&mut self, status: u16, error: Json<'_>) {
        self.ending = Ending::Failed(status);
        self.error = error_message(error);
    }
}

/// The start of what an error object says.
pub fn error_message(error: Json<'_>) -> String {
    const MAX_CHARS: usize = 2000;
    error.get("message").or(error).text().chars().take(MAX_CHARS).collect()
}

impl Ending {
    /// The model has answered, in whole or up to some limit.
    pub(crate) fn is_answer(self) -> bool {
        matches!(self, Self::Complete | Self::Truncated)
    }

    /// Servers that imitate one format often use the other's words.
    pub(super) fn of_stop_reason(reason: &str) -> Self {
        const FINISHED: [&str; 11] = [
            "end_turn",
            "tool_use",
            "stop_sequence",
            "pause_turn",
            "compaction",
            "stop",
            "tool_calls",
            "tool_call",
            "function_call",
            "eos",
            "eos_token",
        ];
        let is_finished = FINISHED.iter().any(|known| known.eq_ignore_ascii_case(reason));
        if is_finished { Self::Complete } else { Self::Truncated }
    }
}

/// What a provider may echo back of the injection.
#[derive(Clone, Debug, Default)]
pub(crate) struct Echo {
    /// Present if the request was injected.
    pub(crate) instruction: Option<String>,
    /// Tools whose own schema has the plan's argument, which is theirs to keep.
    pub(crate) owners: HashSet<ToolName>,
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
    /// A call was too large to cut, so the agent must not get it.
    pub(super) has_oversized_call: bool,
    /// The whole texts that have been searched for marks.
    stripped_bytes: usize,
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
    /// What there is of a request that the provider refused with this status.
    pub fn refused(status: u16) -> Self {
        Self { ending: Ending::Failed(status), ..Self::default() }
    }

    /// The conversation's own tokens, as the provider reported them.
    pub fn usage(&self) -> Usage {
        self.metered.usage
    }

    /// Roughly the characters that the model is known to have written.
    pub(crate) fn written_chars(&self) -> usize {
        let unfinished = self.unfinished_text_bytes + self.unfinished_call_bytes;
        self.size() + self.unkept_text + self.thinking_bytes + self.mark_chars + unfinished
    }

    /// Roughly the bytes that settling it has to go through.
    pub fn size(&self) -> usize {
        let of_call =
            |call: &AnswerCall| call.arguments.len() + call.plan.as_ref().map_or(0, String::len);
        self.text.len() + self.calls.iter().map(of_call).sum::<usize>()
    }

    pub(super) fn push_text(&mut self, escaped: &str) {
        if self.unkept_text > 0 || self.text.len() + escaped.len() > MAX_TEXT_BYTES {
            self.unkept_text += escaped.len();
        } else {
            self.text.push_str(&unescape(escaped));
        }
    }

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
        let mut splice = Splice::default();
        let mut plan = None;
        let mut marks = None;
        if let Ok(doc) = Doc::parse(arguments)
            && !self.echo.owners.contains(tool)
        {
            splice.remove_where(doc.root(), |member| {
                member.has_key(PLAN_ARGUMENT) || member.has_key(MARK_ARGUMENT)
            });
            [plan, marks] = [PLAN_ARGUMENT, MARK_ARGUMENT].map(|name| {
                Some(doc.root().get(name))
                    .filter(|value| value.exists())
                    .map(|value| value.raw().to_owned())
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
        self.stripped_bytes += text.escaped().len();
        // Responses sends each text four times.
        if self.echo.marks && self.stripped_bytes <= 4 * MAX_TEXT_BYTES {
            self.has_cut |= stripper::set_text(text, &stripper::split(text.escaped()).0, splice);
        }
    }

    /// Holds back what may be marks in a piece of streamed text. Returns whether that changed it.
    pub(super) fn strip_piece(&mut self, piece: Json<'_>, splice: &mut Splice) -> bool {
        let may_hold_marks = self.echo.marks && piece.escaped().len() <= MAX_TEXT_BYTES;
        let changed = may_hold_marks
            && stripper::set_text(piece, &self.stripper.push(piece.escaped()), splice);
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
        if self.echo.marks && answer.unkept_text == 0 {
            let all = std::mem::take(&mut answer.text);
            let starts = std::mem::take(&mut answer.text_starts);
            for (start, end) in [0].iter().chain(&starts).zip(starts.iter().chain([&all.len()])) {
                let block = escape(&all[*start..*end]);
                let (text, marks) = stripper::split(&block);
                answer.text.push_str(&unescape(&text));
                answer
                    .marks
                    .extend(marks.into_iter().take(MAX_MARKS.saturating_sub(answer.marks.len())));
            }
            answer.mark_chars = all.len().saturating_sub(answer.text.len());
        }
        let budget = Budget::of(stripper::MAX_HELD);
        for json in answer.calls.iter().filter_map(|call| call.marks.as_deref()) {
            answer.marks.extend(
                budget.spend(json.len()).map(|()| Mark::all_in_argument(json)).unwrap_or_default(),
            );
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
        if value.raw().len() > MAX_CALL_BYTES || self.recorded_bytes > MAX_CALL_BYTES {
            self.has_oversized_call = true;
            return Cut { arguments: Cow::Borrowed(""), plan: None, marks: None };
        }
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
        self.recorded_bytes +=
            cut.arguments.len() + cut.plan.iter().chain(&cut.marks).map(String::len).sum::<usize>();
        self.answer.plan_chars += cut.plan.as_deref().map_or(0, |plan| plan.chars().count());
    }

    pub(super) fn record(&mut self, id: &str, tool: ToolName, cut: Cut<'_>) {
        self.charge(&cut);
        self.recorded_bytes += id.len() + tool.namespace.len() + tool.name.len();
        if self.answer.calls.len() < MAX_CALLS && self.recorded_bytes <= MAX_CALL_BYTES {
            let arguments = cut.arguments.into_owned();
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
                *field = label(&object.get(key).text());
            }
        }
    }
}
