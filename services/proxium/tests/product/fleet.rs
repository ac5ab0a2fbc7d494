//! Many pods on one Postgres, and their comings and goings.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use proxium_simulator::{Agent, Api, Bill, Move, Provider, Raw, Script, Seen};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::support::*;

/// Nine conversations whose calls go to these pods in turn. Returns which were skipped, and the report.
async fn scenario(fleet: &Fleet, pods: &[Process]) -> (Vec<bool>, Value) {
    let app = fleet.app().await;
    app.set_price().await;
    app.set(json!({"mode": "skip", "min_samples": 4})).await;
    let (mut urls, mut skipped) = (pods.iter().map(|pod| pod.get("url")).cycle(), Vec::new());
    for (number, api) in Api::ALL.into_iter().cycle().take(9).enumerate() {
        fleet.settle().await;
        let mut agent = app.agent(api);
        let last =
            if number > 4 { Move::says("That was not needed.") } else { Move::says("Done.") };
        let mut was_skipped = false;
        for answer in [
            Move::calls([grep().planning(json!([reading("a.rs")]))]),
            Move::calls([read("a.rs")]),
            last,
        ] {
            agent.url = urls.next().unwrap();
            let bill = Bill {
                input: 10,
                cache_read: 5000,
                cache_write: 100,
                output: 50,
                ..Bill::default()
            };
            was_skipped |=
                app.step(&mut agent, Move { bill: Some(bill), ..answer }).await.was_skipped();
            agent.give(&["a.rs"]);
        }
        urls.next();
        skipped.push(was_skipped);
    }
    let report = app.report_of(27).await.to_string();
    let report = regex::Regex::new(", about [^.]* at this rate").unwrap().replace_all(&report, "");
    let timeless = regex::Regex::new(r#""(wait_ms|opens_in_seconds)":\d+"#)
        .unwrap()
        .replace_all(&report, r#""$1":0"#);
    (skipped, serde_json::from_str(&timeless).unwrap())
}

#[tokio::test]
async fn three_pods_in_turn_find_every_plan_and_report_what_one_pod_would() {
    let fleet = Fleet::new(3, &[]);
    let (skipped, report) = scenario(&fleet, &fleet.pods).await;
    // Four samples open the gate, and the third regret closes it.
    assert_eq!(skipped, [false, false, false, false, true, true, true, true, false]);
    assert_has!(report, {"samples": 5, "skips": 4, "regrets": 3, "pairs": [{"gate": "shadow", "samples": 1}]});
    assert_eq!(scenario(&fleet, &fleet.pods[..1]).await, (skipped, report));
}

#[tokio::test]
async fn pods_that_sample_at_once_lose_no_count() {
    let fleet = Fleet::new(3, &[]);
    let (app, _provider) = busy_app(&fleet, "shadow").await;
    let mut agents = JoinSet::new();
    for pod in fleet.pods.iter().cycle().take(9) {
        let mut agent = app.agent(Api::Chat);
        agent.url = pod.get("url");
        agents.spawn(async move {
            for _ in 0..11 {
                agent.ask().await.unwrap();
                agent.give(&["a.rs"]);
            }
        });
    }
    agents.join_all().await;
    assert_has!(app.report_of(99).await, {"samples": 90, "pairs": [{"samples": 90, "matches": 90}]});
}

/// A model that reads for ever, plans each next read, and streams for a while.
fn reader(seen: &Seen) -> Script {
    let step = seen.results().len();
    let next = merged(reading("a.rs"), json!({"args": {"path": format!("{}.rs", step + 1)}}));
    Move {
        delay: Duration::from_millis(20),
        ..thinking([read(&format!("{step}.rs")).planning(json!([next]))])
    }
    .into()
}

pub(crate) async fn busy_app(fleet: &Fleet, mode: &str) -> (App, Provider) {
    let (app, provider) = (fleet.app().await, Provider::forgetful(reader).await.unwrap());
    app.add_provider("mock", &provider, json!({})).await;
    app.set(json!({"mode": mode, "min_samples": 1})).await;
    fleet.settle().await;
    (app, provider)
}

/// Agents behind a load balancer, until it has no pods left.
#[derive(Clone, Default)]
pub(crate) struct Traffic {
    pub(crate) pods: Arc<Mutex<Vec<String>>>,
    /// Each answered call's id, and when it ended.
    pub(crate) answered: Arc<Mutex<Vec<(String, Instant)>>>,
}

impl Traffic {
    /// Each task returns how many of its calls failed, and were then made again.
    pub(crate) fn start(fleet: &Fleet, app: &App) -> (Self, JoinSet<usize>) {
        let traffic = Self {
            pods: Arc::new(Mutex::new(fleet.pods.iter().map(|pod| pod.get("url")).collect())),
            ..Self::default()
        };
        let agents =
            Api::ALL.into_iter().map(|api| traffic.clone().drive(app.agent(api))).collect();
        (traffic, agents)
    }

    async fn drive(self, fresh: Agent) -> usize {
        let (mut agent, mut failures) = (fresh.clone(), 0);
        for turn in 0.. {
            let pods = self.pods.lock().unwrap().clone();
            let Some(url) = pods.iter().cycle().nth(turn) else { break };
            agent.url.clone_from(url);
            let Some(heard) =
                agent.send().await.ok().filter(|heard| heard.status == 200 && !heard.was_cut)
            else {
                failures += 1;
                continue;
            };
            assert!(heard.calls.len() == 1 && !heard.raw.contains("proxium_next"), "{}", heard.raw);
            self.answered.lock().unwrap().push((
                heard.headers["x-proxium-request-id"].to_str().unwrap().to_owned(),
                Instant::now(),
            ));
            agent.keep(&heard);
            agent.give(&["a.rs"]);
            if agent.history.len() > 20 {
                agent = fresh.clone();
            }
        }
        failures
    }

    pub(crate) fn count(&self) -> usize {
        self.answered.lock().unwrap().len()
    }

    pub(crate) async fn goes_on(&self, calls: usize) {
        let until = self.count() + calls;
        eventually("calls are answered", async || self.count() >= until).await;
    }

    pub(crate) async fn stop(&self, agents: JoinSet<usize>) -> usize {
        self.pods.lock().unwrap().clear();
        agents.join_all().await.into_iter().sum()
    }
}

#[tokio::test]
async fn a_rolling_restart_fails_no_call_and_loses_no_event() {
    let flags = ["--shutdown-delay", "2"];
    let mut fleet = Fleet::new(2, &flags);
    let (app, _provider) = busy_app(&fleet, "skip").await;
    let (traffic, agents) = Traffic::start(&fleet, &app);
    for place in 0..2 {
        traffic.goes_on(15).await;
        let new = Process::start(fleet.database.command(&["gateway"]).args(flags));
        let (url, mut old) = (new.get("url"), std::mem::replace(&mut fleet.pods[place], new));
        old.signal(Signal::SIGTERM);
        eventually("it is not ready", async || {
            app.client.get(format!("{}/readyz", old.get("url"))).send().await.unwrap().status()
                == 503
        })
        .await;
        traffic.pods.lock().unwrap()[place] = url;
        eventually("it has stopped", async || old.exited().is_some()).await;
        assert!(old.exited().unwrap().success());
    }
    assert_eq!(traffic.stop(agents).await, 0);
    let report = app.report_of(traffic.count()).await;
    assert!(
        report["skips"].as_u64() > Some(0)
            && report["errors"] == 0
            && report["repairs"] == json!({})
    );
}

#[tokio::test]
async fn on_sigterm_a_pod_takes_no_new_call_and_finishes_and_books_its_streams() {
    let mut fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    fleet.settle().await;
    let mut slow = Raw::events([": first\n\n", "data: [DONE]\n\n"]);
    slow.chunks[1].0 = Duration::from_secs(1);
    app.mock.will(slow);
    let agent = fleet.agent(&app, Api::Chat);
    let response = agent.post(Api::Chat.path()).json(&agent.body()).send().await.unwrap();
    fleet.pods[0].signal(Signal::SIGTERM);
    eventually("it takes no new call", async || {
        client().get(format!("{}/healthz", agent.url)).send().await.is_err()
    })
    .await;
    assert!(response.text().await.unwrap().ends_with("[DONE]\n\n"));
    eventually("it has stopped", async || fleet.pods[0].exited().is_some()).await;
    assert_has!(app.report().await, {"requests": 1, "errors": 0});
}

#[tokio::test]
async fn killing_a_pod_loses_no_conversation_and_only_its_last_events() {
    let mut fleet = Fleet::new(2, &[]);
    let ((on, _one), (off, _other)) =
        (busy_app(&fleet, "skip").await, busy_app(&fleet, "off").await);
    let (traffic, agents) = Traffic::start(&fleet, &on);
    let (mut unwatched, mut ended) = (fleet.agent(&off, Api::Chat), Vec::new());
    for _ in 0..60 {
        ended.push((
            unwatched.send().await.unwrap().headers["x-proxium-request-id"]
                .to_str()
                .unwrap()
                .to_owned(),
            Instant::now(),
        ));
    }
    let booked_up_to = Instant::now();
    ended.extend(traffic.answered.lock().unwrap().iter().cloned());
    let booked = |fleet: &Fleet| -> HashSet<String> {
        fleet.database.sql("SELECT id FROM requests").lines().map(str::to_owned).collect()
    };
    let all_are_booked = |booked: HashSet<String>| ended.iter().all(|(id, _)| booked.contains(id));
    eventually("calls are booked though nothing waits for that", async || {
        all_are_booked(booked(&fleet))
    })
    .await;
    let mut in_flight = fleet.agent(&on, Api::Messages);
    in_flight.ask().await.unwrap();
    in_flight.give(&["a.rs"]);

    fleet.pods[0].stop(Signal::SIGKILL);
    // An agent may note an answer a moment after it was sent.
    let dead_at = Instant::now();
    traffic.pods.lock().unwrap().remove(0);
    (in_flight.url, unwatched.url) = (fleet.pods[1].get("url"), fleet.pods[1].get("url"));
    assert!(
        in_flight.ask().await.unwrap().was_skipped()
            && unwatched.ask().await.unwrap().status == 200
    );
    traffic.goes_on(15).await;
    traffic.stop(agents).await;

    assert!(fleet.pods[1].stop(Signal::SIGTERM).success());
    let booked = booked(&fleet);
    ended.extend(traffic.answered.lock().unwrap().iter().cloned());
    let may_be_lost = |at: &Instant| (booked_up_to..dead_at + Duration::from_secs(1)).contains(at);
    assert!(ended.iter().all(|(id, at)| booked.contains(id) || may_be_lost(at)));
    assert_has!(on.report().await, {"repairs": {}, "regrets": 0});
}

#[tokio::test]
async fn many_processes_migrate_at_once_and_a_newer_schema_is_refused() {
    let database = Database::new();
    std::thread::scope(|scope| {
        for role in ["gateway", "gateway", "control", "worker"] {
            let mut command = database.command(&[role]);
            scope.spawn(move || drop(Process::start(&mut command)));
        }
        succeed(&mut database.command(&["migrate"]));
    });
    database
        .sql("INSERT INTO _sqlx_migrations VALUES (9999, 'from the future', now(), true, '', 0)");
    for role in ["gateway", "control", "worker", "migrate"] {
        assert!(
            complaint(&mut database.command(&[role]))
                .contains("schema is newer than this version of Proxium"),
            "{role}"
        );
    }
}

#[tokio::test]
async fn a_dump_restored_by_an_ordinary_database_owner_gives_the_same_reports() {
    let fleet = Fleet::new(1, &[]);
    let (mut app, _provider) = busy_app(&fleet, "skip").await;
    app.set_price().await;
    let (traffic, agents) = Traffic::start(&fleet, &app);
    traffic.goes_on(20).await;
    traffic.stop(agents).await;
    app.report_of(traffic.count()).await;
    let reports = async |app: &App| {
        [
            app.report().await,
            app.op("list_requests", json!({})).await,
            app.op("list_audit", json!({})).await,
        ]
    };
    let before = reports(&app).await;

    let (mut other, file) = (Database::new(), tempfile::NamedTempFile::new().unwrap());
    other.sql("CREATE ROLE plain LOGIN");
    other.sql("CREATE DATABASE restored OWNER plain");
    other.url = other.url.replace("/postgres?", "/restored?").replace("user=proxium", "user=plain");
    succeed(
        postgres_program("pg_dump")
            .args(["--format=custom", &fleet.database.url, "--file"])
            .arg(file.path()),
    );
    succeed(
        postgres_program("pg_restore")
            .args(["--no-owner", "--exit-on-error", "--dbname", &other.url])
            .arg(file.path()),
    );
    let control = Process::start(&mut other.command(&["control"]));
    app.url = control.get("url");
    assert_eq!(reports(&app).await, before);
}

#[tokio::test]
async fn a_secret_is_rotated_without_losing_provider_keys() {
    const NEW: &str = "another-secret-for-tests-9876543210";
    let mut fleet = Fleet::new(0, &[]);
    let mut app = fleet.app().await;
    app.set_mock(json!({"api_key": "stored"})).await;
    let with = |role: &str, previous: &str| {
        let mut command = fleet.database.command(&[role]);
        command.env("PROXIUM_SECRET", NEW).env("PROXIUM_PREVIOUS_SECRET", previous);
        command
    };
    assert!(complaint(&mut with("reseal", "")).contains("PROXIUM_SECRET is not"));
    succeed(&mut with("reseal", SECRET));
    let (during, after, pod) = (
        Process::start(&mut with("control", SECRET)),
        Process::start(&mut with("control", "")),
        Process::start(&mut with("gateway", "")),
    );

    app.url = during.get("url");
    let new_token = app.op("create_token", json!({"name": "new"})).await["token"].take();
    app.url = after.get("url");
    assert_eq!(
        (
            app.try_op("list_keys", json!({})).await.0,
            app.try_op_as(new_token.as_str().unwrap(), "list_keys", json!({})).await.0
        ),
        (401, 200)
    );
    fleet.pods.push(pod);
    fleet.agent(&app, Api::Messages).send().await.unwrap();
    assert_eq!(app.mock.last().headers["x-api-key"], "stored");
}
