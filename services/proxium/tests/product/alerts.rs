//! When alerts are raised, and how they are delivered.

use proxium_simulator::{End, Raw};
use serde_json::{Value, json};

use crate::support::*;

async fn alerts(app: &App) -> Value {
    app.op("read_alerts", json!({})).await
}

/// Spends $3, and then sets a budget of $1.
async fn overspend(app: &App) {
    let _model = app.dear_model().await;
    for _ in 0..3 {
        app.status_with(&app.key).await;
    }
    app.op("set_budget", json!({"scope": "project", "usd": 1})).await;
}

#[tokio::test]
async fn a_budget_that_is_already_spent_alerts_once_and_the_history_outlasts_the_webhook() {
    let app = App::new().await;
    let receiver = Receiver::of(&app).await;
    assert_has!(app.op("set_alerts", json!({"thresholds": [50, 80, 100]})).await, {"thresholds": [50, 80, 100]});
    assert_eq!(app.try_op("set_alerts", json!({"thresholds": []})).await.0, 400);
    overspend(&app).await;
    let texts = receiver.texts(&app, 1).await;
    assert!(
        texts.len() == 1 && texts[0].contains("100% of its monthly budget: $3.00 of $1.00"),
        "{texts:?}"
    );
    assert!(
        receiver.server.seen()[0].headers["user-agent"].to_str().unwrap().starts_with("Proxium/")
    );

    app.op("delete_alerts", json!({})).await;
    assert_eq!(alerts(&app).await["alerts"].as_array().unwrap().len(), 1);
    let second = Receiver::of(&app).await;
    app.op("set_budget", json!({"scope": "organisation", "usd": 1})).await;
    let texts = second.texts(&app, 2).await;
    assert!(texts.len() == 1 && texts[0].contains("The organisation"), "{texts:?}");
}

#[tokio::test]
async fn a_receiver_that_is_gone_is_removed_and_one_that_asks_for_time_gets_it() {
    let (gone, busy) = (App::new().await, App::new().await);
    let receivers = [Receiver::of(&gone).await, Receiver::of(&busy).await];
    receivers[0].answers(Raw::error(410, "Gone."));
    receivers[1].answers(Raw {
        headers: vec![("retry-after", "7200".to_owned())],
        ..Raw::error(429, "Later.")
    });
    for app in [&gone, &busy] {
        overspend(app).await;
        eventually("it fails", async || alerts(app).await["alerts"][0]["failure"].is_string())
            .await;
    }
    eventually("it is removed", async || alerts(&gone).await["settings"].is_null()).await;
    let hours = |app: &App| {
        app.sql(&format!("SELECT round(extract(epoch FROM due_at - now()) / 3600) FROM alerts WHERE org_id = '{}'", app.organisation))
    };
    assert_eq!([hours(&gone), hours(&busy)], ["", "2"]);
}

#[tokio::test]
async fn a_receiver_that_hangs_holds_up_no_other_tenants_alert() {
    let (stuck, other) = (App::new().await, App::new().await);
    let receivers = [Receiver::of(&stuck).await, Receiver::of(&other).await];
    receivers[0].answers(Raw { end: End::Hang, ..Raw::json(200, "") });
    overspend(&stuck).await;
    eventually("it hangs", async || receivers[0].server.open_answers() > 0).await;
    overspend(&other).await;
    receivers[1].texts(&other, 1).await;
    assert_has!(alerts(&stuck).await["alerts"], [{"failure": null, "sent_at": null}]);
}
