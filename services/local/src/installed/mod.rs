//! The router that stays: `proxium install` points each agent's own settings at it, and the agents' hooks start it.
//!
//! | Module | Holds |
//! |---|---|
//! | `settings` | The router's one file |
//! | `agents` | What each agent's files are to get |
//! | `change`, `document` | A change to one file, and how to take it back |
//! | `plan` | Installing and uninstalling: all changes or none |
//! | `hook`, `process` | What runs at an agent's events, and starts the router |
//! | `running` | The router's own routes |
//! | `claude_address`, `announced`, `guard` | Where Claude Code's calls may go |

mod agents;
mod announced;
mod change;
mod claude_address;
mod document;
mod guard;
mod hook;
mod plan;
mod process;
mod running;
mod settings;

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use self::hook::Hook;
pub use self::plan::{Installation, Plan};
pub use self::process::is_in_use_by_a_process;
pub(crate) use self::running::{Running, routes};
pub use self::settings::Installed;

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("{} cannot be used: {cause}. Nothing was changed", path.display())]
    File { path: PathBuf, cause: String },
    #[error(
        "another program or user holds {0}. End that program, or choose another port with `proxium install --listen`"
    )]
    PortHeld(String),
    #[error("the router did not start; see {}. To go without it, run `proxium uninstall`", .0.display())]
    NotStarted(PathBuf),
    #[error("{0}")]
    Other(String),
}

impl InstallError {
    fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>, InstallError> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| InstallError::file(path, error)),
    }
}

/// Replaces a file in one step, or removes it. It keeps its permissions, and a link to it stays a link.
fn write(path: &Path, content: Option<&[u8]>, mode_if_new: u32) -> Result<(), InstallError> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let replace = |content: &[u8]| {
        let folder = real.parent().unwrap_or(Path::new("."));
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        let mode = real.metadata().map_or(mode_if_new, |old| old.permissions().mode());
        file.as_file().set_permissions(std::fs::Permissions::from_mode(mode))?;
        file.persist(&real).map(drop).map_err(std::io::Error::from)
    };
    match content {
        Some(content) => replace(content),
        None if real.exists() => std::fs::remove_file(&real),
        None => Ok(()),
    }
    .map_err(|error| InstallError::file(path, error))
}
