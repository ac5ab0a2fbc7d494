//! People's own keys, roles in some projects, and the life of a project.

use std::sync::Arc;

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

async fn status_with(app: &App, key: &Value) -> u16 {
    let mut agent = app.agent(Api::Chat);
    agent.headers = vec![("x-api-key", key["key"].as_str().unwrap().to_owned())];
    agent.send().await.unwrap().status
}

#[tokio::test]
async fn a_member_makes_and_replaces_their_own_key_which_goes_when_they_do() {
    let app = App::new().await;
    app.set_price().await;
    let member = app.member("viewer").await;
    let make = async || app.try_op_as(&member.token, "create_own_key", json!({})).await;
    assert_eq!(make().await.0, 403);
    app.op("set_personal_keys", json!({"allowed": true})).await;
    let first = make().await.1;
    assert_eq!(status_with(&app, &first).await, 200);
    let second = make().await.1;
    assert_eq!(first["id"], second["id"], "a new secret does not escape the key's limits");
    assert_eq!([status_with(&app, &first).await, status_with(&app, &second).await], [401, 200]);

    app.op("update_key", json!({"id": second["id"], "models": ["other"]})).await;
    app.op("revoke_key", json!({"id": second["id"]})).await;
    let third = make().await.1;
    assert_eq!(status_with(&app, &third).await, 403, "nor does a new key after a revoked one");

    app.op("remove_member", json!({"id": member.id})).await;
    assert_eq!(status_with(&app, &third).await, 401);
    assert_has!(app.op("read_spend", json!({"group_by": ["person"]})).await["rows"], [{"person": member.email, "requests": 3}]);
}

#[tokio::test]
async fn a_role_in_one_project_sees_no_other_and_cannot_widen_itself() {
    let app = App::new().await;
    app.agent(Api::Chat).send().await.unwrap();
    app.op("create_project", json!({"name": "second"})).await;
    app.op("set_budget", json!({"scope": "project", "project": "default", "monthly_usd": 5})).await;
    let mut admin = app.member("admin").await;
    let key = app
        .op("create_key", json!({"name": "k", "project": "default", "person": admin.email}))
        .await;
    app.op("set_member_role", json!({"id": admin.id, "role": "admin", "projects": ["Second"]}))
        .await;
    assert_eq!(status_with(&app, &key).await, 401);

    let call =
        async |name: &str, arguments: Value| app.try_op_as(&admin.token, name, arguments).await;
    assert_has!(call("read_overview", json!({})).await.1["projects"], [{"project": "second"}]);
    assert_has!(call("read_spend", json!({})).await.1["total"], {"requests": 0});
    assert_has!(call("list_budgets", json!({})).await.1, {"budgets": []});
    for (name, arguments, status) in [
        ("list_keys", json!({"project": "default"}), 404),
        ("create_token", json!({"name": "t", "only_project": "default"}), 404),
        ("set_budget", json!({"scope": "organisation", "monthly_usd": 1}), 403),
        (
            "set_price",
            json!({"model": "m", "input": 1, "output": 1, "cache_read": 1, "cache_write": 1, "everywhere": true}),
            403,
        ),
        ("set_member_role", json!({"id": admin.id, "role": "admin", "projects": []}), 403),
    ] {
        assert_eq!(call(name, arguments).await.0, status, "{name}");
    }
    assert_eq!(admin.session.get("/requests?project=default").await.status, 404);
    assert_eq!(admin.session.get("/requests").await.status, 200);
}

#[tokio::test]
async fn a_role_in_one_project_cannot_reach_what_others_spend_or_are_called() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "second"})).await;
    let (admin, other) = (app.member("admin").await, app.member("viewer").await);
    app.op("set_member_role", json!({"id": admin.id, "role": "admin", "projects": ["second"]}))
        .await;
    app.op("set_member_role", json!({"id": other.id, "role": "viewer", "projects": ["default"]}))
        .await;
    let call =
        async |name: &str, arguments: Value| app.try_op_as(&admin.token, name, arguments).await;
    assert_has!(call("list_members", json!({})).await.1["members"][2], {"projects": []});
    assert_eq!(call("create_key", json!({"name": "k", "person": other.email})).await.0, 400);

    let free = json!({"model": "m", "input": 0, "output": 0, "cache_read": 0, "cache_write": 0});
    assert_eq!(call("set_price", free.clone()).await.0, 200);
    app.op("set_budget", json!({"scope": "organisation", "monthly_usd": 5, "project": "default"}))
        .await;
    assert_eq!(call("set_price", free).await.0, 403);

    app.op("delete_project", json!({"project": "second", "confirm": "second"})).await;
    let (status, answer) = call("list_keys", json!({})).await;
    assert!(status == 403 && answer.to_string().contains("no project left"), "{answer}");
}

#[tokio::test]
async fn a_deleted_project_leaves_no_row_and_a_renamed_one_keeps_its_keys() {
    let app = App::alone().await;
    app.open_gate().await;
    app.op("rename_organisation", json!({"name": "Acme"})).await;
    let id = app.op("rename_project", json!({"name": "Old"})).await["id"].take();
    app.skipped(Api::Chat).await.send().await.unwrap();
    assert_has!(app.report().await, {"project": "old", "skips": 1});

    let delete = async |confirm: &str| {
        app.try_op("delete_project", json!({"project": "old", "confirm": confirm})).await.0
    };
    assert_eq!(delete("old").await, 400, "it is the last one");
    app.op("create_project", json!({"name": "new"})).await;
    assert_eq!([delete("new").await, delete("old").await], [400, 200]);
    assert_has!(app.op("list_projects", json!({})).await, {"organisation": "Acme", "projects": [{"name": "new"}]});
    assert_eq!(app.agent(Api::Chat).send().await.unwrap().status, 401);

    let url = app.deployment().process.get("database_url");
    app.run_job("retention").await;
    let tables = "SELECT table_name FROM information_schema.columns WHERE table_schema = 'public' AND column_name = 'project_id' AND table_name <> 'audit_log'";
    for table in psql(&url, tables).lines() {
        assert_eq!(
            psql(
                &url,
                &format!(
                    "SELECT count(*) FROM {table} WHERE project_id = '{}'",
                    id.as_str().unwrap()
                )
            ),
            "0",
            "{table}"
        );
    }
}

#[tokio::test]
async fn sign_up_is_throttled() {
    let app = App::within(Arc::new(Deployment::new())).await;
    psql(&app.deployment().process.get("database_url"), "TRUNCATE sign_in_attempts");
    // A short password is refused after the attempt is counted, and before the slow hash.
    let fields = [("organisation", "O"), ("email", "a@example.com"), ("password", "short")];
    let mut statuses = Vec::new();
    for _ in 0..21 {
        statuses.push(Session::signed_out(&app.url).post("/sign-up", &fields).await.status);
    }
    assert_eq!(statuses[19..], [400, 429]);
}
