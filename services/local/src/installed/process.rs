//! The router's process, and what other processes on this machine tell.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Serialize;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind, Users};
use tokio::net::TcpStream;

use super::claude_address::CLAUDE_URL;
use super::{InstallError, Installed};

const POLL: Duration = Duration::from_millis(50);
const POLLS: usize = 400;
/// The ids that systems give to people.
const PEOPLE: std::ops::Range<u32> =
    if cfg!(target_os = "macos") { 501..60_000 } else { 1000..60_000 };

fn client() -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(10)).build()
}

impl Installed {
    /// An error if something else has its port. That gets no secret, only a challenge.
    pub async fn is_running(&self) -> Result<bool, InstallError> {
        if TcpStream::connect(self.listen).await.is_err() {
            return Ok(false);
        }
        let challenge = uuid::Uuid::new_v4().to_string();
        let answer = async {
            client()?
                .get(format!("{}/_router/proof/{challenge}", self.url()))
                .send()
                .await?
                .text()
                .await
        };
        match answer.await {
            Ok(proof) if proof == self.proof(&challenge) => Ok(true),
            _ if TcpStream::connect(self.listen).await.is_err() => Ok(false),
            _ => Err(InstallError::PortHeld(self.listen.to_string())),
        }
    }

    /// Does nothing if it runs already. Of two that start at once, one gets the port and serves both.
    pub async fn start(&self) -> Result<(), InstallError> {
        if self.is_running().await? {
            return Ok(());
        }
        let log_path = self.state_dir.join("router.log");
        let log = std::fs::File::create(&log_path)
            .map_err(|error| InstallError::file(&log_path, error))?;
        let mut router = Command::new(self.binary());
        // It serves every repository, so nothing that one of them sets may steer it.
        router
            .arg("router")
            .arg("--state-dir")
            .arg(&self.state_dir)
            .env_clear()
            .envs(&self.environment)
            .current_dir("/");
        router.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).process_group(0);
        router.spawn().map_err(|error| InstallError::file(&self.binary(), error))?;
        for _ in 0..POLLS {
            tokio::time::sleep(POLL).await;
            if self.is_running().await? {
                return Ok(());
            }
        }
        Err(InstallError::NotStarted(log_path))
    }

    /// Returns whether it was running.
    pub(super) async fn stop(&self) -> bool {
        let was_running =
            matches!(self.is_running().await, Ok(true)) && self.tell("stop", &()).await.is_ok();
        for _ in 0..POLLS {
            if !was_running || TcpStream::connect(self.listen).await.is_err() {
                break;
            }
            tokio::time::sleep(POLL).await;
        }
        was_running
    }

    /// Only for a router that has proved itself.
    pub(super) async fn tell(
        &self,
        route: &str,
        message: &impl Serialize,
    ) -> Result<(), InstallError> {
        let told = async {
            let request = client()?.post(format!("{}/_router/{route}", self.url()));
            request.bearer_auth(&self.secret).json(message).send().await?.error_for_status()
        };
        told.await
            .map(drop)
            .map_err(|error| InstallError::Other(format!("the router did not answer: {error}")))
    }
}

/// Their names. `None` if there are none.
pub(super) fn other_users() -> Option<String> {
    let system = processes(ProcessRefreshKind::nothing().with_user(UpdateKind::Always))?;
    let own = system.process(sysinfo::get_current_pid().ok()?)?.user_id()?;
    let users = Users::new_with_refreshed_list().ok()?;
    let others: Vec<&str> = users
        .iter()
        .filter(|user| user.id() != own && PEOPLE.contains(user.id()))
        .map(|user| user.name())
        .collect();
    (!others.is_empty()).then(|| others.join(", "))
}

fn processes(details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
    Some(system)
}

fn with_environments() -> Option<System> {
    processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always))
}

fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a str> {
    process.environ().iter().find_map(|entry| entry.to_str()?.strip_prefix(name)?.strip_prefix('='))
}

/// What a variable was when an agent started.
pub(super) enum Given {
    Value(String),
    Nothing,
    /// It has inherited the router's address, and whoever had the original may be its ancestor no more.
    Unknown,
}

/// What a variable was before an agent's settings replaced it with `replacement`, for that agent or one that started it.
pub(super) fn original_variable(agent: u32, name: &str, replacement: &str) -> Given {
    let Some(system) = with_environments() else { return Given::Unknown };
    let lineage = std::iter::successors(system.process(Pid::from_u32(agent)), |process| {
        system.process(process.parent()?)
    });
    let values = lineage.map(|process| variable(process, name).filter(|value| !value.is_empty()));
    match values.enumerate().find(|(_, value)| *value != Some(replacement)) {
        Some((_, Some(value))) => Given::Value(value.to_owned()),
        Some((0, None)) => Given::Nothing,
        _ => Given::Unknown,
    }
}

/// Whether some process was started with this router's address, as an agent's background session is.
pub fn is_in_use_by_a_process(router: &str) -> bool {
    let has_address = |process: &Process| variable(process, CLAUDE_URL) == Some(router);
    with_environments().is_some_and(|system| system.processes().values().any(has_address))
}
