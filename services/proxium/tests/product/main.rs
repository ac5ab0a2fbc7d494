//! The product, tested from outside.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod credentials;
mod cut;
mod gates;
mod inject;
mod journal;
mod mcp;
mod report;
mod running;
mod select;
mod shadow;
mod skip;
mod transparency;
mod up;
