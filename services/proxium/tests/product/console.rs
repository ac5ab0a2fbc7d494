//! Pages, the CSV and the audit log, without a browser.

use proxium_simulator::{Api, Call};
use serde_json::json;

use crate::support::*;

const MARKUP: &str = "=\"'><img src=x>;+1,";

#[tokio::test]
async fn names_from_outside_stay_text_on_every_page_and_in_the_csv() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Chat);
    agent.headers.push(("x-proxium-source", MARKUP.into()));
    agent.model = format!("{MARKUP}\r\nforged log line");
    agent.offer(MARKUP, &["a"]);
    let call = Call::new(MARKUP, json!({"a": MARKUP}));
    app.step(
        &mut agent,
        call.clone()
            .planning(json!([{"tool": MARKUP, "args": call.args, "guard": {"contains": MARKUP}}])),
    )
    .await;
    agent.give(&[MARKUP]);
    app.step(&mut agent, call).await;
    for name in ["create_key", "create_token", "create_project"] {
        app.op(name, json!({"name": MARKUP})).await;
    }
    app.op(
        "set_route",
        json!({"name": MARKUP, "targets": [{"provider": "mock", "model": MARKUP}]}),
    )
    .await;
    app.op("invite_member", json!({"email": "\"><img/src=x>@example.com", "role": "viewer"})).await;

    let mut session = app.owner_session().await;
    let conversation =
        format!("/conversation?id={}", app.last_request().await["conversation"].as_str().unwrap());
    for path in [
        "/",
        "/requests",
        "/plan-reuse",
        "/spend?by=model&then=app",
        "/conversations",
        "/proof",
        "/autopilot",
        "/pruning",
        "/caching",
        &conversation,
        "/connect",
        "/keys",
        "/providers",
        "/members",
        "/audit",
    ] {
        let page = session.get(path).await;
        assert!(
            page.status == 200 && page.text.contains("&#60;img") && !page.text.contains("src=x>"),
            "{path}"
        );
    }
    let csv = session.get("/spend.csv").await.text;
    assert!(
        csv.lines().nth(1).unwrap().starts_with("default,\"'=\"\"'><img src=x>;'+1,\","),
        "{csv}"
    );
    assert!(!app.deployment().process.log().contains("\nforged log line"));
}

#[tokio::test]
async fn the_audit_log_says_who_changed_what_through_which_face() {
    let app = App::new().await;
    let mut admin = app.member("admin").await;
    app.set(json!({"mode": "shadow"})).await;
    admin
        .session
        .post(
            "/do/set_plan_reuse",
            &[("source", "*"), ("mode", "skip"), ("min_samples", " 7 "), ("fill_window", "")],
        )
        .await;
    let page = app.op("list_audit", json!({"limit": 2})).await;
    assert_has!(page["entries"], [
        {"actor": admin.email, "face": "console", "operation": "set_plan_reuse", "project": "default", "subject": "*",
         "before": {"mode": "shadow", "min_samples": 500}, "after": {"mode": "skip", "min_samples": 7, "fill_window": 50}},
        {"actor": "first owner (first token)", "face": "api", "before": null, "after": {"mode": "shadow"}},
    ]);
    let older =
        app.op("list_audit", json!({"cursor": page["next_cursor"]})).await["entries"].take();
    assert_has!(older[1], {"operation": "set_password", "actor": admin.email});
    assert_has!(older.as_array().unwrap().last().unwrap(), {"operation": "create_organisation", "face": "cli"});
}

#[tokio::test]
async fn the_overview_adds_projects_and_time_up_to_the_same_total() {
    let app = App::new().await;
    app.set_price().await;
    app.open_gate().await;
    app.skipped(Api::Chat).await.ask().await.unwrap();
    app.op("create_project", json!({"name": "idle"})).await;
    let report = app.report().await;
    let figures = json!({"requests": 5, "skips": 1, "spend_usd": report["spend"]["usd"], "net_all_in_usd": report["net_all_in"]["usd"]});
    for (window, bars) in [("1h", 61), ("24h", 25), ("7d", 8), ("30d", 31)] {
        let overview = app.op("read_overview", json!({"window": window})).await;
        assert_has!(overview, {"total": figures, "projects": [figures, {"project": "idle", "requests": 0}]});
        let series = overview["series"].as_array().unwrap();
        assert_eq!(
            (series.len(), series.iter().map(|point| point["requests"].as_u64().unwrap()).sum()),
            (bars, 5u64)
        );
    }
}

#[tokio::test]
async fn only_reads_take_get_and_a_bad_body_is_named() {
    let app = App::new().await;
    let url = |path: &str| format!("{}/api/v1/{path}", app.url);
    for (request, status, says) in [
        (app.client.get(url("list_requests?limit=5&window=7D")), 200, "\"total\":0"),
        (app.client.get(url("create_key?name=k")), 405, "takes POST"),
        (app.client.post(url("create_key")).body("{"), 400, "`body` must be a JSON object"),
        (app.client.post(url("no_such_thing")), 404, "no such operation"),
    ] {
        let response = request.bearer_auth(&app.token).send().await.unwrap();
        assert!(
            response.status() == status && response.text().await.unwrap().contains(says),
            "{says}"
        );
    }
}
