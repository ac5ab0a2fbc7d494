//! Pruning: the model marks outputs that it has finished with, and the provider gets a placeholder for each.

mod ceiling;
mod choose;
mod counts;
mod delta;
mod marks;
mod pass;
mod saver;
mod settings;
mod settle;
mod state;
mod texts;
mod timing;

pub use counts::{Metric, net_all_in};
pub(crate) use delta::Delta;
pub use marks::{MarkLine, THOUSANDTHS, Trace};
use pass::Pass;
use saver::EDITOR;
pub use saver::Pruning;
pub use settings::{DropThinking, Mode, Settings};
pub use state::{MAX_LISTED, State};
pub use texts::Sizes;
pub use timing::{Waiting, first_that_pays};
