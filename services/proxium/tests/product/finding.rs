//! Finding a request or a conversation, and why a call failed.

use proxium_simulator::{Api, Bill, Move, Raw};
use serde_json::{Value, json};

use crate::support::*;

fn costing(output: u64) -> Move {
    Move { bill: Some(Bill { input: 1, output, ..Bill::default() }), ..Move::says("Done.") }
}

#[tokio::test]
async fn a_dear_call_is_found_by_its_cost_model_key_or_id_and_pages_by_cost_miss_nothing() {
    let app = App::new().await;
    app.set_price().await;
    let mut dear = String::new();
    for output in [10, 72_000, 10, 500, 10] {
        let heard = app.step(&mut app.agent(Api::Chat), costing(output)).await;
        if output == 72_000 {
            heard.headers["x-proxium-request-id"].to_str().unwrap().clone_into(&mut dear);
        }
    }
    let mut other = app.agent(Api::Chat);
    other.model = "Other".to_owned();
    other.send().await.unwrap();

    for filter in [json!({"min_usd": 3}), json!({"id": dear})] {
        assert_has!(app.op("list_requests", filter).await, {"total": 1, "requests": [{"id": dear, "key": "first key", "person": null}]});
    }
    for (filter, total) in [
        (json!({"model": "other"}), 1),
        (json!({"key": "First Key"}), 6),
        (json!({"key": "k"}), 0),
        (json!({"person": "a@b"}), 0),
    ] {
        assert_eq!(app.op("list_requests", filter).await["total"], total);
    }
    for (operation, list) in
        [("list_requests", "requests"), ("list_conversations", "conversations")]
    {
        let mut costs = Vec::new();
        let mut cursor = Value::Null;
        while costs.is_empty() || !cursor.is_null() {
            let mut page =
                app.op(operation, json!({"sort": "cost", "limit": 2, "cursor": cursor})).await;
            costs.extend(page[list].as_array().unwrap().iter().map(|row| row["usd"].as_f64()));
            cursor = page["next_cursor"].take();
        }
        assert!(
            costs.len() == 6 && costs.is_sorted_by(|a, b| a >= b) && costs[0] > Some(3.6),
            "{costs:?}"
        );
    }
}

#[tokio::test]
async fn a_failure_says_who_refused_and_why_with_no_credential_in_it() {
    let app = App::new().await;
    app.set_mock(json!({"api_key": "stored-secret"})).await;
    let echo = format!(
        "Key stored-secret is wrong, and so is sk-proj-ab**cd. {}",
        "And more. ".repeat(50)
    );
    let in_stream = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}}\n\n";
    for (answer, start) in [
        (Raw::error(400, &echo), "Key [hidden] is wrong, and so is [hidden] And"),
        (Raw::events([in_stream]), "Overloaded"),
    ] {
        app.step(&mut app.agent(Api::Messages), answer).await;
        let request = app.last_request().await;
        let message = request["error"]["message"].as_str().unwrap_or_else(|| panic!("{request}"));
        assert!(message.starts_with(start) && message.chars().count() <= 300, "{message}");
        assert_has!(request, {"provider": "mock", "error": {"by": "provider"}});
    }

    let key =
        app.op("create_key", json!({"name": "empty", "monthly_budget_usd": 0})).await["key"].take();
    let mut agent = app.agent(Api::Chat);
    agent.headers = vec![("x-api-key", key.as_str().unwrap().to_owned())];
    assert_eq!(agent.send().await.unwrap().status, 429);
    let refused = app.last_request().await;
    assert_has!(refused["error"], {"by": "proxium"});
    assert_eq!(
        app.op("list_conversations", json!({})).await["conversations"].as_array().unwrap().len(),
        2
    );

    let browser = Browser::signed_in(&app).await;
    let list =
        browser.sees("#list", "Proxium refused it: this key has used up its monthly budget").await;
    assert!(list.contains("It failed at the provider mock: Overloaded"));
    let link =
        format!("return document.querySelector('#call-{} a')", refused["id"].as_str().unwrap());
    assert_eq!(browser.run(&link).await, Value::Null);
    browser.press("Connect").await;
    assert!(!browser.sees("#first-request", "monthly budget").await.contains("providers"));
    browser.press("Keys").await;
    browser.sees("main", "budget spent").await;
}

#[tokio::test]
async fn a_long_conversation_opens_at_the_step_that_was_clicked_and_tells_what_happened() {
    let app = App::in_mode("shadow").await;
    app.set_price().await;
    app.set_pruning(json!({"mode": "on"})).await;
    let mut agent = app.pruned(Api::Chat).await;
    app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
    agent.give(&["a.rs"]);
    app.step(&mut agent, read("instead.rs")).await;
    let missed = app.last_request().await;
    let id = missed["conversation"].as_str().unwrap();
    // 516 more steps, after those.
    psql(
        &app.deployment().process.get("database_url"),
        &format!(
            "INSERT INTO requests SELECT (jsonb_populate_record(r, jsonb_build_object('sealed_details', NULL, 'cost', 0,
             'id', left(id::text, 14) || '7fff-bfff-' || lpad(to_hex(n), 12, '0')))).*
         FROM requests r, generate_series(1, 516) n WHERE id = '{}'", missed["id"].as_str().unwrap()),
    );
    let latest = app.op("read_conversation", json!({"id": id})).await;
    assert_has!(latest, {"logged_steps": 521, "totals": {"requests": 5}});
    assert_has!(latest["steps"][0], {"number": 22});

    let browser = Browser::signed_in(&app).await;
    browser.visit("/requests?min_usd=0.000001").await;
    browser.click("//*[@id='list']//td/a").await;
    let step = browser.sees("li:target", "Miss: the model used other arguments").await;
    assert!(
        step.contains("instead.rs") && step.contains("a.rs") && step.contains("were left out"),
        "{step}"
    );
    browser.sees(".steps", "The model has finished with: read, 100 lines").await;
    browser.sees("#totals", "$").await;
    browser.press("Last").await;
    browser.sees("main", "Steps 501 to 521 of 521").await;
    browser.press("← Back to the list").await;
    browser.sees("#list h2", "5 in the last").await;
}

#[tokio::test]
async fn the_latest_marks_come_first_and_name_their_output() {
    let app = App::pruning().await;
    let mut agent = app.pruned(Api::Chat).await;
    app.step(&mut agent, grep()).await;
    agent.give(&[&listing("hits", 30)]);
    app.mark(&mut agent, "PRUNE: ID").await;
    assert_has!(app.ledger().await["marks"], [{"tool": "grep", "lines": 30}, {"tool": "read", "lines": 100}]);
    assert!(app.owner_session().await.get("/pruning").await.text.contains(">grep, 30 lines</a>"));
}

#[tokio::test]
async fn a_route_cannot_fall_back_on_a_provider_that_would_get_no_credential() {
    let app = App::new().await;
    let backup = json!({"name": "backup", "base_url": "https://api.openai.com/v1", "formats": ["chat"], "passthrough": true, "position": 2, "models": ["none"]});
    app.op("set_provider", backup.clone()).await;
    let route = json!({"name": "r", "targets": ["mock/m", "backup/m"]});
    assert!(
        app.try_op("set_route", route.clone())
            .await
            .1
            .to_string()
            .contains("backup as a fallback, which has no stored key")
    );
    app.op("set_provider", merged(backup.clone(), json!({"api_key": "k"}))).await;
    app.op("set_route", route).await;
    app.op("set_provider", merged(backup, json!({"api_key": ""}))).await;
    assert!(
        app.owner_session()
            .await
            .get("/providers")
            .await
            .text
            .contains("backup gets no credential")
    );
}
