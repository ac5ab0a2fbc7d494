//! The folder in which `up` keeps its credentials.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use proxium_control::Founded;
use serde::{Deserialize, Serialize};

const CREDENTIALS_FILE: &str = "credentials.json";

/// A folder that this process has to itself.
pub(crate) struct DataDir {
    pub(crate) path: PathBuf,
    pub(crate) credentials: Credentials,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Credentials {
    /// Kept only if Proxium made it.
    pub(crate) secret: Option<String>,
    /// One for each database that this folder has been used with.
    pub(crate) organisations: Vec<Founded>,
}

/// Root's own folder is closed to the user that Postgres runs as.
pub(crate) fn default_path() -> anyhow::Result<PathBuf> {
    let base = if nix::unistd::Uid::effective().is_root() {
        Some("/var/lib".into())
    } else {
        dirs::data_local_dir()
    };
    Ok(base.context("this user has no home folder; give --data-dir")?.join("proxium"))
}

impl DataDir {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
            .with_context(|| format!("cannot make {shown}"))?;
        let lock =
            File::create(path.join("lock")).with_context(|| format!("cannot write in {shown}"))?;
        lock.try_lock().with_context(|| format!("another `proxium up` is using {shown}"))?;
        let file = path.join(CREDENTIALS_FILE);
        let credentials = match std::fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Credentials::default()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        let credentials = credentials
            .with_context(|| format!("cannot read {}, and left it as it is", file.display()))?;
        Ok(Self { path: path.to_owned(), credentials, _lock: lock })
    }

    pub(crate) fn credentials_file(&self) -> PathBuf {
        self.path.join(CREDENTIALS_FILE)
    }

    pub(crate) fn save(&self) -> anyhow::Result<()> {
        self.write(&self.credentials_file(), &serde_json::to_vec_pretty(&self.credentials)?)
    }

    /// Returns the file that has it.
    pub(crate) fn save_sign_in_link(&self, link: &str) -> anyhow::Result<PathBuf> {
        let path = self.path.join("sign-in-link");
        self.write(&path, format!("{link}\n").as_bytes())?;
        Ok(path)
    }

    /// The file is replaced whole, and only its owner can read it.
    fn write(&self, path: &Path, contents: &[u8]) -> anyhow::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
