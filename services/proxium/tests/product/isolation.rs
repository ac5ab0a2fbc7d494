//! The second wall, revocation across pods, and secrets.

use std::sync::Arc;

use proxium_simulator::{Api, Raw};
use proxium_store::{OrgId, Secret, Store};
use serde_json::json;
use sqlx::AssertSqlSafe;

use crate::support::*;

/// Puts a row of this tenant in every table.
async fn fill(app: &App) {
    app.set_price().await;
    app.op("set_route", json!({"name": "r", "targets": ["mock/m"]})).await;
    app.open_gate().await;
    app.set_pruning(json!({"mode": "on"})).await;
    app.pruned(Api::Chat).await;
    app.set_pruning(json!({"min_output_chars": 2001})).await;
    app.op("set_holdout", json!({"source": "*", "share_bp": 1})).await;
    app.agent(Api::Chat).send().await.unwrap();
    app.report().await;
    let own = app.mock.provider.base_url();
    app.op(
        "set_sso",
        json!({"issuer": own, "client_id": "c", "anyone": true, "client_secret": "s"}),
    )
    .await;
    let mut leaver = app.member("member").await;
    app.op("remove_member", json!({"id": leaver.id})).await;
    leaver = app.member("member").await;
    app.sign_agent_in(&mut leaver.session).await;
    app.op("set_alerts", json!({"url": own})).await;
    app.op("set_budget", json!({"scope": "project", "monthly_usd": 0, "hard": false})).await;
    eventually("there is an alert", async || {
        app.op("read_alerts", json!({})).await["alerts"] != json!([])
    })
    .await;
}

#[tokio::test]
async fn row_level_security_alone_stops_a_query_that_forgets_its_tenant() {
    let (app, other) = (App::new().await, App::new().await);
    fill(&app).await;
    fill(&other).await;
    let url = app.deployment().process.get("database_url");
    // A pod writes this table only after a pause.
    let projects =
        format!("projects WHERE org_id IN ('{}', '{}')", app.organisation, other.organisation);
    psql(
        &url,
        &format!("INSERT INTO conversation_activity SELECT id, id, 0, 0, 9e12 FROM {projects}"),
    );
    let store = Store::open(&url, Secret::new(SECRET, None).unwrap()).await.unwrap();
    let tenant = async || store.tenant(OrgId(app.organisation.parse().unwrap())).await.unwrap();
    let count = async |sql: String| {
        sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql))
            .fetch_one(tenant().await.connection())
            .await
    };

    // Every table, so that a new one cannot be left out. Either it has a policy, or a tenant cannot read it at all.
    for table in psql(&url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'").lines() {
        let Ok(visible) = count(format!("SELECT count(*) FROM {table}")).await else {
            assert!(
                [
                    "_sqlx_migrations",
                    "sign_in_attempts",
                    "secret_check",
                    "jobs",
                    "upgrade",
                    "other_settings",
                    "deleted_projects",
                    "device_codes",
                    "rate_limits"
                ]
                .contains(&table),
                "{table}"
            );
            continue;
        };
        let of = |org: &str| {
            format!(
                "to_jsonb(t)::text ~ '{org}' OR to_jsonb(t) ->> 'project_id' IN (SELECT id::text FROM projects WHERE org_id = '{org}')"
            )
        };
        assert_eq!(
            visible.to_string(),
            psql(&url, &format!("SELECT count(*) FROM {table} t WHERE {}", of(&app.organisation))),
            "{table}"
        );
        let others = psql(
            &url,
            &format!("SELECT count(*) FROM {table} t WHERE {}", of(&other.organisation)),
        );
        assert!(
            others != "0" || ["rescorings", "spend", "key_spend"].contains(&table),
            "{table} proves nothing"
        );
    }
    assert_eq!(
        count("WITH gone AS (DELETE FROM routes RETURNING 1) SELECT count(*) FROM gone".into())
            .await
            .unwrap(),
        1
    );
    let theirs = other.op("list_projects", json!({})).await["projects"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let planted = count(format!(
        "INSERT INTO routes VALUES ('{theirs}', 'planted', '[]') RETURNING 1::bigint"
    ))
    .await;
    assert!(planted.unwrap_err().to_string().contains("row-level security"));
    assert!(
        count("DELETE FROM audit_log RETURNING 1::bigint".into())
            .await
            .unwrap_err()
            .to_string()
            .contains("permission denied")
    );
}

