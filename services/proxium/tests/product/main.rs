//! The product, tested from outside.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod accounts;
mod auto_mode;
mod bad_input;
mod billing;
mod browser;
mod cache_keeping;
mod console;
mod credentials;
mod cut;
mod dialing;
mod eager;
mod finding;
mod fleet;
mod form_safety;
mod forms;
mod gates;
mod hostile;
mod inject;
mod isolation;
mod journal;
mod launch;
mod limits;
mod local;
mod manual;
mod mcp;
mod navigation;
mod outage;
mod pooler;
mod proof;
mod prune;
mod prune_ledger;
mod released;
mod replay;
mod replay_agreement;
mod replay_counting;
mod replay_forecast;
mod report;
mod revocation;
mod routes;
mod running;
mod skip;
mod spend;
mod strain;
mod telemetry;
mod transparency;
mod up;
mod wide;
mod worker;
