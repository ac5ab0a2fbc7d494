//! A Postgres database and a local router's state file.

use std::path::Path;

use proxium_simulator::{Agent, Api};
use serde_json::{Value, json};

use super::{being_recorded, read_json, releases, restored, write_json};
use crate::support::*;

const READS: [&str; 9] = [
    "read_caching",
    "list_budgets",
    "read_plan_reuse",
    "read_pruning",
    "read_instruction",
    "list_keys",
    "list_members",
    "list_projects",
    "list_providers",
];

async fn everything(app: &App) -> Value {
    let mut all = json!({});
    for name in READS {
        let window = if ["read_plan_reuse", "read_pruning", "read_caching"].contains(&name) {
            json!({"window": "30d"})
        } else {
            json!({})
        };
        all[name] = app.op(name, window).await;
        for changing in ["advice", "from", "to", "text"] {
            all[name].as_object_mut().unwrap().shift_remove(changing);
        }
    }
    for budget in all["list_budgets"]["budgets"].as_array_mut().unwrap() {
        budget.as_object_mut().unwrap().shift_remove("renews_at");
    }
    for name in ["read_autopilot", "read_proof", "read_alerts", "read_sso"] {
        all[name] = json!({"settings": app.op(name, json!({})).await["settings"]});
    }
    all
}

/// In 0.2.0 the app `other` was under the autopilot, which stood above its modes. They are now `auto`.
/// The instruction's wording is that for new conversations, and no stored data.
fn with_one_mode_each(mut reads: Value) -> Value {
    reads["read_instruction"].as_object_mut().unwrap().shift_remove("text");
    if reads["read_autopilot"]["settings"][0]["source"] != "other" {
        return reads;
    }
    let own_row = json!({"source": "other", "mode": "auto"});
    for report in ["read_plan_reuse", "read_pruning"] {
        reads[report]["settings"].as_array_mut().unwrap().push(own_row.clone());
    }
    reads["read_caching"]["settings"][0]["mode"] = "auto".into();
    for report in ["read_plan_reuse", "read_pruning", "read_caching"] {
        reads[report]["apps"][1]["mode"] = "auto".into();
    }
    reads["read_autopilot"]["settings"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"source": "*", "mode": "off"}));
    reads["list_projects"]["apps"].as_array_mut().unwrap().push("other".into());
    reads
}

async fn record_database(folder: &Path) {
    let app = App::within(Deployment::new().into()).await;
    app.set_mock(json!({"api_key": "stored"})).await;
    app.set_price().await;
    app.open_gate().await;
    app.go_on(&mut app.skipped(Api::Messages).await).await;
    app.set_pruning(json!({"mode": "on"})).await;
    app.go_on(&mut app.pruned(Api::Chat).await).await;
    let history = app.planned(Api::Chat).await.history;
    app.op("set_budget", json!({"scope": "project", "monthly_usd": 1000})).await;
    app.op("set_alerts", json!({"url": "https://alerts.example/hook"})).await;
    app.op("set_sso", json!({"issuer": "https://id.example", "client_id": "c", "client_secret": "s", "domains": ["example.com"]})).await;
    app.op("set_caching", json!({"source": "other", "mode": "on"})).await;
    app.op("set_autopilot", json!({"source": "other", "mode": "on"})).await;
    app.op("set_holdout", json!({"source": "other", "share_bp": 1000})).await;
    let expected = json!({"organisation": app.organisation, "key": app.key, "history": history, "reads": everything(&app).await});
    write_json(folder.join("postgres.json"), &expected);
    let dump = succeed(postgres_program("pg_dump").args([
        "--no-owner",
        "--inserts",
        &app.deployment().process.get("database_url"),
    ]));
    let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '\\']));
    std::fs::write(
        folder.join("postgres.sql"),
        statements.map(|line| format!("{line}\n")).collect::<String>(),
    )
    .unwrap();
}

