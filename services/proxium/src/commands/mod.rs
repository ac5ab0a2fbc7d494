//! One file for each command.

pub(crate) mod demo;
pub(crate) mod eager;
pub(crate) mod install;
pub(crate) mod laptop;
pub(crate) mod local;
pub(crate) mod login;
pub(crate) mod org;
pub(crate) mod replay;
pub(crate) mod roles;
pub(crate) mod up;
mod welcome;
mod wrapper;

use std::io::Write;

/// Unlike `println!`, it does not panic when nobody is reading.
fn print(text: impl std::fmt::Display) {
    drop(writeln!(std::io::stdout(), "{text}"));
}
