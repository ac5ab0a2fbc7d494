//! No tenant can stop a pod. The benchmark `hostile` measures how much one can slow it.

use axum::body::Bytes;
use nix::sys::signal::Signal;
use proxium_simulator::{Api, End, Move, Raw};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn hostile_schemas_guards_plans_and_streams_all_end_and_are_booked() {
    let fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow", "wide": true, "min_fill_bp": 0})).await;
    app.set_pruning(json!({"mode": "on"})).await;
    fleet.settle().await;
    let mut calls = 0;
    for seed in 0..48 {
        calls += Hostile::draw(seed, 40).run(&app, &fleet.pods[0].get("url")).await;
    }
    assert_has!(app.report_of(calls).await, {"dropped_events": 0});
    assert!(!fleet.pods[0].log().contains("panicked"));
}

#[tokio::test]
async fn a_schema_or_a_guard_that_is_too_costly_to_check_selects_nothing() {
    let app = App::skipping().await;
    let mut agent = app.planned(Api::Chat).await;
    for _ in 0..30 {
        let inner = agent.tools[0].1.take();
        agent.tools[0].1 =
            json!({"allOf": [inner], "unevaluatedProperties": false, "properties": {"p": {}}});
    }
    assert!(!agent.send().await.unwrap().was_skipped());

    let strings: Vec<String> = (0..6000).map(|n| format!("b{n}")).collect();
    let plan = json!([merged(reading("a.rs"), json!({"guard": {"not_contains": strings}}))]);
    for (bytes, samples) in [(7 << 20, 1), (100, 2)] {
        app.planned_with(Api::Chat, plan.clone(), &"a".repeat(bytes)).await.send().await.unwrap();
        assert_has!(app.report().await, {"samples": samples});
    }
}

#[tokio::test]
async fn endless_deltas_for_a_chat_call_end_the_stream_and_take_little_memory() {
    let fleet = Fleet::new(1, &[]);
    let (app, pod) = (fleet.app().await, &fleet.pods[0]);
    fleet.settle().await;
    let before = pod.peak_mb();
    for (arguments, field) in [("{}", "arguments"), ("{}", "name"), ("{", "arguments")] {
        let chunk = |function| {
            let delta = json!({"tool_calls": [{"index": 0, "function": function}]});
            Bytes::from(format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]})))
        };
        let deltas = std::iter::repeat_n(chunk(json!({field: "x".repeat(100_000)})), 1000);
        let chunks =
            [chunk(json!({"name": "read", "arguments": arguments}))].into_iter().chain(deltas);
        app.mock.will(Raw { end: End::Hang, ..Raw::events(chunks) });
        let agent = fleet.agent(&app, Api::Chat);
        let answer = agent.post(Api::Chat.path()).json(&agent.body()).send().await.unwrap();
        assert!(answer.bytes().await.is_err());
    }
    assert!(pod.peak_mb() < before + 128);
}

#[tokio::test]
async fn answers_full_of_plans_do_not_fill_the_buffer_for_records() {
    let fleet = Fleet::new(1, &["--event-buffer-mb", "1"]);
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;
    let plan = json!([merged(reading("a.rs"), json!({"args": {"path": "x".repeat(60_000)}}))]);
    let mut agent = fleet.agent(&app, Api::Chat);
    agent.stream = false;
    assert_eq!(
        app.step(&mut agent, Move::calls(vec![grep().planning(plan); 50])).await.calls.len(),
        50
    );
    assert_has!(app.report_of(1).await, {"dropped_events": 0});
}

#[tokio::test]
async fn silent_connections_are_closed_by_every_server_and_hold_up_no_drain() {
    let mut fleet = Fleet::new(1, &[]);
    let connect = async |url: String, sent: &str| {
        let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        socket
    };
    let mut sockets = Vec::new();
    for url in
        [fleet.pods[0].get("url"), fleet.pods[0].get("metrics_url"), fleet.control.get("url")]
    {
        sockets
            .extend([connect(url.clone(), "").await, connect(url, "POST /v1/messages HT").await]);
    }
    for mut socket in sockets {
        let closing = tokio::time::timeout(std::time::Duration::from_secs(120), socket.read_u8());
        assert!(closing.await.unwrap().is_err());
    }

    let pod = &mut fleet.pods[0];
    let _silent = connect(pod.get("url"), "POST /v1/messages HT").await;
    pod.signal(Signal::SIGTERM);
    eventually("the pod has stopped", async || pod.exited().is_some()).await;
}
