//! Installing and uninstalling. Each is worked out whole, shown, and then carried out whole or not at all.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use super::agents::{Wiring, check_for_leftovers};
use super::announced::Announced;
use super::change::Change;
use super::{InstallError, Installed, process, read, write};

/// Under the ports that the system hands to outgoing connections.
const PORTS: std::ops::Range<u16> = 20_000..30_000;

pub struct Installation {
    pub state_dir: PathBuf,
    /// With `None`, these two stay as they were.
    pub listen: Option<SocketAddr>,
    pub window: Option<u32>,
}

pub struct Plan {
    files: Vec<FileStep>,
    notes: Vec<String>,
    /// The router's settings before and after.
    before: Option<Installed>,
    after: Option<Installed>,
}

struct FileStep {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
    mode_if_new: u32,
    edits: Vec<String>,
}

fn record_path(state_dir: &Path) -> PathBuf {
    state_dir.join("install.json")
}

fn recorded_changes(state_dir: &Path) -> Result<Vec<Change>, InstallError> {
    let path = record_path(state_dir);
    let Some(text) = read(&path)? else { return check_for_leftovers().map(|()| Vec::new()) };
    serde_json::from_str(&text)
        .map_err(|error| InstallError::file(&path, format!("line {} is damaged", error.line())))
}

impl Installed {
    /// Whether opencode is set up.
    pub(crate) fn has_plugin(&self) -> bool {
        recorded_changes(&self.state_dir)
            .unwrap_or_default()
            .iter()
            .any(|change| change.path.ends_with("plugins/proxium.js"))
    }
}

fn free_address() -> Result<SocketAddr, InstallError> {
    let first = (uuid::Uuid::new_v4().as_u128() % PORTS.len() as u128) as usize;
    let addresses = PORTS
        .cycle()
        .skip(first)
        .take(PORTS.len())
        .map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    addresses
        .into_iter()
        .find(|address| TcpListener::bind(address).is_ok())
        .ok_or(InstallError::Other("no port is free".to_owned()))
}

impl Plan {
    pub async fn install(
        Installation { state_dir, listen, window }: Installation,
    ) -> Result<Self, InstallError> {
        let before = Installed::read(&state_dir)?;
        let mut settings = match &before {
            Some(before) => before.clone(),
            None => Installed::new(&state_dir, free_address()?),
        };
        settings.listen = listen.unwrap_or(settings.listen);
        settings.window = window.unwrap_or(settings.window);
        if !settings.listen.ip().is_loopback() || settings.listen.port() == 0 {
            return Err(InstallError::Other(
                "--listen must be a loopback address with a port".to_owned(),
            ));
        }
        settings.is_running().await?;

        let earlier = recorded_changes(&state_dir)?;
        let Wiring { settings, mut changes, mut notes, .. } =
            Wiring::of_all(settings, earlier.clone())?;
        if changes.is_empty() {
            notes.insert(0, "found no Claude Code, Codex or opencode to set up.".to_owned());
            return Err(InstallError::Other(notes.join("\n")));
        }
        settings.routed_upstreams()?;
        notes.extend(process::other_users().map(|users| {
            format!("This machine has other users ({users}). They can read the router's page, and could take its port from an agent that skips its hooks.")
        }));
        let mut plan = Self { files: Vec::new(), notes, before, after: Some(settings.clone()) };

        let program = std::env::current_exe()
            .and_then(std::fs::read)
            .map_err(|error| InstallError::file(Path::new("this program"), error))?;
        plan.add(settings.binary(), Some(program), 0o700, Vec::new());
        if plan.before.as_ref() != Some(&settings) {
            plan.add_text(Installed::path_in(&state_dir), Some(settings.text()), Vec::new());
        }
        // A file that has its changes already stays as it is, with whatever the user has done to it since.
        let mut missing = Vec::new();
        for change in &mut changes {
            let now = read(&change.path)?;
            match earlier
                .iter()
                .find(|old| old.does_the_same_as(change) && change.is_in(now.as_deref()))
            {
                Some(old) => change.clone_from(old),
                None => missing.push(change.clone()),
            }
        }
        plan.add_text(
            record_path(&state_dir),
            serde_json::to_string_pretty(&changes).ok(),
            Vec::new(),
        );
        for change in missing {
            plan.add_text(change.path.clone(), Some(change.after.clone()), change.in_words());
        }
        plan.undo(
            earlier.iter().filter(|old| changes.iter().all(|change| change.path != old.path)),
        )?;
        Ok(plan)
    }

    pub fn uninstall(state_dir: &Path) -> Result<Self, InstallError> {
        let notes = vec!["Sessions that are running still call the router, so start them again. Your figures stay.".to_owned()];
        let before = Installed::read(state_dir).unwrap_or_default();
        let mut plan = Self { files: Vec::new(), notes, before, after: None };
        plan.undo(recorded_changes(state_dir)?.iter())?;
        for path in [
            record_path(state_dir),
            Installed::path_in(state_dir),
            Announced::path_in(state_dir),
            state_dir.join("bin/proxium"),
        ] {
            plan.add_text(path, None, Vec::new());
        }
        Ok(plan)
    }

    fn undo<'a>(&mut self, changes: impl Iterator<Item = &'a Change>) -> Result<(), InstallError> {
        for change in changes {
            self.add_text(change.path.clone(), change.undone(read(&change.path)?)?, Vec::new());
        }
        Ok(())
    }

    fn add_text(&mut self, path: PathBuf, new: Option<String>, edits: Vec<String>) {
        self.add(path, new.map(String::into_bytes), 0o600, edits);
    }

    fn add(&mut self, path: PathBuf, new: Option<Vec<u8>>, mode_if_new: u32, edits: Vec<String>) {
        let old = std::fs::read(&path).ok();
        if old != new {
            self.files.push(FileStep { path, old, new, mode_if_new, edits });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The router's address, unless it is being uninstalled.
    pub fn url(&self) -> Option<String> {
        self.after.as_ref().map(Installed::url)
    }

    pub async fn carry_out(&self) -> Result<(), InstallError> {
        if let Some(step) =
            self.files.iter().find(|step| std::fs::read(&step.path).ok() != step.old)
        {
            return Err(InstallError::file(&step.path, "it has changed meanwhile, so try again"));
        }
        for (done, step) in self.files.iter().enumerate() {
            if let Err(error) = write(&step.path, step.new.as_deref(), step.mode_if_new) {
                for step in self.files[..done].iter().rev() {
                    write(&step.path, step.old.as_deref(), step.mode_if_new)?;
                }
                return Err(error);
            }
        }
        if let Some(before) = &self.before
            && before.stop().await
            && let Some(after) = &self.after
        {
            after.start().await?;
        }
        Ok(())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for FileStep { path, old, new, edits, .. } in &self.files {
            let verb = match (old, new) {
                (None, _) => "Create",
                (_, None) => "Remove",
                _ => "Change",
            };
            writeln!(f, "{verb} {}", path.display())?;
            edits.iter().try_for_each(|edit| writeln!(f, "  {edit}"))?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}