#[tokio::test]
async fn a_released_database_opens_whole_and_its_conversations_go_on() {
    if let Some(folder) = being_recorded() {
        record_database(&folder).await;
    }
    for folder in releases() {
        let (then, database) = (read_json(folder.join("postgres.json")), restored(&folder));
        // Reports go back 30 days and budgets to the first of the month, so the sums are moved up to the present.
        let days =
            database.sql("SELECT greatest(current_date - max(bucket)::date - 1, 0) FROM rollups");
        let tables_with = |column: &str| {
            database.sql(&format!("SELECT table_name FROM information_schema.columns WHERE table_schema = 'public' AND is_updatable = 'YES' AND column_name = '{column}'"))
        };
        for table in tables_with("bucket").lines() {
            database
                .sql(&format!("UPDATE {table} SET bucket = bucket + {days} * interval '24 hours'"));
        }
        for table in tables_with("month").lines() {
            database.sql(&format!(
                "UPDATE {table} SET month = date_trunc('month', now() AT TIME ZONE 'UTC')"
            ));
        }
        for table in tables_with("day").lines() {
            database.sql(&format!("UPDATE {table} SET day = (now() AT TIME ZONE 'UTC')::date"));
        }
        database.sql("UPDATE prune_marks SET called_at = now()");

        let control = Process::start(&mut database.command(&["control"]));
        let (url, organisation) = (control.get("url"), then["organisation"].as_str().unwrap());
        let mut session = Session::signed_out(&url);
        session
            .get(
                succeed(&mut database.command(&[
                    "org",
                    "sign-in",
                    organisation,
                    "--public-url",
                    &url,
                ]))
                .trim(),
            )
            .await;
        let token = session.create("create_token", &[("name", "new")]).await;
        let mut app = App::at(url, then["key"].as_str().unwrap().to_owned(), token).await;
        let now = everything(&app).await;
        assert!(holds(&now, &with_one_mode_each(then["reads"].clone())), "{now:#}");

        let spend = app.op("read_spend", json!({"window": "30d", "group_by": ["app"]})).await;
        let overview = app.op("read_overview", json!({"window": "30d"})).await["total"].take();
        assert_has!(spend["rows"], [{"app": "default", "requests": then["reads"]["read_plan_reuse"]["requests"],
            "spend_usd": then["reads"]["read_plan_reuse"]["spend"]["usd"], "net_all_in_usd": overview["net_all_in_usd"]}]);
        if folder.ends_with("0.1.0") {
            let unknown = json!({"model": "not recorded", "key": "not recorded", "person": "not recorded", "estimated_requests": null});
            assert_has!(
                app.op(
                    "read_spend",
                    json!({"window": "30d", "group_by": ["model", "key", "person"]})
                )
                .await["rows"],
                [unknown]
            );
            assert_has!(overview, {"estimated_requests": null, "unpriced_tokens": null});
            assert!(session.get("/caching?window=30d").await.text.contains("not recorded"));
        }

        let address = json!({"base_url": app.mock.provider.base_url()});
        database.sql(&format!("UPDATE providers SET config = config || '{address}'"));
        let pod = Process::start(&mut database.command(&["gateway"]));
        app.url = pod.get("url");
        let mut agent = app.agent(Api::Chat);
        agent.history.clone_from(then["history"].as_array().unwrap());
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["text"]);
        agent.ask().await.unwrap();
        assert_eq!(app.mock.last().headers["authorization"], "Bearer stored");
        let system = app.mock.last().history()[0]["content"].clone();
        let released = read_json(folder.join("provider-texts.json"));
        let as_released =
            released.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("Chat"));
        assert!(
            as_released.into_iter().any(|(_, texts)| texts["system"]["content"] == system),
            "{system}"
        );
    }
}

/// Takes a sample or gets a skip, and returns which, with the figures from before.
async fn use_router(state: &Path) -> (bool, Value) {
    let mock = Mock::new().await;
    let mut command = proxium(&[
        "local",
        "--plan-reuse=skip",
        "--min-samples=1",
        "--upstream",
        &mock.provider.base_url(),
    ]);
    let router = Process::start(command.arg("--state-dir").arg(state));
    let figures = client()
        .get(router.get("url") + "/_plan/stats")
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let mut agent = Agent::new(&client(), Api::Chat, &router.get("url"), "sk-own", "Go.");
    agent.offer("read", &["path"]);
    mock.will(read("first").planning(json!([reading("a.rs")])));
    mock.will(read("a.rs"));
    agent.ask().await.unwrap();
    agent.give(&["a.rs"]);
    (agent.ask().await.unwrap().was_skipped(), figures)
}

#[tokio::test]
async fn a_released_state_file_keeps_its_figures_and_its_gates() {
    if let Some(folder) = being_recorded() {
        let state = scratch();
        assert!(!use_router(state.path()).await.0);
        let file = rusqlite::Connection::open(state.path().join("state.sqlite")).unwrap();
        file.execute("VACUUM INTO ?1", [folder.join("state.sqlite").to_str()]).unwrap();
        write_json(folder.join("state.json"), &use_router(state.path()).await.1);
    }
    for folder in releases() {
        let state = scratch();
        std::fs::copy(folder.join("state.sqlite"), state.path().join("state.sqlite")).unwrap();
        let stats = succeed(proxium(&["stats", "--state-dir"]).arg(state.path()));
        assert_has!(serde_json::from_str::<Value>(&stats).unwrap(), {"requests": 2});
        let (was_skipped, figures) = use_router(state.path()).await;
        assert!(
            was_skipped && holds(&figures, &read_json(folder.join("state.json"))),
            "{figures:#}"
        );
    }
}
