//! Everything from outside that a decision depends on.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::holdout::Unit;
use super::plan::Instruction;
use super::{AppSettings, AppState};
use crate::keys::Key;
use crate::profile::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// A call that the model answers.
    Answer,
    /// Counting tokens or compacting: it gets the conversation's edits, and changes no state.
    Side,
}

/// What a call is for, as the agent's headers tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Turn,
    /// It asks for a summary, after which its history is never sent again.
    Compaction,
    /// Such as the writing of a title.
    Aside,
}

/// What only the gateway knows of a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The provider's own setting, in place of its profile's.
    pub lifetime_ms: Option<i64>,
    /// 16 bits of a hash of the credential: enough to see it change.
    pub credential: u16,
    /// The credential is a subscription login, or is not known to be an API key.
    pub may_be_login: bool,
    /// The provider's pings keep failing.
    pub circuit_open: bool,
    pub is_subagent: bool,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy<'a> {
    pub endpoint: Endpoint,
    pub settings: &'a AppSettings,
    pub instruction: &'a Instruction,
    pub app: &'a AppState,
    pub profile: Profile,
    /// The model to ask the provider for.
    pub model: &'a str,
    /// The provider's name in its project.
    pub provider: &'a str,
    /// Present if the call goes to this model in place of the one that the subagent asked for.
    pub cheaper_model: Option<&'a str>,
    pub circumstances: Circumstances,
    /// The session that the request names, as it was first seen.
    pub session: Option<Unit>,
    /// A name for the agent's thread, which outlasts a compaction. A subagent has its own.
    pub thread: Option<Key>,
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
        static OFF: LazyLock<AppSettings> = LazyLock::new(AppSettings::default);
        static NEW_APP: LazyLock<AppState> = LazyLock::new(AppState::default);
        Self {
            endpoint: Endpoint::Answer,
            settings: &OFF,
            instruction: &FIRST,
            app: &NEW_APP,
            profile: Profile::Generic,
            model: "",
            provider: "",
            cheaper_model: None,
            circumstances: Circumstances::default(),
            session: None,
            thread: None,
            files: None,
            now_ms: 0,
            seed: 0,
        }
    }
}

/// A way to check `file_exists` guards, and to see where a link leads.
#[derive(Clone, Debug)]
pub struct AgentFiles {
    /// Gives the path with its links resolved, if it exists.
    pub resolve: fn(&Path) -> Option<PathBuf>,
    /// Where the agent was started, for a request that does not say.
    pub folder: Option<PathBuf>,
}

impl AgentFiles {
    /// A relative path in an unknown folder cannot be known to exist.
    pub(super) fn has(&self, named_folder: Option<&Path>, path: &str) -> bool {
        let whole = named_folder.or(self.folder.as_deref()).unwrap_or(Path::new("")).join(path);
        !path.is_empty() && whole.is_absolute() && (self.resolve)(&whole).is_some()
    }
}
