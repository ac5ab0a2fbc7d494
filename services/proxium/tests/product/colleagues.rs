//! What each person sees and spends, in an organisation of hundreds.

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::support::*;

async fn own_key(app: &App, person: &Person) -> Value {
    app.op("set_personal_keys", json!({"allowed": true})).await;
    app.try_op_as(&person.token, "create_own_key", json!({})).await.1
}

#[tokio::test]
async fn a_member_sees_only_their_own_calls_keys_and_budgets() {
    let app = App::new().await;
    let _model = app.dear_model().await;
    let [mut own, other] = [app.member("member").await, app.member("member").await];
    for (person, calls) in [(&own, 1), (&other, 2)] {
        app.op("set_budget", json!({"scope": "person", "person": person.email, "usd": 10 * calls}))
            .await;
        let key = own_key(&app, person).await;
        for _ in 0..calls {
            assert_eq!(app.status_with(text_of(&key, "key")).await, 200);
        }
    }
    let read =
        async |name: &str, arguments: Value| app.try_op_as(&own.token, name, arguments).await.1;
    let of_other = json!({"person": other.email});
    assert_has!(read("read_spend", of_other.clone()).await["total"], {"spend_usd": 1});
    assert_has!(read("list_requests", of_other).await["requests"], [{"person": own.email}]);
    assert_has!(read("list_keys", json!({})).await["keys"], [{"person": own.email}]);
    assert_has!(read("list_budgets", json!({})).await["budgets"], [{"left_usd": 9}]);
    assert!(own.session.get("/").await.headers["location"].to_str().unwrap().starts_with("/me"));
    let page = own.session.get("/me").await.text;
    assert!(page.contains("$9.00") && !page.contains(&other.email), "{page}");
}

#[tokio::test]
async fn neither_a_new_key_nor_a_sign_in_escapes_a_spent_personal_key() {
    let app = App::new().await;
    let (_model, mut person) = (app.dear_model().await, app.member("member").await);
    let key = own_key(&app, &person).await;
    app.op("update_key", json!({"id": key["id"], "monthly_budget_usd": 1})).await;
    assert_eq!(app.status_with(text_of(&key, "key")).await, 200);
    assert_eq!(app.try_op_as(&person.token, "revoke_key", json!({"id": key["id"]})).await.0, 200);
    let agent = app.sign_agent_in(&mut person.session).await;
    assert_eq!(app.status_with(text_of(&agent, "access_token")).await, 429);
    assert_eq!(app.status_with(text_of(&own_key(&app, &person).await, "key")).await, 429);
}

#[tokio::test]
async fn later_limits_on_a_personal_key_hold_for_all_of_its_sign_ins_together() {
    let app = App::new().await;
    let (_model, mut person) = (app.dear_model().await, app.member("member").await);
    let first = app.sign_agent_in(&mut person.session).await;
    let second = app.sign_agent_in(&mut person.session).await;
    let status = async |agent: &Value| app.status_with(text_of(agent, "access_token")).await;
    assert_eq!([status(&first).await, status(&second).await], [200, 200]);

    let key = own_key(&app, &person).await;
    app.op("update_key", json!({"id": key["id"], "models": ["another"]})).await;
    assert_eq!(status(&first).await, 403);
    app.op("update_key", json!({"id": key["id"], "models": [], "requests_per_minute": 1})).await;
    assert_eq!([status(&first).await, status(&second).await], [200, 429]);
}

#[tokio::test]
async fn whoever_is_given_an_address_does_not_read_the_details_of_its_earlier_calls() {
    let app = App::new().await;
    let (_model, person) = (app.dear_model().await, app.member("member").await);
    assert_eq!(app.status_with(text_of(&own_key(&app, &person).await, "key")).await, 200);
    app.report_of(1).await;
    let calls = async || app.try_op_as(&person.token, "list_requests", json!({})).await.1;
    assert_has!(calls().await["requests"], [{"details_withheld": false}]);
    app.sql(&format!("UPDATE members SET created_at = now() WHERE email = '{}'", person.email));
    assert_has!(calls().await["requests"], [{"details_withheld": true}]);
}

#[tokio::test]
async fn a_key_that_an_admin_gave_a_person_is_not_theirs_to_replace_or_revoke() {
    let app = App::new().await;
    let person = app.member("member").await;
    let given = app.op("create_key", json!({"name": person.email, "person": person.email})).await;
    assert_ne!(own_key(&app, &person).await["id"], given["id"]);
    assert_eq!(app.try_op_as(&person.token, "revoke_key", json!({"id": given["id"]})).await.0, 403);
    assert_eq!(app.status_with(text_of(&given, "key")).await, 200);
}

