//! Prices and sums.

mod counts;
mod price;
mod series;

pub use counts::{Counts, Metric, Name};
pub use price::{Price, Priced};
pub use series::{Scope, Series};

pub use crate::wire::{Usage, label};

/// Such as "1 call" or "1,200 calls".
pub fn counted(count: impl Into<i128>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{} {noun}s", grouped(count)),
    }
}

/// Such as "1,234,567".
pub fn grouped(count: impl Into<i128>) -> String {
    let count = count.into();
    let digits = count.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if count < 0 { "−" } else { "" }, groups.join(","))
}
