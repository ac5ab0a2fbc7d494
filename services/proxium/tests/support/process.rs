//! The binary, as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub(crate) const SECRET: &str = "a-secret-for-tests-only-0123456789";

pub(crate) fn proxium(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_proxium"));
    command
        .args(arguments)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("PROXIUM_SECRET", SECRET);
    command
        .env("PROXIUM_LISTEN", "127.0.0.1:0")
        .env("PROXIUM_JSON", "1")
        .env("PROXIUM_LOG_LEVEL", "debug")
        .stdin(Stdio::null());
    // Tests share two cores with browsers, and must not lose a plan to a slow moment.
    command.env("PROXIUM_DATABASE_WAIT", "60");
    command
}

pub(crate) fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// What a command that must fail says.
pub(crate) fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

/// A server. Dropping it stops it.
pub(crate) struct Process {
    child: Child,
    /// Its first line.
    pub(crate) ready: Value,
    log: NamedTempFile,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child =
            command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let mut process = Self { child, ready: Value::Null, log };
        process.ready = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("it did not start: {}", process.log()));
        process
    }

    pub(crate) fn get(&self, field: &str) -> String {
        self.ready[field].as_str().unwrap().to_owned()
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id() as i32), signal).unwrap();
    }

    pub(crate) fn exited(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub(crate) fn stop(&mut self, signal: Signal) -> ExitStatus {
        if self.exited().is_none() {
            self.signal(signal);
        }
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Two different signals, so that it does not wait for calls that a test left hanging.
        if self.exited().is_none() {
            self.signal(Signal::SIGINT);
        }
        self.stop(Signal::SIGTERM);
    }
}

/// A folder that Postgres's own user can reach, also when the tests run as root.
pub(crate) fn scratch() -> TempDir {
    tempfile::Builder::new().prefix("proxium-test-").tempdir_in("/tmp").unwrap()
}

pub(crate) fn up(data_dir: &Path) -> Command {
    proxium(&["up", "--allow-sign-up", "--data-dir", data_dir.to_str().unwrap()])
}
