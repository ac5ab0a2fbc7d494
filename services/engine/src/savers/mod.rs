//! The savers, and the interface that they share.
//!
//! A saver is a folder with a type that implements [`Saver`], and one `mod` line here. It takes part in a call
//! through its [`Pass`]. Its settings are in [`AppSettings`] and its state is in [`States`], each under its name,
//! and other crates pass those on without looking inside.

pub mod cheaper;
pub mod plan;
pub mod prune;
pub mod warm;
pub mod window;

pub mod autopilot;
pub mod holdout;
mod learning;
mod losses;
pub mod outcomes;
mod pass;
mod policy;
mod saver;
mod settings;
mod states;
pub mod watch;

#[doc(hidden)]
pub use inventory::submit;

pub use self::learning::{AppState, Facts};
pub use self::losses::Losses;
pub use self::pass::{Answered, Incoming, Needs, Pass, Settled, Skip, Stage};
pub use self::policy::{AgentFiles, Circumstances, Endpoint, Policy, Purpose};
pub use self::saver::{AnySaver, Potential, Saver, all, named, net_all_in, net_in_holdout, of};
pub use self::settings::{
    AppSettings, EVERY_APP, MODE, ProjectSettings, SaverSettings, modes_of, row_for,
};
pub use self::states::{SaverState, States};
pub use self::watch::{Ceilings, Watch};
