//! The rules of pruning. Only a mark from the model removes anything.

mod ledger;
mod mark;
mod pass;
mod settings;
mod state;
mod texts;
mod timing;

pub use ledger::{MarkLine, PruneReport, PruneTotals};
pub(crate) use mark::{Mark, might_become_mark};
pub(crate) use pass::{Circumstances, Pass};
pub use settings::{Mode, Settings};
pub use state::MAX_LISTED;
pub(crate) use state::Pruning;
pub use texts::Sizes;
pub use timing::{CACHE_LOOKBACK, Waiting, first_that_pays};
