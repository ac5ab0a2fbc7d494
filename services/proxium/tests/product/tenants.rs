//! One tenant's work, or an outage, costs the others nothing.

use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use proxium_simulator::{Api, Move};
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};

use crate::support::*;

/// Holds the locks that these statements take, until it is dropped.
async fn holding(url: &str, sql: &str) -> PgConnection {
    let mut connection = PgConnection::connect(url).await.unwrap();
    connection.execute(AssertSqlSafe(format!("BEGIN; {sql}"))).await.unwrap();
    connection
}

#[tokio::test]
async fn deleting_a_project_touches_no_books_and_its_last_calls_count_for_the_organisation() {
    let app = App::new().await;
    app.set_price().await;
    app.op("set_budget", json!({"scope": "organisation", "usd": 100})).await;
    app.op("create_project", json!({"name": "stays"})).await;
    let (id, url) = (app.project_id().await, app.deployment().process.get("database_url"));
    app.status_with(&app.key).await;
    let spent = async || {
        app.op("list_budgets", json!({})).await["budgets"][0]["spent_usd"].as_f64().unwrap()
    };
    let first = spent().await;

    app.mock.will(Move { delay: Duration::from_secs(2), ..Move::says("Done.") });
    let delete = async {
        eventually("a call is under way", async || app.mock.calls() == 2).await;
        let locks = ["requests", "rollups"]
            .map(|table| format!("SELECT FROM {table} WHERE project_id = '{id}' FOR KEY SHARE;"));
        let _held = holding(&url, &locks.concat()).await;
        app.op("delete_project", json!({"project": "default", "confirm": "default"})).await
    };
    assert_eq!(tokio::join!(app.status_with(&app.key), delete).0, 200);
    assert!(first > 0.0 && spent().await > first);
}

#[tokio::test]
async fn with_postgres_away_a_budget_holds_and_a_long_conversation_is_booked_whole() {
    let mut fleet = Fleet::new(1, &["--database-wait", "0.01", "--event-buffer-mb", "4"]);
    let (capped, pruning) = (fleet.app().await, fleet.app().await);
    let _model = capped.dear_model().await;
    capped.op("set_budget", json!({"scope": "project", "usd": 3})).await;
    pruning.set_pruning(json!({"mode": "on", "min_output_chars": 200})).await;
    fleet.settle().await;
    let mut agent = fleet.agent(&pruning, Api::Chat);
    let output = "x".repeat(200);
    let mut step = async |calls: usize| {
        let answer = Move::calls((0..calls).map(|_| read("a.rs")));
        assert_eq!(pruning.step(&mut agent, answer).await.status, 200);
        agent.give(&vec![output.as_str(); calls]);
    };
    for _ in 0..10 {
        step(30).await;
    }
    pruning.report_of(10).await;

    fleet.database.stop();
    for status in [200, 200, 200, 429] {
        assert_eq!(capped.status_at(&fleet.pods[0].get("url"), &capped.key).await, status);
    }
    for _ in 0..150 {
        step(1).await;
    }
    assert_eq!(fleet.pods[0].metric("dropped_events_total").await, 0.0);
    fleet.database.start();
    pruning.report_of(160).await;
}

#[tokio::test]
async fn exports_take_turns_in_bounded_memory_and_one_that_is_too_large_says_how_to_narrow_it() {
    let fleet = Fleet::new(0, &[]);
    let (large, other) = (fleet.app().await, fleet.app().await);
    fleet.database.sql(&year_of_spend(&large.project_id().await, 130, 1));
    let session = large.owner_session().await;
    let today = chrono::Utc::now().date_naive();
    let year =
        json!({"from": today - chrono::Days::new(364), "to": today, "group_by": ["person", "day"]});
    let path = format!("/spend.csv?from={}&to={today}", text_of(&year, "from"));
    let before = fleet.control.peak_mb();

    let held = holding(&fleet.database.url, "LOCK spend_sums").await;
    let exports =
        join_all((0..8).map(async |_| session.clone().get(&path).await.text.lines().count()));
    let meanwhile = async {
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        eventually("an export waits", async || fleet.database.sql(waiting) != "0").await;
        for app in [&large, &other] {
            app.op("create_key", json!({"name": "k"})).await;
        }
        assert_eq!(
            (fleet.control.readiness().await.0, fleet.database.sql(waiting)),
            (200, "1".to_owned())
        );
        drop(held);
    };
    assert_eq!(tokio::join!(exports, meanwhile).0, [130 * 365 + 2; 8]);
    assert!(
        fleet.control.peak_mb() < before + 100,
        "{before} MB, then {}",
        fleet.control.peak_mb()
    );

    let mcp = crate::mcp::Mcp::connect(&large.url, &large.token).await.unwrap();
    assert!(
        crate::mcp::text(&mcp.call("read_spend", year).await)
            .contains("choose fewer groups or fewer days")
    );
}

