//! Postgres goes away.

use std::time::Duration;

use proxium_simulator::Api;
use serde_json::json;

use crate::fleet::{Traffic, busy_app};
use crate::support::*;

const OUTAGE: Duration = Duration::from_secs(30);

async fn survive(take_away: impl AsyncFnOnce(&mut Database, &dyn Fn() -> tokio::time::Sleep)) {
    let mut fleet = Fleet::new(2, &["--database-wait", "0.2"]);
    let (app, _provider) = busy_app(&fleet, "skip").await;
    let (traffic, agents) = Traffic::start(&fleet, &app);
    traffic.goes_on(60).await;
    let (answered, memory) = (traffic.count(), fleet.pods[0].resident_mb());

    take_away(&mut fleet.database, &|| tokio::time::sleep(OUTAGE)).await;
    let pod = &fleet.pods[0];
    assert!(traffic.count() > answered + 100, "calls went on");
    assert!(pod.metric("unreadable_journal_total").await > 0.0 && pod.resident_mb() < memory + 64);
    // The pod's own limit is 200 ms. The few calls allowed past 250 are for a busy test machine's scheduler.
    let in_time = pod.metric("database_wait_seconds_bucket{le=\"0.25\"}").await
        / pod.metric("database_wait_seconds_count").await;
    assert!(in_time > 0.9, "{in_time}");

    traffic.goes_on(15).await;
    assert_eq!(traffic.stop(agents).await, 0);
    let report = app.report_of(traffic.count()).await;
    assert_has!(report, {"errors": 0, "dropped_events": 0});
    assert_eq!(fleet.database.sql("SELECT count(*) FROM requests"), traffic.count().to_string());

    // The pods listen again.
    app.set(json!({"mode": "off"})).await;
    app.set_mock(json!({})).await;
    fleet.settle().await;
    fleet.agent(&app, Api::Chat).send().await.unwrap();
    assert!(!app.mock.last().is_instructed());
}

/// Both at once, since each is mostly waiting.
#[test]
fn with_postgres_stopped_or_frozen_for_30_seconds_calls_go_on_and_are_counted_once_afterwards() {
    let runtime = || {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            runtime().block_on(survive(async |database, wait| {
                database.stop();
                wait().await;
                database.start();
            }));
        });
        runtime().block_on(survive(async |database, wait| {
            let _frozen = database.freeze();
            wait().await;
        }));
    });
}

#[tokio::test]
async fn past_its_buffer_a_pod_drops_records_and_says_how_many() {
    let mut fleet = Fleet::new(1, &["--database-wait", "0.01", "--event-buffer-mb", "1"]);
    let app = fleet.app().await;
    fleet.settle().await;
    fleet.database.stop();
    assert_eq!(
        app.client
            .get(format!("{}/readyz", fleet.pods[0].get("url")))
            .send()
            .await
            .unwrap()
            .status(),
        200
    );

    let (agent, pod) = (fleet.agent(&app, Api::Chat), &fleet.pods[0]);
    for _ in 0..600 {
        assert_eq!(agent.send().await.unwrap().status, 200);
    }
    let dropped = pod.metric("dropped_events_total").await as usize;
    assert!(dropped > 0 && pod.metric("buffered_event_bytes").await <= 1_048_576.0);
    let mut stranger = agent.clone();
    stranger.headers = vec![("x-api-key", "pxk_unknown".into())];
    assert_eq!(stranger.send().await.unwrap().status, 401, "authentication never fails open");

    fleet.database.start();
    assert_has!(app.report_of(600 - dropped).await, {"dropped_events": dropped});
    assert_has!(app.op("read_spend", json!({})).await["total"], {"dropped_requests": dropped});
}

#[tokio::test]
async fn with_the_journal_unreadable_a_bound_conversation_gets_its_apps_present_injection() {
    let mut fleet = Fleet::new(2, &["--database-wait", "2"]);
    let (app, _provider) = busy_app(&fleet, "shadow").await;
    let mut agent = fleet.agent(&app, Api::Messages);
    agent.ask().await.unwrap();
    agent.give(&["a.rs"]);
    fleet.database.stop();
    agent.url = fleet.pods[1].get("url");
    assert_eq!(agent.ask().await.unwrap().status, 200);
    fleet.database.start();
    assert_has!(app.report_of(2).await, {"repairs": {}, "plans": {"instructed_answers": 2}});
}

#[tokio::test]
async fn a_pod_reads_no_journal_for_a_conversation_that_it_serves_but_does_after_a_rewind() {
    let mut fleet = Fleet::new(1, &["--database-wait", "0.2"]);
    let mut runs = Vec::new();
    for keep_plans in [true, false] {
        let app = fleet.app().await;
        app.set(json!({"mode": "shadow", "keep_plans": keep_plans})).await;
        fleet.settle().await;
        runs.push((vec![fleet.agent(&app, Api::Chat)], app));
    }
    let mut three_steps = async || {
        for (states, app) in &mut runs {
            for _ in 0..3 {
                let mut agent = states.last().unwrap().clone();
                app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
                agent.give(&["a.rs"]);
                states.push(agent);
            }
        }
    };
    three_steps().await;
    fleet.database.stop();
    three_steps().await;
    assert_eq!(fleet.pods[0].metric("unreadable_journal_total").await, 0.0);

    for (states, app) in &runs {
        app.mock.assert_grew(6);
        // What the database has not got stays in the pod.
        states[4].send().await.unwrap();
    }
    assert_eq!(fleet.pods[0].metric("unreadable_journal_total").await, 0.0);
    assert_eq!(runs[1].0[1].send().await.unwrap().status, 200);
    assert_eq!(fleet.pods[0].metric("unreadable_journal_total").await, 1.0);
    fleet.database.start();
}
