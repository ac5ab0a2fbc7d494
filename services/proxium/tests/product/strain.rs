//! Providers and agents that misbehave, and tenants that take too much.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use proxium_simulator::{Api, End, Raw};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

fn open_files(pod: &Process) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", pod.id())).unwrap().count()
}

#[tokio::test]
async fn bad_providers_and_bad_agents_leave_no_task_connection_or_memory_behind() {
    let fleet = Fleet::new(1, &["--upstream-timeout", "2"]);
    let (app, pod) = (fleet.app().await, &fleet.pods[0]);
    app.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;
    let agent = fleet.agent(&app, Api::Messages);
    let held = format!(
        "data: {}\n\n",
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "x".repeat(500_000)}})
    );
    let begin = async |answer: Raw| {
        app.mock.will(answer);
        client()
            .post(format!("{}/v1/messages", agent.url))
            .bearer_auth(&app.key)
            .json(&agent.body())
            .send()
            .await
            .unwrap()
    };
    let round = async || {
        drop(begin(Raw { end: End::Hang, ..Raw::events([held.clone()]) }).await);
        assert!(
            begin(Raw { end: End::Cut, ..Raw::events([held.clone()]) })
                .await
                .bytes()
                .await
                .is_err()
        );
        assert_eq!(
            begin(Raw::events([vec![0xff; 500_000]])).await.bytes().await.unwrap().len(),
            500_000
        );
    };
    let quiet = async || {
        eventually("nothing is open", async || {
            pod.metric("open_calls").await == 0.0 && app.mock.provider.open_answers() == 0
        })
        .await
    };
    round().await;
    quiet().await;
    let (tasks, files, memory) = (pod.metric("tasks").await, open_files(pod), pod.resident_mb());

    // An agent that does not read: the gateway must not take the 400 MB off the provider's hands.
    let event = axum::body::Bytes::from(format!(": {}\n\n", "x".repeat(100_000)));
    let unread = begin(Raw::events(vec![event; 4000])).await;
    for _ in 0..60 {
        round().await;
    }
    assert!(app.mock.provider.open_answers() > 0 && pod.resident_mb() < memory + 25);
    drop(unread);
    // A provider that hangs while its agent waits.
    assert!(
        begin(Raw { end: End::Hang, ..Raw::events([": hello\n\n"]) }).await.bytes().await.is_err()
    );

    quiet().await;
    // Pools may keep a few idle connections, where a leak would leave one for each round.
    eventually("tasks and connections are gone", async || {
        pod.metric("tasks").await < tasks + 8.0 && open_files(pod) < files + 8
    })
    .await;
    app.report_of(185).await;
}

async fn status_line(socket: &mut tokio::net::TcpStream) -> String {
    let mut start = [0; 12];
    socket.read_exact(&mut start).await.unwrap();
    String::from_utf8_lossy(&start).into_owned()
}

#[tokio::test]
async fn one_tenants_flood_and_huge_bodies_do_not_starve_another() {
    let fleet = Fleet::new(1, &[]);
    let (greedy, modest) = (fleet.app().await, fleet.app().await);
    modest.set(json!({"mode": "shadow"})).await;
    fleet.settle().await;

    let agent = fleet.agent(&greedy, Api::Chat);
    let mut hanging = Vec::new();
    for _ in 0..200 {
        greedy.mock.will(Raw { end: End::Hang, ..Raw::events([": hello\n\n"]) });
        hanging.push(agent.post(Api::Chat.path()).json(&agent.body()).send().await.unwrap());
    }
    let mut uploads = Vec::new();
    for _ in 0..32 {
        let mut socket =
            tokio::net::TcpStream::connect(agent.url.replace("http://", "")).await.unwrap();
        let head = format!(
            "POST /v1/messages HTTP/1.1\r\nhost: pod\r\nx-api-key: {}\r\ncontent-length: 33554432\r\n\r\n{{",
            greedy.key
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        uploads.push(socket);
    }
    let mut answers: FuturesUnordered<_> = uploads.iter_mut().map(status_line).collect();
    assert_eq!(answers.next().await.unwrap(), "HTTP/1.1 429");
    drop(answers);

    let mut other = fleet.agent(&modest, Api::Messages);
    for answer in [grep().planning(json!([reading("a.rs")])), read("a.rs")] {
        assert_eq!(
            tokio::time::timeout(Duration::from_secs(60), modest.step(&mut other, answer))
                .await
                .unwrap()
                .status,
            200
        );
        other.give(&["a.rs"]);
    }
    assert_has!(modest.report_of(2).await, {"matches": 1});
    drop((uploads, hanging));
    eventually("the room is free again", async || agent.send().await.unwrap().status == 200).await;
}

#[tokio::test]
async fn a_pod_holds_more_streams_than_its_soft_limit_on_files_allows() {
    let app = App::new().await;
    let gateway = app.deployment().command(&["gateway", "--allow-private-upstreams"]);
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", r#"ulimit -S -n 64 && exec "$@""#, "sh"])
        .arg(gateway.get_program())
        .args(gateway.get_args());
    let pod = Process::start(
        limited
            .env_clear()
            .envs(gateway.get_envs().filter_map(|(name, value)| Some((name, value?)))),
    );
    let mut open = Vec::new();
    for _ in 0..50 {
        app.mock.will(Raw { end: End::Hang, ..Raw::events([": wait\n\n"]) });
        let request = client().post(pod.get("url") + Api::Chat.path()).bearer_auth(&app.key);
        open.push(
            request
                .json(&app.agent(Api::Chat).body())
                .timeout(Duration::from_secs(60))
                .send()
                .await
                .unwrap(),
        );
    }
    assert!(open.iter().all(|response| response.status() == 200) && open_files(&pod) > 100);
}
