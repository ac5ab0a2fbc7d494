//! The savers' rules, on conversations of many turns.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod harness;

mod advice;
mod autopilot;
mod cache_keeping;
mod gates;
mod inject;
mod journal;
mod journal_size;
mod properties;
mod prune;
mod prune_ledger;
mod relayed_thinking;
mod report;
mod running;
mod select;
mod shadow;
mod skip;
mod wide;
