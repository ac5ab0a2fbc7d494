//! Claude Code under the autopilot, which watches its traffic before it adds anything.

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Response, Uri};
use proxium_simulator::{Call, Move, Provider, Seen};
use serde_json::json;

use crate::support::*;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools};

/// More than the autopilot decides by.
const LONG_RUN: usize = 210;

/// Stands between the agent and the gateway. Returns the bodies that pass.
async fn listen_in(app: &mut App) -> Arc<Mutex<Vec<Bytes>>> {
    let bodies = Arc::<Mutex<Vec<Bytes>>>::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let gateway =
        std::mem::replace(&mut app.url, format!("http://{}", listener.local_addr().unwrap()));
    let kept = bodies.clone();
    let pass_on = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        kept.lock().unwrap().push(body.clone());
        let request =
            client().request(method, format!("{gateway}{uri}")).headers(headers).body(body);
        Response::from(request.send().await.unwrap()).map(Body::new)
    };
    let routes = axum::Router::new().fallback(pass_on).layer(DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(listener, routes).into_future());
    bodies
}

/// `step` gives the calls of each answer. A long run comes first, and then a short one.
async fn work(
    app: &App,
    place: &Workplace,
    step: impl Fn(usize, &Seen) -> Vec<Call> + Send + Sync + 'static,
) -> Provider {
    let provider = crate::local::scripted(move |seen| {
        let answers =
            seen.history().iter().filter(|message| message["role"] == "assistant").count();
        let length = if seen.contains("A long task") { LONG_RUN } else { 6 };
        if has_tools(seen) && answers < length {
            Move::calls(step(answers, seen))
        } else {
            Move::says(LAST_WORDS)
        }
    })
    .await;
    app.add_provider("mock", &provider, json!({"passthrough": true, "profile": "anthropic"})).await;
    app.op("set_autopilot", json!({"source": "*", "mode": "on"})).await;
    app.set(json!({"min_samples": 1})).await;
    for task in ["A long task", "A short task"] {
        let printed = place
            .run(app, &provider, "Claude Code", &format!("-p '{task} on a.txt and b.txt.'"))
            .await;
        assert!(printed.contains(LAST_WORDS), "{printed}");
    }
    provider
}

fn read_in(place: &Workplace, file: &str) -> Call {
    Call::new("Read", json!({"file_path": place.repository().join(file)}))
}

fn shell(command: &str) -> Call {
    Call::new("Bash", json!({"command": command}))
}

#[tokio::test]
async fn one_that_makes_all_its_reads_at_once_is_never_touched() {
    let (mut app, place) = (App::new().await, Workplace::new());
    let sent = listen_in(&mut app).await;
    let reads = vec![read_in(&place, "a.txt"), read_in(&place, "b.txt")];
    let provider =
        work(
            &app,
            &place,
            move |step, _| if step == 0 { reads.clone() } else { vec![shell("sleep 0")] },
        )
        .await;

    let arrived: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    assert!(
        arrived.len() > LONG_RUN
            && arrived.iter().all(|seen| sent.lock().unwrap().contains(&seen.raw))
    );
    assert_has!(app.op("read_autopilot", json!({})).await["apps"][0]["savers"][0], {"state": "watching"});
}

#[tokio::test]
async fn one_that_searches_and_then_reads_is_found_sampled_and_skips() {
    let (app, place) = (App::new().await, Workplace::new());
    let read = read_in(&place, "a.txt");
    let plan = json!([{"tool": read.name, "args": read.args, "guard": {"contains": "a.txt"}}]);
    let search = shell("sleep 0; grep -l b.txt a.txt");
    let step = move |step: usize, seen: &Seen| match step % 2 {
        0 if seen.is_instructed() => vec![search.clone().planning(plan.clone())],
        0 => vec![search.clone()],
        _ => vec![read.clone()],
    };
    let provider = work(&app, &place, step).await;

    assert!(
        provider.seen().iter().all(|seen| !(seen.contains("A long task") && seen.is_instructed()))
    );
    assert_has!(app.report().await, {"samples": 1, "matches": 1, "skips": 2, "regrets": 0, "errors": 0});
}
