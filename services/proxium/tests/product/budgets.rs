//! Budgets on several pods, and the alerts that they and the savers give.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use proxium_simulator::{Agent, Api, Bill, Move, Provider, Raw, Seen};
use serde_json::{Value, json};

use crate::support::*;

/// Every call costs $1.
async fn dear_model(app: &App) -> Provider {
    let answer = |_: &Seen| {
        Move { bill: Some(Bill { input: 100_000, ..Bill::default() }), ..Move::says("Done.") }
            .into()
    };
    let provider = Provider::recording(answer).await.unwrap();
    app.add_provider("mock", &provider, json!({})).await;
    app.set_price().await;
    provider
}

struct Receiver {
    server: Provider,
    is_down: Arc<AtomicBool>,
    secret: String,
}

impl Receiver {
    async fn of(app: &App) -> Self {
        let is_down = Arc::new(AtomicBool::new(false));
        let fails = is_down.clone();
        let answer = move |_: &Seen| {
            Raw::json(if fails.load(Ordering::Relaxed) { 503 } else { 200 }, json!({})).into()
        };
        let server = Provider::recording(answer).await.unwrap();
        let set = app.op("set_alerts", json!({"url": format!("{}/hook", root_of(&server))})).await;
        Self { server, is_down, secret: set["secret"].as_str().unwrap().to_owned() }
    }

    /// Waits until `count` alerts are sent. Returns the text of each delivery, whose signature it checks.
    async fn texts(&self, app: &App, count: usize) -> Vec<String> {
        eventually("the alerts are sent", async || {
            let alerts = app.op("read_alerts", json!({})).await["alerts"].take();
            alerts.as_array().unwrap().iter().filter(|alert| alert["sent_at"].is_string()).count()
                >= count
        })
        .await;
        let key = BASE64_STANDARD.decode(&self.secret["whsec_".len()..]).unwrap();
        let checked = |seen: &Arc<Seen>| {
            let [id, time, signature] = ["id", "timestamp", "signature"]
                .map(|name| seen.headers[format!("webhook-{name}")].to_str().unwrap());
            let mac = Hmac::<sha2::Sha256>::new_from_slice(&key)
                .unwrap()
                .chain_update(format!("{id}.{time}."))
                .chain_update(&seen.raw);
            assert_eq!(
                signature,
                format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
            );
            seen.body["text"].as_str().unwrap().to_owned()
        };
        self.server.seen().iter().map(checked).collect()
    }
}

fn caller(app: &App, url: String, key: &Value) -> Agent {
    let mut agent = app.agent(Api::Chat);
    agent.url = url;
    agent.headers = vec![("x-api-key", key["key"].as_str().unwrap().to_owned())];
    agent
}

#[tokio::test]
async fn each_kind_of_budget_is_overshot_only_by_the_calls_under_way_and_alerts_once() {
    const BUDGET: usize = 60;
    const AT_ONCE: usize = 50;
    let deployment = Arc::new(Deployment::new());
    let pods = [deployment.pod(), deployment.pod(), deployment.pod()];
    let _second_worker =
        Process::start(&mut deployment.command(&["worker", "--allow-private-upstreams"]));
    for scope in ["organisation", "project", "person", "key"] {
        let app = App::within(deployment.clone()).await;
        let (model, receiver, person) =
            (dear_model(&app).await, Receiver::of(&app).await, app.member("viewer").await.email);
        let key = app.op("create_key", json!({"name": "<!channel>", "person": person})).await;
        match scope {
            "key" => {
                app.op("update_key", json!({"id": key["id"], "monthly_budget_usd": BUDGET})).await
            }
            "person" => {
                app.op(
                    "set_budget",
                    json!({"scope": scope, "person": person, "monthly_usd": BUDGET}),
                )
                .await
            }
            _ => app.op("set_budget", json!({"scope": scope, "monthly_usd": BUDGET})).await,
        };
        let until_refused = async |place: usize| loop {
            let heard = caller(&app, pods[place % 3].get("url"), &key).send().await.unwrap();
            if heard.status != 200 {
                return assert!(heard.status == 429 && heard.raw.contains(scope), "{}", heard.raw);
            }
        };
        join_all((0..AT_ONCE).map(until_refused)).await;
        let calls = model.seen().len();
        assert!((BUDGET..=BUDGET + AT_ONCE).contains(&calls), "{scope}: {calls}");

        let mut texts = receiver.texts(&app, 2).await;
        texts.sort();
        assert!(
            texts.len() == 2
                && texts[0].contains("100%")
                && texts[1].contains("80%")
                && !texts[0].contains('<'),
            "{texts:?}"
        );
        let is_spared = matches!(scope, "person" | "key");
        assert_eq!(
            app.agent(Api::Chat).send().await.unwrap().status == 200,
            is_spared,
            "another key, with {scope}"
        );
    }
}

