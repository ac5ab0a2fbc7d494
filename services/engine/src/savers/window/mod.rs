//! The window: the agent compacts earlier, and so reads less history at every call.
//!
//! Proxium changes no request for it. The agent's own setting does the work, and this saver forecasts it and keeps
//! its ledger.

mod compaction;
mod forecast;
mod ledger;
mod saver;

pub use compaction::{Assumptions, IDLE_MS, MARGIN_TOKENS, Shortened, Step};
pub use forecast::{Outlook, WINDOWS, recommend};
pub use saver::{
    CODEX_WINDOW_TOKENS, KEEP_THE_RULES, MAX_TOKENS, MIN_TOKENS, Metric, Settings, State, Window,
    claude_hook,
};
