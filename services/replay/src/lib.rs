//! Replay: what recorded runs cost, and what each saver would or could have saved on them.
//!
//! [`read`] turns a transcript into [`Run`]s, the [`oracle`] decides which steps a perfect planner would
//! skip, [`bill`] prices a run with those skips and with pruning, and the [`Report`] adds that up.

mod advice;
mod bill;
mod caching;
mod costs;
mod files;
mod find;
mod identity;
mod names;
mod oracle;
mod page;
mod pricing;
mod read;
mod replayed;
mod report;
mod run;
mod show;
mod tables;
mod tally;
mod timeline;
mod waits;
mod window;

pub use proxium_engine::plan::Reach;

pub use crate::oracle::skippable_steps;
pub use crate::pricing::{Pricing, UnpricedModel};
pub use crate::read::{PassedOver, Unreadable, read_runs};
pub use crate::report::{Report, SkippedFile};
pub use crate::run::{Call, Run, Step};
pub use crate::tally::Tally;

pub use crate::files::read_all;
pub use crate::find::{Transcript, find, usual_places};
pub use crate::tables::{Grouping, Selection};
