//! Behind a real PgBouncer.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use nix::unistd::Uid;
use proxium_simulator::Api;
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

struct Pooler {
    url: String,
    child: Child,
    _dir: TempDir,
}

impl Pooler {
    async fn before(database: &Database, mode: &str) -> Self {
        let (dir, folder) = (scratch(), database.socket_folder());
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let settings = format!(
            "[databases]\npostgres = host={folder} user=proxium\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\ndefault_pool_size = 60\n",
            address.port()
        );
        let file = dir.path().join("pgbouncer.ini");
        std::fs::write(&file, settings).unwrap();
        let mut command = Command::new("pgbouncer");
        if Uid::effective().is_root() {
            let owner = succeed(Command::new("stat").args(["--format=%U", &folder]));
            command.args(["--user", owner.trim()]);
        }
        command
            .arg(file)
            .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .stderr(Stdio::null());
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("pgbouncer: {error}; `make test` installs it"));
        eventually("PgBouncer listens", async || TcpStream::connect(address).is_ok()).await;
        Self { url: format!("postgresql://proxium@{address}/postgres"), child, _dir: dir }
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[tokio::test]
async fn in_session_mode_one_pod_finds_the_plan_that_another_stored() {
    let fleet = Fleet::new(0, &[]);
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow"})).await;
    let pooler = Pooler::before(&fleet.database, "session").await;
    let start = |()| {
        Process::start(
            fleet.database.command(&["gateway"]).env("PROXIUM_DATABASE_URL", &pooler.url),
        )
    };
    let pods = [(); 2].map(start);
    let mut agent = app.agent(Api::Chat);
    for (pod, answer) in pods.iter().zip([grep().planning(json!([reading("a.rs")])), read("a.rs")])
    {
        agent.url = pod.get("url");
        app.step(&mut agent, answer).await;
        agent.give(&["a.rs"]);
    }
    assert_has!(app.report_of(2).await, {"matches": 1});
}

#[tokio::test]
async fn in_transaction_mode_a_pod_does_not_start_and_says_why() {
    let database = Database::new();
    let pooler = Pooler::before(&database, "transaction").await;
    let said = complaint(database.command(&["gateway"]).env("PROXIUM_DATABASE_URL", &pooler.url));
    assert!(said.contains("pool_mode = session"), "{said}");
}
