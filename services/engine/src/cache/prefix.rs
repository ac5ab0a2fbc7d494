//! How much of the provider's prompt cache an agent's own changes have left. Proxium is charged for no more.

use serde::{Deserialize, Serialize};

use super::Cause;
use crate::keys::Key;
use crate::units::estimate_tokens;
use crate::wire::Request;

/// A history's size moves by this much with no edit, as when a cache mark moves on.
const UNEDITED_CHARS: usize = 256;

/// Where a request goes.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub provider: &'a str,
    pub model: &'a str,
    pub credential: u16,
}

/// Hashes and sizes of the parts of the agent's own request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefix {
    provider: u32,
    credential: u16,
    model: u32,
    tools: u32,
    system: u32,
    settings: u32,
    /// The first messages, which a compaction replaces.
    opening: u32,
    /// Of the tools and the system prompt.
    #[serde(skip)]
    pub(crate) preamble_chars: usize,
    /// An edit further on shows in the size, which costs less to find than a hash.
    turns: usize,
    pub(crate) turn_chars: usize,
}

/// What a request would read from the cache if Proxium changed nothing in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reusable {
    Nothing,
    /// The agent has replaced its history, and kept its tools and system prompt.
    Preamble {
        tokens: u64,
    },
    Everything,
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> u32 {
    Key::of(parts.into_iter().map(str::as_bytes)).0 as u32
}

impl Prefix {
    /// `opening` is a hash of its first messages.
    pub fn of(request: &Request<'_>, destination: Destination<'_>, opening: u128) -> Self {
        let tools: Vec<&str> = request.tool_texts().collect();
        let system: Vec<&str> = request.system_texts().collect();
        Self {
            // Stored hashes cover the slash of a target's name.
            provider: hash([format!("{}/", destination.provider).as_str()]),
            credential: destination.credential,
            model: hash([destination.model]),
            preamble_chars: tools.iter().chain(&system).map(|text| text.len()).sum(),
            tools: hash(tools),
            system: hash(system),
            settings: hash(request.keyed_settings()),
            opening: opening as u32,
            turns: request.history.turns.len(),
            turn_chars: request.chars_from_turn(0),
        }
    }

    /// It is the same for conversations that may share the start of their cache.
    pub(crate) fn start(self) -> u32 {
        self.provider ^ self.model ^ self.tools
    }

    pub(crate) fn reuses(self, earlier: Self) -> Reusable {
        if (self.start(), self.system) != (earlier.start(), earlier.system) {
            Reusable::Nothing
        } else if self.opening != earlier.opening {
            Reusable::Preamble { tokens: estimate_tokens(self.preamble_chars) }
        } else {
            Reusable::Everything
        }
    }

    /// The first thing that the agent has changed in `request`, which this is the prefix of.
    pub fn change_since(self, earlier: Self, request: &Request<'_>) -> Option<Cause> {
        let old_chars = self.turn_chars - request.chars_from_turn(earlier.turns);
        let is_edited = old_chars.abs_diff(earlier.turn_chars) > UNEDITED_CHARS;
        let changes = [
            (
                Cause::TargetChanged,
                (self.provider, self.credential) != (earlier.provider, earlier.credential),
            ),
            (Cause::ModelChanged, self.model != earlier.model),
            (Cause::ToolsChanged, self.tools != earlier.tools),
            (Cause::SystemChanged, self.system != earlier.system),
            (Cause::SettingsChanged, self.settings != earlier.settings),
            (Cause::HistoryChanged, self.opening != earlier.opening || is_edited),
        ];
        changes.into_iter().find_map(|(cause, has_changed)| has_changed.then_some(cause))
    }
}

impl Reusable {
    /// How many of the `cached` tokens are lost because Proxium changes the tools or the system prompt.
    pub(crate) fn lost_to_preamble_edit(self, cached: u64) -> u64 {
        match self {
            Self::Nothing => 0,
            Self::Preamble { tokens } => cached.min(tokens),
            Self::Everything => cached,
        }
    }

    /// The same for a change in the history.
    pub(crate) fn lost_to_history_edit(self, cached: u64) -> u64 {
        if self == Self::Everything { cached } else { 0 }
    }
}
