//! Proxium's rules as pure functions: no I/O, no clock, no async.
//!
//! [`wire`] knows the three API formats and gives one view of them. [`plan`] holds the rules of plan
//! reuse, [`prune`] those of pruning, [`journal`] what is remembered between calls, and [`ledger`] the
//! books. [`Exchange`] takes one call through all of them.

mod exchange;
pub mod journal;
pub mod ledger;
pub mod plan;
mod profile;
pub mod prune;
pub mod units;
pub mod wire;

pub use exchange::{AgentFiles, Endpoint, Exchange, Outcome, Policy, Settlement};
pub use profile::Profile;
