//! The product, tested from outside.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod accounts;
mod bad_input;
mod browser;
mod console;
mod credentials;
mod cut;
mod dialing;
mod eager;
mod fleet;
mod gates;
mod inject;
mod isolation;
mod journal;
mod limits;
mod local;
mod manual;
mod mcp;
mod outage;
mod prune;
mod prune_ledger;
mod released;
mod replay;
mod replay_agreement;
mod report;
mod routes;
mod running;
mod select;
mod shadow;
mod skip;
mod strain;
mod telemetry;
mod transparency;
mod up;
mod wide;
mod worker;
