//! Pruning: the model marks outputs that it has finished with, and the provider gets a placeholder for each.

mod advice;
mod counts;
mod delta;
mod pass;
mod report;
mod settings;
mod settle;
mod state;
mod texts;
mod timing;

pub use counts::{Metric, net_all_in};
pub(crate) use delta::Delta;
pub(crate) use pass::Pass;
pub use report::{MarkLine, PruneReport, PruneTotals, Trace};
pub use settings::{Mode, Settings};
pub use state::MAX_LISTED;
pub(crate) use state::State;
pub use texts::Sizes;
pub use timing::{Waiting, first_that_pays};
