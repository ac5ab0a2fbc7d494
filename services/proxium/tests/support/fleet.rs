//! Separate processes on a Postgres that the test can stop or freeze.

use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proxium_simulator::{Agent, Api};
use proxium_store::cluster::Cluster;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{App, Process, client, eventually, proxium, psql, scratch_with_cluster, succeed};

pub(crate) struct Database {
    cluster: Option<Cluster>,
    pub(crate) url: String,
    dir: TempDir,
}

impl Database {
    /// It has no schema yet.
    pub(crate) fn new() -> Self {
        let dir = scratch_with_cluster();
        let cluster = Cluster::start(dir.path()).unwrap();
        Self { url: cluster.url(), cluster: Some(cluster), dir }
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = proxium(arguments);
        command
            .env("PROXIUM_DATABASE_URL", &self.url)
            .env("PROXIUM_ALLOW_PRIVATE_UPSTREAMS", "true")
            .env("PROXIUM_METRICS_LISTEN", "127.0.0.1:0");
        command
    }

    /// The folder that has the server's socket.
    pub(crate) fn socket_folder(&self) -> String {
        url::Url::parse(&self.url).unwrap().query_pairs().next().unwrap().1.into_owned()
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        psql(&self.url, sql)
    }

    pub(crate) fn stop(&mut self) {
        self.cluster = None;
    }

    pub(crate) fn start(&mut self) {
        self.cluster = Some(Cluster::start(self.dir.path()).unwrap());
    }

    pub(crate) fn freeze(&self) -> Frozen {
        let postmaster =
            std::fs::read_to_string(self.dir.path().join("postgres/data/postmaster.pid")).unwrap();
        let children = self.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
        let frozen = Frozen(
            postmaster
                .lines()
                .take(1)
                .chain(children.lines())
                .map(|id| Pid::from_raw(id.parse().unwrap()))
                .collect(),
        );
        frozen.signal(Signal::SIGSTOP);
        frozen
    }
}

/// Dropping it thaws the server.
pub(crate) struct Frozen(Vec<Pid>);

impl Frozen {
    fn signal(&self, signal: Signal) {
        // A backend may have ended since it was listed.
        self.0.iter().for_each(|process| kill(*process, signal).unwrap_or_default());
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.signal(Signal::SIGCONT);
    }
}

/// The fields stop in this order, the database last.
pub(crate) struct Fleet {
    pub(crate) pods: Vec<Process>,
    pub(crate) control: Process,
    pub(crate) database: Database,
}

impl Fleet {
    pub(crate) fn new(pods: usize, flags: &[&str]) -> Self {
        let database = Database::new();
        let control = Process::start(&mut database.command(&["control"]));
        Self {
            pods: (0..pods)
                .map(|_| Process::start(database.command(&["gateway"]).args(flags)))
                .collect(),
            control,
            database,
        }
    }

    /// A new organisation, whose operations go to the control plane.
    pub(crate) async fn app(&self) -> App {
        let created = succeed(&mut self.database.command(&[
            "org",
            "create",
            "Test",
            "--public-url",
            &self.control.get("url"),
        ]));
        App::of(&serde_json::from_str(&created).unwrap()).await
    }

    /// Waits until every change so far applies on every pod.
    pub(crate) async fn settle(&self) {
        let marker = uuid::Uuid::new_v4().to_string();
        for pod in &self.pods {
            // A pod that is just connecting again misses it.
            eventually("the pod has caught up", async || {
                self.database.sql(&format!("NOTIFY proxium_projects, 'marker {marker}'"));
                pod.log().contains(&marker)
            })
            .await;
        }
    }

    pub(crate) fn agent(&self, app: &App, api: Api) -> Agent {
        let mut agent = app.agent(api);
        agent.url = self.pods[0].get("url");
        agent
    }
}

impl App {
    /// The report, once it has counted this many requests.
    pub(crate) async fn report_of(&self, requests: usize) -> Value {
        let counted =
            async || self.try_op("read_plan_reuse", json!({})).await.1["requests"].as_u64();
        eventually("every call is booked", async || counted().await >= Some(requests as u64)).await;
        let report = self.report().await;
        assert_eq!(report["requests"], requests);
        report
    }
}

impl Process {
    pub(crate) async fn metrics(&self) -> String {
        client().get(self.get("metrics_url")).send().await.unwrap().text().await.unwrap()
    }

    pub(crate) async fn metric(&self, name: &str) -> f64 {
        let metrics = self.metrics().await;
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(&format!("proxium_{name} ")))
            .unwrap_or_else(|| panic!("no {name} in {metrics}"))
            .parse()
            .unwrap()
    }

    pub(crate) async fn readiness(&self) -> (u16, String) {
        let answer = client().get(self.get("url") + "/readyz").send().await.unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    }

    /// The most that has been resident so far.
    pub(crate) fn peak_mb(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }

    pub(crate) fn resident_mb(&self) -> u64 {
        succeed(Command::new("ps").args(["-o", "rss=", "-p", &self.id().to_string()]))
            .trim()
            .parse::<u64>()
            .unwrap()
            / 1024
    }
}
