//! A Postgres cluster of Proxium's own, run from the machine's binaries: a Unix socket in a private
//! folder, no TCP, and fsync on.

mod binaries;
mod folders;

use std::convert::Infallible;
use std::fs::File;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use folders::Folders;

const CHECK_EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "Postgres 15 or newer is not installed. Install it with `{0}`, or give --database-url."
    )]
    NotInstalled(&'static str),
    #[error("{} holds a Postgres {version} cluster, but that version's programs are not installed", .folder.display())]
    VersionMissing { folder: PathBuf, version: u32 },
    #[error("Postgres does not run as root, and this machine has no user `postgres` or `nobody`")]
    NoUser,
    #[error("{}: {source}", .path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("{program} failed: {output}")]
    Failed { program: &'static str, output: String },
}

fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { path: path.to_owned(), source }
}

/// A running cluster. Dropping it stops the server.
#[derive(Debug)]
pub struct Cluster {
    binaries: PathBuf,
    folders: Folders,
    /// Locked. `initdb` and `pg_ctl` get it as their input, so the lock lasts until they end, even if Proxium is killed.
    lock: File,
}

impl Cluster {
    /// Starts the cluster in `data_dir`, making it first if need be. The caller must be that folder's
    /// only user: a server that a killed process left running is taken over.
    pub fn start(data_dir: &Path) -> Result<Self, Error> {
        let folders = Folders::prepare(data_dir)?;
        let lock_path = data_dir.join("postgres.lock");
        let lock = File::create(&lock_path)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(at(&lock_path))?;
        let data = folders.data();
        let version = std::fs::read_to_string(data.join("PG_VERSION"))
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let binaries = binaries::find(version).ok_or_else(|| match version {
            Some(version) => Error::VersionMissing { folder: data.clone(), version },
            None => Error::NotInstalled(binaries::install_command()),
        })?;
        let cluster = Self { binaries, folders, lock };
        if version.is_none() {
            cluster.initialise()?;
        }
        if !cluster.is_running() {
            cluster.launch()?;
        }
        Ok(cluster)
    }

    /// Starts the server again whenever it has died.
    pub async fn keep_running(&self) -> Infallible {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            if !self.is_running() {
                match tokio::task::block_in_place(|| self.launch()) {
                    Ok(()) => {
                        tracing::warn!("the private Postgres had stopped, and was started again")
                    }
                    Err(error) => {
                        tracing::error!(%error, "the private Postgres has stopped, and does not start")
                    }
                }
            }
        }
    }

    fn is_running(&self) -> bool {
        UnixStream::connect(self.folders.sockets.join(".s.PGSQL.5432")).is_ok()
    }

    /// An address that Proxium and `psql` both take as it is.
    pub fn url(&self) -> String {
        let folder = self.folders.sockets.as_os_str().as_encoded_bytes();
        let folder = url::form_urlencoded::byte_serialize(folder)
            .collect::<String>()
            .replace('+', "%20")
            .replace("%2F", "/");
        format!("postgresql:///postgres?host={folder}&port=5432&user=proxium")
    }

    /// Stops the server, and deletes the cluster.
    pub fn destroy(self) {
        let folders = [self.folders.home.clone(), self.folders.sockets.clone()];
        drop(self);
        folders.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
    }

    /// Built under another name, so that an interrupted run leaves nothing that looks like a cluster.
    fn initialise(&self) -> Result<(), Error> {
        let unfinished = self.folders.home.join("unfinished");
        drop(std::fs::remove_dir_all(&unfinished));
        self.run("initdb", |command| {
            command
                .args([
                    "--username=proxium",
                    "--auth=trust",
                    "--encoding=UTF8",
                    "--locale=C",
                    "--pgdata",
                ])
                .arg(&unfinished);
        })?;
        std::fs::rename(&unfinished, self.folders.data()).map_err(at(&unfinished))
    }

    fn launch(&self) -> Result<(), Error> {
        let log = self.folders.home.join("server.log");
        // pg_ctl hands its options to a shell, so the folder goes by a variable. The inner quotes are Postgres's.
        let options = r#"-p 5432 -c listen_addresses= -c jit=off -k "\"$PROXIUM_SOCKETS\"""#;
        let started = self.run("pg_ctl", |command| {
            command.args(["start", "--wait", "--silent", "--options", options, "--log"]).arg(&log);
            command.env("PROXIUM_SOCKETS", &self.folders.sockets);
        });
        started.map_err(|error| {
            let log = std::fs::read_to_string(&log).unwrap_or_default();
            let last_lines: Vec<&str> = log.lines().rev().take(5).collect();
            let output =
                last_lines.into_iter().rfold(error.to_string(), |text, line| text + "\n" + line);
            Error::Failed { program: "postgres", output }
        })
    }

    fn run(
        &self,
        program: &'static str,
        arguments: impl FnOnce(&mut Command),
    ) -> Result<(), Error> {
        let path = self.binaries.join(program);
        let mut command = Command::new(&path);
        command
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("LC_ALL", "C")
            .env("PGDATA", self.folders.data());
        // Ctrl-C must reach Proxium alone, which still has events to write.
        command.current_dir("/").stdin(self.lock.try_clone().map_err(at(&path))?).process_group(0);
        if let Some(user) = &self.folders.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        arguments(&mut command);
        let output = command.output().map_err(at(&path))?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::Failed {
            program,
            output: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        })
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let stopped = self.run("pg_ctl", |command| {
            command.args(["stop", "--wait", "--silent", "--mode=fast"]);
        });
        if let Err(error) = stopped {
            tracing::debug!(%error, "the private Postgres was not stopped");
        }
    }
}
