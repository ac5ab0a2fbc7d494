//! Budgets on several pods, and the alerts that they and the savers give.

use std::sync::Arc;

use futures_util::future::join_all;
use proxium_simulator::{Agent, Api, Raw};
use serde_json::{Value, json};

use crate::support::*;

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
    for scope in ["organisation", "project", "team", "person", "key"] {
        let app = App::within(deployment.clone()).await;
        let (model, receiver, person) =
            (app.dear_model().await, Receiver::of(&app).await, app.member("viewer").await);
        app.op("set_member_role", json!({"id": person.id, "role": "viewer", "team": "web"})).await;
        let person = person.email;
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
            "team" => {
                app.op(
                    "set_budget",
                    json!({"scope": scope, "team": "web", "period": "week", "usd": BUDGET}),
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

        let is_full = |text: &String| text.contains("100%") && !text.contains('<');
        eventually("it alerts", async || receiver.texts(&app, 1).await.iter().any(is_full)).await;
        assert_eq!(receiver.texts(&app, 1).await.into_iter().filter(is_full).count(), 1);
        let is_spared = matches!(scope, "team" | "person" | "key");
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
    let (_model, receiver) = (app.dear_model().await, Receiver::of(&app).await);
    receiver.answers(Raw::error(503, "Down."));
    app.agent(Api::Chat).send().await.unwrap();
    app.report().await;
    let budget =
        app.op("set_budget", json!({"scope": "project", "monthly_usd": 2.4, "hard": false})).await;
    assert_has!(budget, {"spent_usd": 1});
    app.agent(Api::Chat).send().await.unwrap();
    let alert = async || app.op("read_alerts", json!({})).await["alerts"][0].clone();
    eventually("it fails", async || alert().await["failure"].is_string()).await;
    receiver.answers(Raw::json(200, json!({})));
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

#[tokio::test]
async fn a_new_colleague_is_capped_by_the_default_from_their_first_call_on_three_pods() {
    let fleet = Fleet::new(3, &[]);
    let app = fleet.app().await;
    let model = app.dear_model().await;
    let issuer = Issuer::of(&app, json!({})).await;
    app.op("set_budget", json!({"scope": "person", "person": "*", "period": "day", "usd": 4}))
        .await;
    fleet.settle().await;

    let mut session = issuer.session(&app, json!({})).await;
    let token = app.sign_agent_in(&mut session).await["access_token"].take();
    let call = async |pod: usize| {
        app.status_at(&fleet.pods[pod % 3].get("url"), token.as_str().unwrap()).await
    };
    for pod in 0..4 {
        assert_eq!(call(pod).await, 200);
    }
    assert_eq!(call(3).await, 429);
    // A refusal is free, so asking again costs nothing once a pod has heard.
    app.report_of(5).await;
    fleet.settle().await;
    assert_eq!(([call(1).await, call(2).await], model.seen().len()), ([429; 2], 4));
    let page = session.get("/me").await.text;
    assert!(page.contains("Left of the daily budget") && page.contains("$4.00"), "{page}");

    app.op("set_budget", json!({"scope": "person", "person": "dev@example.com", "usd": 100})).await;
    eventually("a budget of their own replaces the default", async || call(2).await == 200).await;
}

#[tokio::test]
async fn a_budget_that_is_made_under_traffic_agrees_with_the_report() {
    let app = App::new().await;
    let _model = app.dear_model().await;
    let traffic = join_all((0..8).map(async |_| {
        for _ in 0..10 {
            assert_eq!(app.status_with(&app.key).await, 200);
        }
    }));
    let make = async {
        eventually("calls flow", async || app.report().await["requests"] != 0).await;
        app.op("set_budget", json!({"scope": "organisation", "usd": 1000})).await
    };
    tokio::join!(traffic, make);
    assert_has!(app.op("list_budgets", json!({})).await["budgets"], [{"spent_usd": 80, "left_usd": 920}]);
    assert_has!(app.op("read_spend", json!({})).await["total"], {"spend_usd": 80});
}
