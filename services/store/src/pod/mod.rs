//! What a gateway pod reads and writes. It serves every tenant, so each query names its projects.

mod activity;
mod alerts;
mod apps;
mod backend;
mod budgets;
mod changes;
mod commit;
mod config;
mod journal;
mod marks;
mod requests;
mod spend;
mod steps;
mod sums;
mod units;

pub use backend::PodBackend;
pub(crate) use changes::announce;
pub(crate) use journal::SEALED;
use proxium_backend::Record;

/// One value of each row, for `unnest`.
fn column<'a, Row, Value>(rows: &'a [Row], value: impl Fn(&'a Row) -> Value) -> Vec<Value> {
    rows.iter().map(value).collect()
}