#[tokio::test]
async fn a_revoked_key_token_or_membership_stops_working_on_every_pod() {
    let app = App::new().await;
    let pods = [app.deployment().pod(), app.deployment().pod()];
    let control = Process::start(&mut app.deployment().command(&["control"]));
    let key = app.op("create_key", json!({"name": "k"})).await;
    let all_answer = async |status: u16| {
        for url in pods.iter().map(|pod| pod.get("url")).chain([app.url.clone()]) {
            let mut agent = app.agent(Api::Chat);
            (agent.url, agent.headers) =
                (url, vec![("x-api-key", key["key"].as_str().unwrap().to_owned())]);
            // Far sooner than the periodic reload, so only a notification can have done it.
            eventually("the pod follows", async || agent.send().await.unwrap().status == status)
                .await;
        }
    };
    all_answer(200).await;
    app.op("revoke_key", json!({"id": key["id"]})).await;
    all_answer(401).await;

    let mut admin = app.member("admin").await;
    admin.session.url = control.get("url");
    let spare = app.op("create_token", json!({"name": "spare"})).await;
    let audit = async |token: &str| {
        app.client
            .get(format!("{}/api/v1/list_audit", control.get("url")))
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .status()
    };
    assert_eq!(audit(spare["token"].as_str().unwrap()).await, 200);
    app.op("revoke_token", json!({"id": spare["id"]})).await;
    assert_eq!(audit(spare["token"].as_str().unwrap()).await, 401);

    app.op("set_member_role", json!({"id": admin.id, "role": "viewer"})).await;
    assert!(audit(&admin.token).await == 403 && admin.session.is_signed_in().await);
    app.op("remove_member", json!({"id": admin.id})).await;
    assert!(audit(&admin.token).await == 401 && !admin.session.is_signed_in().await);
}

#[tokio::test]
async fn an_expired_token_or_link_stops_working() {
    let app = App::new().await;
    let mut session = app.owner_session().await;
    for table in ["tokens", "links"] {
        psql(
            &app.deployment().process.get("database_url"),
            &format!("UPDATE {table} SET expires_at = now() WHERE org_id = '{}'", app.organisation),
        );
    }
    assert!(app.try_op("list_keys", json!({})).await.0 == 401 && !session.is_signed_in().await);
    assert_eq!(session.get(&app.login_url).await.status, 404);
}

#[tokio::test]
async fn no_secret_prompt_or_result_is_in_a_dump_a_log_or_the_audit() {
    let deployment = Arc::new(Deployment::new());
    let app = App::within(deployment.clone()).await;
    app.set_mock(json!({"api_key": "provider-secret"})).await;
    app.open_gate().await;
    let mut agent = app
        .planned_with(
            Api::Messages,
            json!([reading("a.rs"), reading("private-plan.rs")]),
            "a.rs private-result",
        )
        .await;
    agent.say("private-prompt");
    agent.headers =
        vec![("x-proxium-key", app.key.clone()), ("authorization", "Bearer own-secret".into())];
    app.step(&mut agent, Raw::error(500, "private-prompt")).await;
    agent.ask().await.unwrap();
    let mut member = app.member("admin").await;
    member
        .session
        .post("/sign-in", &[("email", "typed-in-the-wrong@field"), ("password", "wrong-password")])
        .await;
    let reset = app.op("create_reset_link", json!({"id": member.id})).await["link"].take();
    app.try_op(
        "set_provider",
        json!({"name": "p", "base_url": "https://user:url-secret@host.example", "formats": ["chat"]}),
    )
    .await;
    let own = app.mock.provider.base_url();
    app.op(
        "set_sso",
        json!({"issuer": own, "client_id": "c", "anyone": true, "client_secret": "sso-secret"}),
    )
    .await;
    let signing =
        app.op("set_alerts", json!({"url": format!("{own}/hook-secret")})).await["secret"].take();
    for kind in ["bedrock", "vertex"] {
        app.add_provider(kind, &app.mock.provider, cloud(kind, &app.mock.provider)).await;
    }
    assert_has!(app.report().await, {"recorded_steps": 2});

    let dump = succeed(postgres_program("pg_dump").arg(deployment.process.get("database_url")));
    let everything =
        [dump, deployment.process.log(), app.op("list_providers", json!({})).await.to_string()]
            .concat();
    assert!(everything.contains("set_provider") && everything.contains("DEBUG"));
    let made = [
        &app.key,
        &app.token,
        &app.login_url,
        &member.token,
        &member.session.cookie,
        reset.as_str().unwrap(),
        signing.as_str().unwrap(),
    ]
    .map(|secret| &secret[secret.len() - 30..]);
    let typed = [
        SECRET,
        PASSWORD,
        "provider-secret",
        "own-secret",
        "url-secret",
        "wrong-password",
        "typed-in-the-wrong",
        "private-result",
        "private-prompt",
        "private-plan",
        "sso-secret",
        "hook-secret",
        "aws-made-up",
        "session-made-up",
        "PRIVATE KEY",
    ];
    for secret in made.into_iter().chain(typed) {
        let in_hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert!(!everything.contains(secret) && !everything.contains(&in_hex), "{secret}");
    }
}

#[tokio::test]
async fn separate_roles_refuse_private_providers_unless_they_are_allowed() {
    let app = App::new().await;
    let [control, pod] =
        ["control", "gateway"].map(|role| Process::start(&mut app.deployment().command(&[role])));
    let provider =
        json!({"name": "p", "base_url": app.mock.provider.base_url(), "formats": ["chat"]});
    let refused = app
        .client
        .post(format!("{}/api/v1/set_provider", control.get("url")))
        .bearer_auth(&app.token)
        .json(&provider)
        .send()
        .await
        .unwrap();
    assert!(
        refused.status() == 400
            && refused.text().await.unwrap().contains("--allow-private-upstreams")
    );

    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    let heard = agent.send().await.unwrap();
    assert!(
        heard.status == 502
            && heard.raw.contains("--allow-private-upstreams")
            && app.mock.calls() == 0
    );
}
