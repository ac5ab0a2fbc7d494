//! What Claude Code's hooks have announced. It is kept in a file, since a run with no further prompt never announces
//! itself again to a router that has restarted.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Of each kind, the newest are kept.
const KEPT: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Announced {
    #[serde(skip)]
    path: PathBuf,
    /// Each session with its address, newest first.
    sessions: VecDeque<(String, String)>,
    /// A hash of each credential with the upstream that an announced session has sent it to.
    credentials: VecDeque<String>,
}

impl Announced {
    pub(super) fn path_in(state_dir: &Path) -> PathBuf {
        state_dir.join("sessions.json")
    }

    pub(super) fn read(state_dir: &Path) -> Self {
        let path = Self::path_in(state_dir);
        let stored = std::fs::read(&path).unwrap_or_default();
        Self { path, ..serde_json::from_slice(&stored).unwrap_or_default() }
    }

    pub(super) fn address_of(&self, session: &str) -> Option<&str> {
        let found = self.sessions.iter().find(|(id, _)| id == session);
        found.map(|(_, address)| address.as_str())
    }

    pub(super) fn set_address(&mut self, session: String, address: Option<String>) {
        if self.address_of(&session) == address.as_deref() {
            return;
        }
        self.sessions.retain(|(id, _)| *id != session);
        if let Some(address) = address {
            self.sessions.push_front((session, address));
        }
        self.store();
    }

    pub(super) fn has_credential(&self, hash: &str) -> bool {
        self.credentials.iter().any(|known| known == hash)
    }

    pub(super) fn add_credential(&mut self, hash: String) {
        if !self.has_credential(&hash) {
            self.credentials.push_front(hash);
            self.store();
        }
    }

    /// Calls go on if the disk is full.
    fn store(&mut self) {
        self.sessions.truncate(KEPT);
        self.credentials.truncate(KEPT);
        let text = serde_json::json!(self).to_string();
        if let Err(error) = super::write(&self.path, Some(text.as_bytes()), 0o600) {
            eprintln!("Proxium: the sessions' addresses are not stored: {error}");
        }
    }
}