#[tokio::test]
async fn a_key_or_a_budget_loads_no_project_and_waits_for_none() {
    let fleet = Fleet::new(1, &[]);
    let (busy, other) = (fleet.app().await, fleet.app().await);
    let _model = other.dear_model().await;
    fleet.settle().await;
    let status = async |key: &str| other.status_at(&fleet.pods[0].get("url"), key).await;

    // Loading any project reads this table.
    let _held = holding(&fleet.database.url, "LOCK routes").await;
    fleet
        .database
        .sql(&format!("SELECT pg_notify('proxium_projects', '{}')", busy.project_id().await));
    let key = other.op("create_key", json!({"name": "k"})).await;
    assert_eq!(status(text_of(&key, "key")).await, 200);
    other.op("revoke_key", json!({"id": key["id"]})).await;
    eventually("the key stops", async || status(text_of(&key, "key")).await == 401).await;
    other.op("set_budget", json!({"scope": "project", "usd": 0})).await;
    eventually("the budget holds", async || status(&other.key).await == 429).await;
}

#[tokio::test]
async fn all_pods_share_a_keys_limit_on_requests() {
    let fleet = Fleet::new(3, &[]);
    let app = fleet.app().await;
    fleet.settle().await;
    let key = app.op("create_key", json!({"name": "k", "requests_per_minute": 3})).await;
    for pod in fleet.pods.iter().cycle().take(9) {
        app.status_at(&pod.get("url"), text_of(&key, "key")).await;
    }
    assert!((3..=4).contains(&app.mock.calls()), "{}", app.mock.calls());
}

#[tokio::test]
async fn metrics_have_the_spend_and_the_net_of_the_reports() {
    let fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    let _model = app.dear_model().await;
    app.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;
    fleet.agent(&app, Api::Chat).send().await.unwrap();
    let labels =
        format!(r#"{{project="{}",app="default",model="simulated"}}"#, app.project_id().await);
    eventually("it is counted", async || fleet.pods[0].metrics().await.contains(&labels)).await;
    let usd = async |name: &str| fleet.pods[0].metric(&format!("{name}_usd_total{labels}")).await;
    let net = usd("saved").await - usd("lost").await;
    assert!(net < 0.0);
    assert_has!(app.op("read_spend", json!({})).await["total"], {"spend_usd": usd("spend").await, "net_all_in_usd": net});
}

#[test]
fn up_starts_at_once_after_a_kill_at_any_point_of_its_first_start() {
    for pause_ms in [100, 400, 900] {
        let dir = scratch();
        let mut first = up(dir.path()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(pause_ms));
        first.kill().unwrap();
        first.wait().unwrap();
        assert!(Process::start(&mut up(dir.path())).stop(Signal::SIGTERM).success());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn postgres_is_verified_against_the_authority_in_pgsslrootcert() {
    let database = Database::new();
    let socket = format!("{}/.s.PGSQL.5432", database.socket_folder());
    let (acceptor, authority) = tls_acceptor(b"postgresql");
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (acceptor, socket) = (acceptor.clone(), socket.clone());
            tokio::spawn(async move {
                // The client asks for TLS in eight bytes.
                client.read_u64().await?;
                client.write_all(b"S").await?;
                let mut server = tokio::net::UnixStream::connect(socket).await?;
                copy_bidirectional(&mut acceptor.accept(client).await?, &mut server).await
            });
        }
    });
    let [user, name] =
        ["user", "current_database()"].map(|what| database.sql(&format!("SELECT {what}")));
    let mut command = proxium(&["migrate"]);
    command.env(
        "PROXIUM_DATABASE_URL",
        format!("postgres://{user}@localhost:{port}/{name}?sslmode=verify-full"),
    );
    assert!(complaint(&mut command).contains("certificate"));
    succeed(command.env("PGSSLROOTCERT", authority.path()));
}
