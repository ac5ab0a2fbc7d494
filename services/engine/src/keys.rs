//! Hashes that name an answer in the same way when it is given, and when it comes back in a history.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::wire::{Answer, Format, Request, Thinking, ToolResult, Turn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub u128);

impl Key {
    pub fn of_thread(app: &str, session: &[u8], subagent: &[u8]) -> Self {
        Self::of([b"thread".as_slice(), app.as_bytes(), session, subagent])
    }

    pub(crate) fn of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = Xxh3Default::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.digest128())
    }

    pub(crate) fn of_thinking(block: &Thinking<'_>) -> Self {
        Self::of([block.signature.escaped().as_bytes()])
    }

    /// Enough to tell things apart within one conversation.
    pub(crate) fn short(self) -> u64 {
        self.0 as u64
    }

    /// A key for something else about the same answer.
    pub(crate) fn derive(self, purpose: &str) -> Self {
        Self::of([&self.0.to_le_bytes()[..], purpose.as_bytes()])
    }
}

/// Makes the keys for one request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Keyer {
    app: u128,
    pub(crate) opening: u128,
    /// The place in the history that this request's answer will take.
    position: usize,
    /// An answer's signature is read only on Messages.
    by_signature: bool,
}

impl Keyer {
    pub(crate) fn new(request: &Request<'_>, app: &str) -> Self {
        let opening = request.history.opening.iter().map(|text| text.escaped().as_bytes());
        Self {
            app: Key::of([app.as_bytes()]).0,
            opening: Key::of(opening).0,
            position: request.history.turns.len(),
            by_signature: request.format == Format::Messages,
        }
    }

    pub(crate) fn of_answer(self, answer: &Answer) -> Key {
        match answer.calls.first() {
            Some(call) => self.of_call(&call.id, self.position),
            None => self.of_words(&answer.signature, &answer.text, self.position),
        }
    }

    pub(crate) fn of_skip(self, call_id: &str) -> Key {
        self.of_call(call_id, self.position)
    }

    pub(crate) fn of_result(self, result: &ToolResult<'_>, position: usize) -> u64 {
        self.of_call(result.call_id.escaped(), position).short()
    }

    pub(crate) fn of_turn(self, turn: &Turn<'_>, position: usize) -> Key {
        if let Some(call) = turn.calls.first() {
            return self.of_call(call.id.escaped(), position);
        }
        let text: String = turn.texts.iter().map(|text| text.text()).collect();
        let signed = turn.thinking.first().filter(|_| self.by_signature);
        self.of_words(signed.map_or("", |block| block.signature.escaped()), &text, position)
    }

    pub(crate) fn of_call(self, id: &str, position: usize) -> Key {
        let mut name = Vec::with_capacity(id.len());
        name.extend(normalised(id));
        self.key(&name, is_counter(id).then_some(position))
    }

    fn of_words(self, signature: &str, text: &str, position: usize) -> Key {
        if signature.is_empty() {
            // Agents drop blank blocks and join the others in their own ways.
            let words: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            return self.key(&words, Some(position));
        }
        self.key(signature.as_bytes(), None)
    }

    /// With a `position`, the key holds only at that place in a conversation that began like this one.
    fn key(self, name: &[u8], position: Option<usize>) -> Key {
        let (opening, position) =
            position.map_or((0, 0), |position| (self.opening, position as u64));
        Key::of([
            &self.app.to_le_bytes()[..],
            name,
            &opening.to_le_bytes(),
            &position.to_le_bytes(),
        ])
    }
}

/// opencode turns punctuation in an id into `_`.
fn normalised(id: &str) -> impl Iterator<Item = u8> {
    id.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' })
}

pub(crate) fn same_id(a: &str, b: &str) -> bool {
    a.len() == b.len() && normalised(a).eq(normalised(b))
}

/// Whether an id is too short to be unique, or ends in a count, like Kimi's `functions.read:3`.
pub(crate) fn is_counter(id: &str) -> bool {
    let last = id.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    id.len() < 16 || last.bytes().all(|byte| byte.is_ascii_digit())
}
