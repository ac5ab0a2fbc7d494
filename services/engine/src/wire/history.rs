//! A request's history, as turns: each answer of the model with whatever followed it.

use std::borrow::Cow;

use super::json::Json;
use super::synthetic::{MAX_CHAIN, is_synthetic};
use crate::model::Family;

/// Messages, blocks and calls. A context of a million tokens has a fraction of this. A longer history is not read,
/// so the request goes to the provider as one that has none.
const MAX_PARTS: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct History<'a> {
    /// What the user said before the first answer.
    pub(crate) opening: Vec<Json<'a>>,
    pub(crate) turns: Vec<Turn<'a>>,
}

#[derive(Debug, Default)]
pub(crate) struct Turn<'a> {
    /// The messages or items that make up the answer.
    pub(super) items: Vec<Json<'a>>,
    pub(crate) texts: Vec<Json<'a>>,
    pub(crate) calls: Vec<Call<'a>>,
    pub(crate) thinking: Vec<Thinking<'a>>,
    /// Text blocks with nothing in them, each with its message. Messages refuses them.
    pub(super) blanks: Vec<(Json<'a>, Json<'a>)>,
    pub(crate) starts_with_thinking: bool,
    pub(crate) results: Vec<ToolResult<'a>>,
    /// Everything else that came before the next answer.
    pub(crate) notes: Vec<Note<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Call<'a> {
    pub(crate) id: Json<'a>,
    pub(crate) name: Json<'a>,
    /// An object, a string that holds one's JSON, or a custom tool's free text.
    pub(super) arguments: Json<'a>,
}

impl<'a> Call<'a> {
    pub(crate) fn argument_bytes(&self) -> usize {
        self.arguments.raw().len()
    }

    pub(crate) fn arguments_text(&self) -> Cow<'a, str> {
        if self.arguments.is_string() { self.arguments.text() } else { self.arguments.raw().into() }
    }
}

/// Claude's thinking, in any of the three formats. Other models' reasoning is not bound to its prefix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thinking<'a> {
    /// The history's message or item that holds the block.
    pub(super) message: Json<'a>,
    /// The message's list that has the block. Absent if the block is an item of its own.
    pub(super) list: Json<'a>,
    pub(super) block: Json<'a>,
    pub(crate) signature: Json<'a>,
    pub(crate) follows_a_call: bool,
}

impl<'a> Thinking<'a> {
    /// A block that a relay such as OpenRouter or LiteLLM carries in an OpenAI format, if it is Claude's.
    pub(super) fn relayed(
        message: Json<'a>,
        list: Json<'a>,
        block: Json<'a>,
        model: &str,
    ) -> Option<Self> {
        let signature =
            block.get("signature").or(block.get("data")).or(block.get("encrypted_content"));
        let is_claudes = match block.get("format").escaped() {
            "" | "unknown" => {
                Family::of(model) == Family::Claude
                    || block.get("signature").is_filled()
                    || block.get("type").is("redacted_thinking")
            }
            format => format.starts_with("anthropic"),
        };
        (is_claudes && signature.is_filled()).then_some(Self {
            message,
            list,
            block,
            signature,
            follows_a_call: false,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ToolResult<'a> {
    pub(crate) call_id: Json<'a>,
    /// The history's message or item that holds the result.
    pub(super) item: Json<'a>,
    /// The object that has `content` as a member: a block on Messages, else the item.
    pub(super) holder: Json<'a>,
    pub(crate) content: Json<'a>,
    /// `None` where the format has no error flag.
    pub(crate) is_error: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    User,
    /// A system or developer message, which on these formats can say anything.
    Developer,
    /// A system message in the middle of a Messages history, which only the agent writes.
    Agent,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Note<'a> {
    pub(crate) role: Role,
    /// Absent for an image, a compaction trigger and the like.
    pub(crate) text: Json<'a>,
}

impl<'a> History<'a> {
    /// `list` is the request's messages or items.
    pub(super) fn is_too_long(list: Json<'_>) -> bool {
        let parts_of = |item: Json<'_>| {
            1 + item.children().map(|member| member.items().count()).sum::<usize>()
        };
        list.values() > MAX_PARTS && list.items().map(parts_of).sum::<usize>() > MAX_PARTS
    }

    /// The first turn that the provider has not been sent: its last answer, which only skips follow.
    pub(crate) fn first_unseen(&self) -> usize {
        self.turns.iter().rposition(|turn| turn.skipped_call().is_none()).unwrap_or(0)
    }

    /// The turn that an assistant message or item belongs to.
    pub(super) fn answer(&mut self, item: Json<'a>) -> &mut Turn<'a> {
        if self.turns.last().is_none_or(|turn| !turn.results.is_empty() || !turn.notes.is_empty()) {
            self.turns.push(Turn::default());
        }
        let last = self.turns.len() - 1;
        let turn = &mut self.turns[last];
        turn.items.push(item);
        turn
    }

    pub(super) fn result(&mut self, result: ToolResult<'a>) {
        if self.turns.is_empty() {
            self.turns.push(Turn::default());
        }
        if let Some(turn) = self.turns.last_mut() {
            // Where the provider holds the history, results arrive without the answer that asked.
            if turn.items.is_empty() {
                turn.calls.push(Call { id: result.call_id, ..Call::default() });
            }
            turn.results.push(result);
        }
    }

    pub(super) fn note(&mut self, role: Role, text: Json<'a>) {
        match self.turns.last_mut() {
            Some(turn) => turn.notes.push(Note { role, text }),
            None if role == Role::User => self.opening.push(text),
            None => {}
        }
    }

    /// Notes a whole `content`: a string, or each of its parts.
    pub(super) fn note_content(&mut self, role: Role, content: Json<'a>) {
        if content.is_filled() && content.is_array() {
            content.items().for_each(|part| self.note(role, part.get("text")));
        } else {
            self.note(role, content);
        }
    }
}

impl<'a> Turn<'a> {
    /// Its first call's id, if Proxium wrote this turn.
    pub(crate) fn skipped_call(&self) -> Option<&'a str> {
        let is_own = self.thinking.is_empty()
            && self.calls.len() <= MAX_CHAIN
            && self.calls.iter().all(|call| is_synthetic(call.id.escaped()));
        Some(self.calls.first().filter(|_| is_own)?.id.escaped())
    }

    /// One call can have several results.
    pub(crate) fn results_of(&self, call_id: &str) -> Vec<ToolResult<'a>> {
        self.results.iter().filter(|result| result.call_id.escaped() == call_id).copied().collect()
    }

    /// Roughly the characters of the answer and of what followed it.
    pub(crate) fn size(&self) -> usize {
        self.items.iter().map(|item| item.span().len()).sum::<usize>() + self.followed_by_chars()
    }

    /// Roughly how many blocks a prompt cache sees in it.
    pub(crate) fn blocks(&self) -> usize {
        self.texts.len()
            + self.calls.len()
            + self.thinking.len()
            + self.results.len()
            + self.notes.len()
    }

    /// Characters of what followed the answer, as sent. Images do not count.
    pub(crate) fn followed_by_chars(&self) -> usize {
        let results = self.results.iter().flat_map(|result| result.content.text_parts());
        results
            .chain(self.notes.iter().map(|note| note.text))
            .map(|text| text.escaped().len())
            .sum()
    }
}
