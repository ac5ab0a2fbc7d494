//! The whole product, from outside: idle memory, how soon pods follow a change, rescoring, and the
//! console on a large database.
#![allow(clippy::unwrap_used, clippy::panic, reason = "it uses the tests' helpers")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::sync::Arc;
use std::time::{Duration, Instant};

use proxium_simulator::Api;
use serde_json::json;

use crate::support::*;

#[tokio::main]
async fn main() {
    local_router().await;
    let deployment = Arc::new(Deployment::new());
    tokio::time::sleep(Duration::from_secs(2)).await;
    println!("idle `up`, fresh: {} MB", deployment.process.resident_mb());
    let app = App::within(deployment.clone()).await;
    app.open_gate().await;
    app.owner_session().await.get("/requests").await;
    println!("idle `up`, after calls and a page: {} MB", deployment.process.resident_mb());

    revocation(&app).await;
    rescoring(&app).await;
    large_database(&App::within(deployment).await).await;
}

/// The median and the slowest of some runs.
async fn timed(runs: usize, mut work: impl AsyncFnMut()) -> (Duration, Duration) {
    let mut times = Vec::new();
    for _ in 0..runs {
        let started = Instant::now();
        work().await;
        times.push(started.elapsed());
    }
    times.sort();
    (times[runs / 2], times[runs - 1])
}

async fn local_router() {
    let (dir, mut routers) = (scratch(), Vec::new());
    let start = || {
        Process::start(
            proxium(&["local", "--upstream", "http://127.0.0.1:9/v1", "--state-dir"])
                .arg(dir.path()),
        )
    };
    let (median, slowest) = timed(11, async || routers.push(start())).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    println!(
        "`local` is ready in: median {median:.1?}, slowest {slowest:.1?}; idle: {} MB",
        routers[0].resident_mb()
    );
}

async fn revocation(app: &App) {
    let pods = [(); 3].map(|()| app.deployment().pod());
    let all_answer = async |key: &str, status: u16| {
        for pod in &pods {
            let url = format!("{}/v1/messages/count_tokens", pod.get("url"));
            while app.client.post(&url).bearer_auth(key).send().await.unwrap().status() != status {}
        }
    };
    let (median, slowest) = timed(50, async || {
        let key = app.op("create_key", json!({"name": "k"})).await;
        all_answer(key["key"].as_str().unwrap(), 400).await;
        app.op("revoke_key", json!({"id": key["id"]})).await;
        all_answer(key["key"].as_str().unwrap(), 401).await;
    })
    .await;
    println!(
        "a key is made and revoked, and three pods follow both: median {median:.1?}, slowest {slowest:.1?}"
    );
}

async fn rescoring(app: &App) {
    app.set(json!({"mode": "shadow"})).await;
    let (plan, result) =
        (json!(["a.rs", "b.rs", "c.rs", "d.rs"].map(reading)), "a.rs:1: let x = 1;\n".repeat(500));
    let mut agent = app.agent(Api::Chat);
    for _ in 0..=2000 {
        app.step(&mut agent, read("a.rs").planning(plan.clone())).await;
        agent.give(&[&result]);
        agent.history.drain(1..agent.history.len() - 2);
    }
    app.report().await;
    let (time, _) = timed(1, async || {
        drop(succeed(&mut app.deployment().command(&["worker", "--once", "rescore"])))
    })
    .await;
    let steps = app.op("read_instruction", json!({})).await["rescorings"][0]["steps"].take();
    println!("`worker --once rescore`, {steps} steps with results of 8,000 characters: {time:.0?}");
}

async fn large_database(app: &App) {
    let url = app.deployment().process.get("database_url");
    psql(
        &url,
        "INSERT INTO organisations SELECT gen_random_uuid(), 'seeded' FROM generate_series(1, 997)",
    );
    psql(
        &url,
        "INSERT INTO projects SELECT gen_random_uuid(), id, 'default', (SELECT instruction FROM projects LIMIT 1) FROM organisations WHERE name = 'seeded'",
    );
    let busy =
        app.op("list_projects", json!({})).await["projects"][0]["id"].as_str().unwrap().to_owned();
    let mut session = app.owner_session().await;
    for count in [500_000, 4_500_000] {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/control.sql");
        let variables = [
            format!("--set=busy={busy}"),
            format!("--set=count={count}"),
            "--set=ON_ERROR_STOP=1".to_owned(),
        ];
        succeed(postgres_program("psql").args([&url, "-qX", "--file", script]).args(variables));
        println!(
            "{} projects, {} requests:",
            psql(&url, "SELECT count(*) FROM projects"),
            psql(&url, "SELECT count(*) FROM requests")
        );
        for path in [
            "/requests",
            "/requests?window=30d",
            "/requests?window=30d&source=codex&outcome=skipped",
        ] {
            let (median, slowest) =
                timed(41, async || assert_eq!(session.get(path).await.status, 200)).await;
            println!("  {path}: median {median:.1?}, slowest {slowest:.1?}");
        }
        let today = chrono::Utc::now().date_naive();
        let year = json!({"from": today - chrono::Days::new(364), "to": today, "group_by": ["person", "model"]});
        for (operation, arguments) in [
            ("read_plan_reuse", json!({"window": "30d"})),
            ("read_proof", json!({"window": "30d"})),
            ("read_spend", year),
            ("list_requests", json!({"window": "30d", "sort": "cost"})),
        ] {
            let (median, slowest) =
                timed(41, async || drop(app.op(operation, arguments.clone()).await)).await;
            println!("  {operation} {arguments}: median {median:.1?}, slowest {slowest:.1?}");
        }
        let proof = app.op("read_proof", json!({"window": "30d"})).await;
        println!("  the proof's arms: {} and {}", proof["holdout"], proof["treated"]);
    }
}
