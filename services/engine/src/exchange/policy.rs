//! Everything from outside that a decision depends on.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::ledger::Books;
use crate::plan::{self, Instruction, Settings};
use crate::wire::Request;
use crate::{Profile, prune};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// A call that the model answers.
    Answer,
    /// Counting tokens or compacting: it gets the conversation's edits, and changes no state.
    Side,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy<'a> {
    pub endpoint: Endpoint,
    pub settings: Settings,
    pub pruning: prune::Settings,
    pub instruction: &'a Instruction,
    pub books: &'a Books,
    pub profile: Profile,
    /// The model to ask the provider for.
    pub model: &'a str,
    /// Names the provider and model, so that the conversation can stay with them.
    pub target: &'a str,
    /// Present only on the agent's own machine.
    pub files: Option<&'a AgentFiles>,
    pub now_ms: i64,
    /// Fresh randomness, for ids.
    pub seed: u128,
}

/// Everything is off.
impl Default for Policy<'_> {
    fn default() -> Self {
        static FIRST: LazyLock<Instruction> = LazyLock::new(Instruction::default);
        Self {
            endpoint: Endpoint::Answer,
            settings: Settings::default(),
            pruning: prune::Settings::default(),
            instruction: &FIRST,
            books: Books::EMPTY,
            profile: Profile::Generic,
            model: "",
            target: "",
            files: None,
            now_ms: 0,
            seed: 0,
        }
    }
}

/// A way to check `file_exists` guards.
#[derive(Clone, Debug)]
pub struct AgentFiles {
    pub exists: fn(&Path) -> bool,
    /// Where the agent was started, for a request that does not say.
    pub folder: Option<PathBuf>,
}

impl AgentFiles {
    /// A relative path in an unknown folder cannot be known to exist.
    pub(super) fn has(&self, request: &Request<'_>, path: &str) -> bool {
        let folder = plan::working_folder(request).or_else(|| self.folder.clone()).unwrap_or_default();
        let whole = folder.join(path);
        !path.is_empty() && whole.is_absolute() && (self.exists)(&whole)
    }
}
