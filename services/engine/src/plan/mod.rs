//! The rules of plan reuse. Nothing here knows a wire format.

mod agents;
mod entry;
mod gate;
mod guard;
mod injection;
mod instruction;
mod matching;
mod output;
mod pair;
mod regret;
mod repair;
mod rescore;
mod select;
mod settings;
mod step;

pub(crate) use agents::{command_of, working_folder};
pub use entry::Entry;
pub(crate) use entry::read_plan;
pub use gate::{FillGate, PairGate};
pub use guard::{Guard, GuardKind};
pub(crate) use injection::{Situation, choose_injection, is_bound};
pub use instruction::Instruction;
pub(crate) use matching::Expected;
pub use matching::Miss;
pub(crate) use output::{only_results_follow, tool_failed, without_reminders};
pub use pair::Pair;
pub(crate) use pair::is_read;
pub(crate) use regret::says_nothing;
pub use regret::{Regret, disowns};
pub use repair::Repair;
pub use rescore::{Score, Scores, Standing, Variant};
pub use select::Withheld;
pub(crate) use select::{Selection, select, withheld};
pub use settings::{Mode, Settings};
pub use step::{Checked, RecordedStep};
