//! A pod's memory limit.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::{Body, Bytes};
use flate2::write::GzEncoder;
use futures_util::StreamExt;
use proxium_simulator::Api;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::support::*;

const MEMORY_MB: u64 = 512;

/// A provider that takes each request, keeps none of it, and answers only when it is let.
#[derive(Clone)]
struct SlowProvider {
    arrived: Arc<AtomicUsize>,
    answers: Arc<Semaphore>,
}

impl SlowProvider {
    fn new() -> Self {
        Self { arrived: Arc::default(), answers: Arc::new(Semaphore::new(0)) }
    }

    /// Returns its base URL.
    async fn serve(self) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let answer = async move |body: Body| {
            body.into_data_stream().count().await;
            self.arrived.fetch_add(1, Ordering::SeqCst);
            self.answers.acquire().await.unwrap().forget();
            axum::Json(json!({"content": [], "stop_reason": "end_turn"}))
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        url
    }
}

fn gzipped(text: String) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap().into()
}

/// The largest body, the one with the most values, and the one with the most turns; each with its encoding.
fn heavy_bodies() -> [(Bytes, &'static str); 3] {
    let large =
        json!({"model": "m", "messages": [{"role": "user", "content": "x".repeat(31 << 20)}]});
    let dense = format!(r#"{{"model":"m","messages":[],"more":[{}0]}}"#, "0,".repeat(3_900_000));
    let turn = r#"{"role":"assistant","content":"a"},{"role":"user","content":"b"},"#;
    let long = format!(r#"{{"model":"m","messages":[{}{{}}]}}"#, turn.repeat(49_000));
    [(large.to_string().into(), "identity"), (gzipped(dense), "gzip"), (gzipped(long), "gzip")]
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn ten_projects_with_the_largest_and_densest_bodies_stop_neither_the_pod_nor_small_calls() {
    let (modest, slow) = (App::new().await, SlowProvider::new());
    let provider = json!({"base_url": slow.clone().serve().await});
    let mut keys = Vec::new();
    for _ in 0..10 {
        let greedy = App::new().await;
        greedy.set_mock(provider.clone()).await;
        greedy.set(json!({"mode": "shadow"})).await;
        keys.push(greedy.key);
    }
    let mut command = modest.deployment().command(&["gateway", "--allow-private-upstreams"]);
    let pod = Process::start(command.env("PROXIUM_MEMORY_MB", MEMORY_MB.to_string()));
    let mut small = modest.agent(Api::Messages);
    small.url = pod.get("url");

    for (body, encoding) in heavy_bodies() {
        let refused = Arc::new(AtomicUsize::new(0));
        let before = slow.arrived.load(Ordering::SeqCst);
        let mut calls = JoinSet::new();
        for key in keys.iter().cycle().take(30) {
            let request = client().post(pod.get("url") + "/v1/messages").bearer_auth(key);
            let sending = request.header("content-encoding", encoding).body(body.clone()).send();
            let refused = refused.clone();
            calls.spawn(async move {
                let status = sending.await.unwrap().status().as_u16();
                refused.fetch_add((status == 429).into(), Ordering::SeqCst);
                status
            });
        }
        let waiting = || slow.arrived.load(Ordering::SeqCst) - before;
        eventually("each call waits or is refused", async || {
            waiting() + refused.load(Ordering::SeqCst) == 30
        })
        .await;
        assert_eq!(small.send().await.unwrap().status, 200);
        assert!(pod.peak_mb() < MEMORY_MB * 3 / 2, "{} MB", pod.peak_mb());
        assert!((1..30).contains(&waiting()), "{}", waiting());

        slow.answers.add_permits(waiting());
        let answered = calls.join_all().await.into_iter().filter(|status| *status == 200).count();
        assert_eq!(answered, waiting(), "the calls under way finish");
    }
}

#[tokio::test]
async fn a_request_that_no_idle_pod_could_hold_is_told_so() {
    let app = App::new().await;
    let mut command = app.deployment().command(&["gateway", "--allow-private-upstreams"]);
    let pod = Process::start(command.env("PROXIUM_MEMORY_MB", "64"));
    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    agent.system = "x".repeat(30 << 20);
    let heard = agent.send().await.unwrap();
    assert!(heard.status == 413 && heard.raw.contains("--memory-mb"), "{}", heard.raw);
}