#[tokio::test]
async fn a_new_key_works_at_once_on_another_pod_and_stops_when_it_expires() {
    let app = App::new().await;
    let pod = app.deployment().pod();
    let control = Process::start(&mut app.deployment().command(&["control"]));
    let apart = App::at(control.get("url"), String::new(), app.token.clone()).await;
    for _ in 0..10 {
        let key = apart.op("create_key", json!({"name": "k"})).await;
        assert_eq!(app.status_at(&pod.get("url"), text_of(&key, "key")).await, 200);
    }
    let key = app.op("create_key", json!({"name": "brief", "expires_in_days": 1})).await;
    assert_eq!(app.status_with(text_of(&key, "key")).await, 200);
    app.sql(&format!(
        "UPDATE gateway_keys SET expires_at = expires_at - interval '1 day' WHERE id = '{}'",
        text_of(&key, "id")
    ));
    let mut agent = app.agent(Api::Chat);
    agent.headers = vec![("x-api-key", text_of(&key, "key").to_owned())];
    eventually("it has expired", async || agent.send().await.unwrap().raw.contains("has expired"))
        .await;
}

#[tokio::test]
async fn spend_is_by_team_and_repository_and_keeps_no_credential_of_a_remote() {
    let app = App::new().await;
    let (_model, person) = (app.dear_model().await, app.member("member").await);
    let key = own_key(&app, &person).await;
    let remote = "https://user:remote-secret@git.example/acme/app.git";
    let of_codex =
        json!({"workspaces": {"/w": {"associated_remote_urls": {"origin": remote}}}}).to_string();
    for (team, header) in [
        ("web", ("x-codex-turn-metadata", of_codex)),
        ("data", ("x-proxium-repository", remote.to_owned())),
    ] {
        app.op("set_member_role", json!({"id": person.id, "role": "member", "team": team})).await;
        let mut agent = app.agent(Api::Responses);
        agent.headers = vec![("x-api-key", text_of(&key, "key").to_owned()), header];
        assert_eq!(agent.send().await.unwrap().status, 200);
    }
    let spend = app.op("read_spend", json!({"group_by": ["team", "repository"]})).await;
    let row =
        |team: &str| json!({"team": team, "repository": "git.example/acme/app", "spend_usd": 1});
    assert_has!(spend["rows"], [row("data"), row("web")]);
    assert!(!app.deployment().process.log().contains("remote-secret"));
}

#[tokio::test]
async fn connect_shows_a_colleague_their_own_status_and_a_way_in() {
    let app = App::new().await;
    app.step(&mut app.agent(Api::Chat), Raw::error(500, "Someone else's")).await;
    for role in ["member", "viewer"] {
        let page = app.member(role).await.session.get("/connect").await.text;
        assert!(
            page.contains("Waiting for your first request") && page.contains("proxium login http"),
            "{page}"
        );
    }
}

#[tokio::test]
async fn someone_whose_only_project_is_deleted_can_sign_out_and_stays_limited() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "gone"})).await;
    let mut person = app.member("admin").await;
    app.op("set_member_role", json!({"id": person.id, "role": "admin", "projects": ["gone"]}))
        .await;
    app.op("delete_project", json!({"project": "gone", "confirm": "gone"})).await;
    assert!(person.session.get("/").await.text.contains(r#"action="/sign-out""#));

    let mut owner = app.owner_session().await;
    let fields = [("id", person.id.as_str()), ("role", "admin"), ("projects", ""), ("team", "web")];
    let saving = app
        .client
        .post(format!("{}/do/set_member_role", app.url))
        .header("hx-request", "true")
        .header("proxium-question", "")
        .form(&fields);
    assert!(owner.send(saving).await.text.contains("gets the role in all"));
    assert_has!(app.op("list_members", json!({})).await["members"][1], {"projects": []});
    assert_ne!(app.try_op_as(&person.token, "list_keys", json!({})).await.0, 200);
}

#[tokio::test]
async fn long_lists_have_search_and_pages_and_over_mcp_fifty_rows() {
    let app = App::new().await;
    let (org, project) = (&app.organisation, app.project_id().await);
    app.sql(&format!(
        "INSERT INTO members (id, org_id, email, role)
         SELECT gen_random_uuid(), '{org}', n || '@example.com', 'member' FROM generate_series(1, 299) n;
         INSERT INTO gateway_keys (id, project_id, name, hash, hint, member_id)
         SELECT gen_random_uuid(), '{project}', email, sha256(id::text::bytea), 'abcd', id
         FROM members WHERE org_id = '{org}' AND email IS NOT NULL"
    ));
    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    for list in ["keys", "members"] {
        let name = format!("list_{list}");
        let (mut rows, mut arguments) = (Vec::new(), json!({}));
        for _ in 0..6 {
            let page = mcp.call(&name, arguments).await.structured_content.unwrap();
            rows.extend(page[list].as_array().unwrap().clone());
            arguments = json!({"cursor": page["next_cursor"]});
        }
        assert!(
            rows.len() == 300
                && json!(rows) == app.op(&name, json!({})).await[list]
                && arguments["cursor"].is_null()
        );
        assert_eq!(
            app.op(&name, json!({"search": "299@EX"})).await[list].as_array().unwrap().len(),
            1
        );
    }
    let tools = mcp.0.list_all_tools().await.unwrap();
    let own_key = tools.iter().find(|tool| tool.name == "proxium_create_own_key").unwrap();
    assert_eq!(own_key.annotations.as_ref().unwrap().idempotent_hint, Some(false));
}
