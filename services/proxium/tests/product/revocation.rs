//! A revocation reaches every pod, whatever else is wrong.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proxium_simulator::Api;
use serde_json::json;

use crate::support::*;

async fn status_at(pod: &Process, app: &App) -> u16 {
    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    agent.send().await.unwrap().status
}

async fn revoke_first_key(app: &App) {
    let keys = app.op("list_keys", json!({})).await;
    app.op("revoke_key", json!({"id": keys["keys"][0]["id"]})).await;
}

#[tokio::test]
async fn a_project_that_cannot_be_read_fails_alone_loudly_and_closed() {
    let fleet = Fleet::new(1, &[]);
    let (broken, other, pod) = (fleet.app().await, fleet.app().await, &fleet.pods[0]);
    fleet.settle().await;
    let set_profile = |profile: &str| {
        let own = format!("(SELECT id FROM projects WHERE org_id = '{}')", broken.organisation);
        let change = json!({"profile": profile});
        fleet.database.sql(&format!(
            "UPDATE providers SET config = config || '{change}' WHERE project_id = {own}"
        ));
    };
    set_profile("of_a_later_release");
    eventually("its calls are refused", async || status_at(pod, &broken).await == 503).await;
    assert!(pod.readiness().await.1.contains("projects that cannot be read: 1"));
    assert!(
        pod.metric("unreadable_projects").await == 1.0 && pod.log().contains("of_a_later_release")
    );

    let new_pod = Process::start(&mut fleet.database.command(&["gateway"]));
    assert_eq!((status_at(&new_pod, &broken).await, status_at(&new_pod, &other).await), (503, 200));
    revoke_first_key(&other).await;
    eventually("the key is refused", async || status_at(pod, &other).await == 401).await;

    set_profile("generic");
    eventually("it is served again", async || status_at(pod, &broken).await == 200).await;
    assert_eq!(pod.readiness().await, (200, "ready\n".to_owned()));
}

/// Returns another URL of the database. Raising `generation` leaves its connections so far open and silent.
fn behind_a_failover(database: &Database, generation: Arc<AtomicUsize>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url =
        format!("postgresql://proxium@{}/postgres?sslmode=disable", listener.local_addr().unwrap());
    let socket = format!("{}/.s.PGSQL.5432", database.socket_folder());
    let carry = move |mut from: Box<dyn Read + Send>, mut to: Box<dyn Write + Send>| {
        let (generation, own) = (generation.clone(), generation.load(Ordering::SeqCst));
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                if generation.load(Ordering::SeqCst) == own
                    && to.write_all(&buffer[..length]).is_err()
                {
                    break;
                }
            }
        });
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = UnixStream::connect(&socket) else { return };
            carry(Box::new(client.try_clone().unwrap()), Box::new(server.try_clone().unwrap()));
            carry(Box::new(server), Box::new(client));
        }
    });
    url
}

#[tokio::test]
async fn a_pod_notices_that_its_connections_have_gone_silent() {
    let fleet = Fleet::new(0, &[]);
    let (app, generation) = (fleet.app().await, Arc::<AtomicUsize>::default());
    let url = behind_a_failover(&fleet.database, generation.clone());
    let pod = Process::start(fleet.database.command(&["gateway"]).env("PROXIUM_DATABASE_URL", url));
    assert_eq!(status_at(&pod, &app).await, 200);
    app.report_of(1).await;

    generation.fetch_add(1, Ordering::SeqCst);
    revoke_first_key(&app).await;
    eventually("the key is refused", async || status_at(&pod, &app).await == 401).await;
    assert!(pod.log().contains("cannot hear of changes"));
}

#[tokio::test]
async fn without_postgres_a_pod_stays_ready_and_says_what_it_cannot_do() {
    let mut fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    fleet.settle().await;
    fleet.database.stop();
    let pod = &fleet.pods[0];
    assert_eq!(status_at(pod, &app).await, 200);
    let truth = (200, "ready\ndoes not hear of changes\ncannot write to the database\n".to_owned());
    eventually("it says so", async || pod.readiness().await == truth).await;
    assert_eq!((pod.metric("disconnected").await, pod.metric("cannot_write").await), (1.0, 1.0));
    fleet.database.start();
    eventually("all is well", async || pod.readiness().await.1 == "ready\n").await;
}
