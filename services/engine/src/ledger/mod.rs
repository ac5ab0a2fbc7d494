//! Prices and sums.

mod counts;
mod price;
mod series;

pub use counts::{Counts, Metric, Name};
pub use price::{Price, Priced};
pub use series::{Scope, Series};

pub use crate::wire::{Usage, label};

/// Such as "1 call" or "2 calls".
pub fn counted(count: impl Into<i128>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
