//! The books: what each call adds to them, and the report that is read from them.

mod app_settings;
mod books;
mod counts;
mod facts;
mod price;
mod report;

pub use app_settings::{AppSettings, settings_for};
pub use books::{Books, Scope, Series};
pub use counts::{Counts, Metric};
pub use facts::{Decision, Facts, Step, Trace, TracedCall, TracedStep, TracedVerdict, Verdict};
pub use price::{Price, Usage};
pub use report::{AppReport, Bank, PairReport, PlanReport, Totals};

const MAX_LABEL_CHARS: usize = 128;

/// A name from outside, made fit to store and show: bounded, and with no control characters.
pub fn label(name: &str) -> String {
    name.chars().filter(|c| !c.is_control()).take(MAX_LABEL_CHARS).collect()
}
