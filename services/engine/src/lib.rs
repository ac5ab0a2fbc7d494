//! Proxium's rules as pure functions: no I/O, no clock, no async.
//!
//! Each module imports only from those above it in this list. `scripts/check-layers.sh` keeps it so.
//!
//! | Module | Holds |
//! |---|---|
//! | [`units`], `budget`, `profile`, [`model`] | Money and shares, bounds on work, kinds of server, and what models can do |
//! | [`wire`] | The three API formats, behind one view of a request and of an answer |
//! | [`agents`], `keys` | How agents spell their tools and results; hashes that name answers |
//! | [`ledger`] | Prices and sums |
//! | [`cache`] | The model of a provider's prompt cache |
//! | [`savers`] | The savers, which do not import each other; the autopilot and the holdout |
//! | [`proof`] | The saving that a holdout measures, with its interval |
//! | [`conversation`] | What is remembered between calls, and how a request finds it |
//! | `exchange` | [`Exchange`], which takes one call through the savers |

pub mod agents;
mod budget;
pub mod cache;
pub mod conversation;
mod exchange;
mod keys;
pub mod ledger;
pub mod model;
mod profile;
pub mod proof;
pub mod savers;
pub mod units;
pub mod wire;

pub use exchange::{Exchange, Outcome, Ping, Settle, Settlement};
pub use profile::Profile;
pub use savers::{
    AgentFiles, Endpoint, Policy, autopilot, cheaper, holdout, plan, prune, warm, window,
};
