//! The compose file's commands and variables, run as plain processes.

use std::process::Command;

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_compose_files_services_make_a_working_fleet() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let mut compose = Command::new("docker-compose");
    compose.args(["--env-file", "/dev/null", "config", "--format", "json"]).current_dir(root);
    compose
        .env_clear()
        .env("PATH", format!("{}:{root}/target/tools/bin", std::env::var("PATH").unwrap()));
    compose.envs([
        ("PROXIUM_SECRET", SECRET),
        ("POSTGRES_PASSWORD", "unused"),
        ("PROXIUM_ALLOW_PRIVATE_UPSTREAMS", "true"),
    ]);
    let (file, database): (Value, _) =
        (serde_json::from_str(&succeed(&mut compose)).unwrap(), Database::new());
    let service = |name: &str| {
        let (service, mut command) = (&file["services"][name], proxium(&[]));
        command
            .args(service["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()))
            .env_remove("PROXIUM_SECRET");
        command.envs(
            service["environment"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| (name, value.as_str().unwrap())),
        );
        // Only the addresses differ from the containers'.
        command.env("PROXIUM_DATABASE_URL", &database.url).env("PROXIUM_LISTEN", "127.0.0.1:0");
        command
    };
    succeed(&mut service("migrate"));
    let roles = ["control", "worker", "gateway-1", "gateway-2"]
        .map(|name| Process::start(&mut service(name)));
    for role in &roles {
        assert_eq!(client().get(role.get("url") + "/readyz").send().await.unwrap().status(), 200);
        assert!(
            role.log().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()),
            "{}",
            role.log()
        );
    }

    let [control, _worker, pods @ ..] = roles;
    let fleet = Fleet { pods: pods.into(), control, database };
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;
    let mut agent = fleet.agent(&app, Api::Chat);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
    agent.give(&["a.rs"]);
    agent.url = fleet.pods[1].get("url");
    app.step(&mut agent, read("a.rs")).await;
    assert_has!(app.report_of(2).await, {"matches": 1});
}
