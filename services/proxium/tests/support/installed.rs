//! A router that `proxium install` has set up in a scratch home.

use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// Dropping it ends the router.
pub(crate) struct InstalledRouter(PathBuf);

impl InstalledRouter {
    pub(crate) fn in_home(home: &Path) -> Self {
        Self(home.join(".local/state/proxium"))
    }

    pub(crate) fn binary(&self) -> PathBuf {
        self.0.join("bin/proxium")
    }

    pub(crate) fn settings(&self) -> String {
        std::fs::read_to_string(self.0.join("router.toml")).unwrap()
    }

    pub(crate) fn address(&self) -> String {
        self.settings().split('"').nth(1).unwrap().to_owned()
    }

    /// Those that run this home's own copy of the binary.
    fn processes(&self) -> Vec<Pid> {
        let listing =
            Command::new("ps").args(["-eww", "-o", "pid=,args="]).output().unwrap().stdout;
        let command = format!("{} router", self.binary().display());
        let own = |line: &str| {
            let (id, arguments) = line.trim().split_once(' ')?;
            arguments.starts_with(&command).then(|| Pid::from_raw(id.parse().unwrap()))
        };
        String::from_utf8_lossy(&listing).lines().filter_map(own).collect()
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.processes().is_empty()
    }

    pub(crate) fn kill(&self) {
        while let Some(id) = self.processes().pop() {
            kill(id, Signal::SIGKILL).unwrap_or_default();
        }
    }
}

impl Drop for InstalledRouter {
    fn drop(&mut self) {
        self.kill();
    }
}
