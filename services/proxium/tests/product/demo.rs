//! `proxium demo`.

use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn the_demo_opens_gates_at_the_default_thresholds_reaches_a_verdict_and_says_that_it_is_simulated()
 {
    let demo = Process::start(proxium(&["demo"]).env("PROXIUM_LOG_LEVEL", "info"));
    let report = async || -> Value {
        let request = client()
            .get(format!("{}/api/v1/read_plan_reuse", demo.get("url")))
            .bearer_auth(demo.get("admin_token"));
        request.send().await.unwrap().json().await.unwrap()
    };
    while report().await["decided_skips"] == 0 {
        let before = report().await["requests"].as_u64().unwrap();
        assert!(before < 20_000, "no gate opens");
        eventually("more traffic", async || {
            report().await["requests"].as_u64().unwrap() > before + 100
        })
        .await;
    }
    let report = report().await;
    assert_has!(report["settings"][0], {"min_samples": 500, "min_precision_bp": 9900});
    assert!(report["errors"] == 0 && report["saved"]["usd"].as_f64() > Some(0.0));

    let read = async |operation: &str| -> Value {
        let request = client().get(format!("{}/api/v1/{operation}", demo.get("url")));
        request.bearer_auth(demo.get("admin_token")).send().await.unwrap().json().await.unwrap()
    };
    assert_has!(read("read_autopilot").await["settings"], [{"source": "*", "mode": "on"}]);
    while read("read_proof").await["verdict"] != "saves" {
        let before = read("read_proof").await["treated"]["conversations"].as_u64().unwrap();
        eventually("more conversations", async || {
            read("read_proof").await["treated"]["conversations"].as_u64().unwrap() > before + 5
        })
        .await;
    }

    let signed_in = client().get(demo.get("login_url")).send().await.unwrap();
    let page = client()
        .get(format!("{}/requests?outcome=skipped", demo.get("url")))
        .header("cookie", &signed_in.headers()["set-cookie"]);
    let page = page.send().await.unwrap().text().await.unwrap();
    assert!(page.contains("Simulated traffic") && page.contains(">skipped</span>"));
}