#[tokio::test]
async fn a_soft_budget_only_alerts_and_a_receiver_that_was_down_gets_the_alert_later() {
    let app = App::new().await;
    let (_model, receiver) = (dear_model(&app).await, Receiver::of(&app).await);
    receiver.is_down.store(true, Ordering::Relaxed);
    app.agent(Api::Chat).send().await.unwrap();
    app.report().await;
    let budget =
        app.op("set_budget", json!({"scope": "project", "monthly_usd": 2.4, "hard": false})).await;
    assert_has!(budget, {"spent_usd": 1});
    app.agent(Api::Chat).send().await.unwrap();
    let alert = async || app.op("read_alerts", json!({})).await["alerts"][0].clone();
    eventually("it fails", async || alert().await["failure"].is_string()).await;
    receiver.is_down.store(false, Ordering::Relaxed);
    let texts = receiver.texts(&app, 1).await;
    assert_eq!(
        texts.last().unwrap(),
        "Proxium: The project default has reached 80% of its monthly budget: $2.00 of $2.40."
    );
    assert!(
        receiver
            .server
            .seen()
            .windows(2)
            .all(|pair| pair[0].headers["webhook-id"] == pair[1].headers["webhook-id"])
    );

    let status = async || app.agent(Api::Chat).send().await.unwrap().status;
    assert_eq!([status().await, status().await], [200, 200]);
    app.op("set_budget", json!({"scope": "project", "monthly_usd": 2.4})).await;
    assert_eq!(status().await, 429);
    app.op("delete_budget", json!({"scope": "project"})).await;
    assert_eq!(status().await, 200);
}

#[tokio::test]
async fn a_gate_that_regrets_close_gives_an_alert() {
    let app = App::skipping().await;
    let receiver = Receiver::of(&app).await;
    app.set(json!({"regret_window": 1, "max_regret_bp": 0})).await;
    app.step(&mut app.skipped(Api::Chat).await, read("a.rs")).await;
    let texts = receiver.texts(&app, 1).await;
    assert!(
        texts.len() == 1
            && texts[0].contains("regrets have closed the gate of read|contains for default"),
        "{texts:?}"
    );
}

#[tokio::test]
async fn a_saver_that_loses_money_gives_one_alert() {
    let app = App::in_mode("shadow").await;
    let receiver = Receiver::of(&app).await;
    let price = json!({"model": "simulated", "input": 5000, "cache_read": 500, "cache_write": 5000, "output": 5000});
    app.op("set_price", price).await;
    for _ in 0..3 {
        app.agent(Api::Chat).send().await.unwrap();
    }
    let texts = receiver.texts(&app, 1).await;
    assert!(texts.len() == 1 && texts[0].contains("plan reuse has lost $"), "{texts:?}");
}

#[tokio::test]
async fn a_key_is_limited_to_its_models_and_its_limits_can_be_edited() {
    let app = App::new().await;
    let key = app
        .op("create_key", json!({"name": "k", "models": ["claude-*"], "requests_per_minute": 100}))
        .await;
    let heard = caller(&app, app.url.clone(), &key).send().await.unwrap();
    assert!(heard.status == 403 && heard.raw.contains("only: claude-*") && app.mock.calls() == 0);
    let changed =
        app.op("update_key", json!({"id": key["id"], "models": ["claude-*", "sim*"]})).await;
    assert_has!(changed, {"name": "k", "requests_per_minute": 100});
    assert_eq!(caller(&app, app.url.clone(), &key).send().await.unwrap().status, 200);
}
