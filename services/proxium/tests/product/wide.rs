//! Wide plans, and plans that the model gets to see again.

use proxium_simulator::{Api, Call};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn kept_plans_go_back_to_the_provider_on_every_pod_and_the_report_labels_them() {
    let app = App::new().await;
    let pod = app.deployment().pod();
    for api in Api::ALL {
        app.set(json!({"mode": "shadow", "keep_plans": true})).await;
        let mut agent = app.planned(api).await;
        for _ in 0..14 {
            app.step(&mut agent, Call::new("grep", json!({})).planning(json!([reading("z.rs")])))
                .await;
            agent.give(&["none"]);
        }
        assert_has!(app.report().await, {"pairs": [{"swayed": true, "samples": 1}]});
        app.set(json!({"keep_plans": false})).await;
        agent.url = pod.get("url");
        assert!(!agent.ask().await.unwrap().raw.contains("proxium_next"));
        let seen = app.mock.last();
        assert!(
            seen.body.to_string().matches("z.rs").count() == 28
                && !seen.contains("not shown in the history")
        );
        app.mock.assert_grew(16);
    }
}

#[tokio::test]
async fn changing_either_setting_resets_the_gates_of_the_apps_that_it_reaches() {
    for setting in ["wide", "keep_plans"] {
        let app = App::skipping().await;
        for (source, gate) in [("other", "open"), ("*", "shadow")] {
            app.set(json!({"source": source, setting: true})).await;
            assert_eq!(app.report().await["pairs"][0]["gate"], gate);
        }
    }
}
