//! The projects and keys that a pod serves, and how it keeps them up to date.

mod budgets;
mod directory;
mod listener;
mod project;

pub(crate) use self::budgets::Budgets;
pub(crate) use self::directory::{Directory, in_time};
pub(crate) use self::listener::Listener;
pub(crate) use self::project::{Key, Project, Provider};
