//! The projects and keys that a pod serves, and how it keeps them up to date.

mod directory;
mod listener;
mod project;

pub(crate) use self::directory::Directory;
pub(crate) use self::listener::Listener;
pub(crate) use self::project::{Key, Project, Provider};
