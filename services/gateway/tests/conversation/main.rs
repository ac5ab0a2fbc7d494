//! Conversations of many turns, on the gateway's real path. The backend is in memory, and the clock is paused.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod harness;

mod advice;
mod autopilot;
mod cache_keeping;
mod cheaper;
mod faults;
mod gates;
mod golden;
mod inject;
mod journal;
mod journal_size;
mod lifetime;
mod long_sessions;
mod pings;
mod properties;
mod prune;
mod prune_ledger;
mod relayed_thinking;
mod report;
mod routing;
mod routing_properties;
mod running;
mod select;
mod shadow;
mod skip;
mod texts;
mod waits;
mod watching;
mod wide;
