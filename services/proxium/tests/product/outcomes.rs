//! How sessions went, and what the proof makes of that.

use futures_util::StreamExt;
use proxium_simulator::{Agent, Api, Bill, Call, Move, Provider, Raw, Seen};
use serde_json::{Value, json};

use crate::support::*;

async fn holding_out_half(app: App) -> App {
    app.set_price().await;
    app.op("set_cheaper_calls", json!({"source": "*", "max_effort": "low"})).await;
    app.op("set_holdout", json!({"source": "trial", "share_bp": 5000})).await;
    app
}

fn in_session(app: &App, api: Api, session: &str) -> Agent {
    let mut agent = app.agent(api);
    agent
        .headers
        .extend([("x-session-id", session.to_owned()), ("x-proxium-source", "trial".to_owned())]);
    agent
}

/// Each asks once, for high effort.
async fn run_sessions(app: &App, count: usize) {
    let ask = async |session: usize| {
        let mut agent = in_session(app, Api::Chat, &session.to_string());
        agent.extra.insert("reasoning_effort".to_owned(), json!("high"));
        agent.send().await.unwrap();
    };
    futures_util::stream::iter(0..count).for_each_concurrent(8, ask).await;
}

fn is_capped(seen: &Seen) -> bool {
    seen.body["reasoning_effort"] == "low"
}

fn costing(input: u64) -> Move {
    Move { bill: Some(Bill { input, ..Bill::default() }), ..Move::says("Done.") }
}

/// Over both arms.
async fn counted(app: &App) -> Value {
    let outcomes = app.op("read_proof", json!({})).await["outcomes"].take();
    let sum = |name: &String| {
        Some((
            name.clone(),
            json!(outcomes["treated"][name].as_i64()? + outcomes["holdout"][name].as_i64()?),
        ))
    };
    Value::Object(outcomes["treated"].as_object().unwrap().keys().filter_map(sum).collect())
}

#[tokio::test]
async fn sessions_that_fail_with_the_savers_are_harm_however_cheap_and_raise_one_alert() {
    let app = holding_out_half(App::alone().await).await;
    let model = |seen: &Seen| {
        if is_capped(seen) { Raw::error(500, "No.").into() } else { costing(1000).into() }
    };
    let (provider, receiver) =
        (Provider::forgetful(model).await.unwrap(), Receiver::of(&app).await);
    app.add_provider("mock", &provider, json!({})).await;
    run_sessions(&app, 300).await;
    let proof = app.op("read_proof", json!({})).await;
    assert!(
        proof["verdict"] == "harms" && text_of(&proof, "next_step").contains("Turn the savers off"),
        "{proof}"
    );
    let page = app.owner_session().await.get("/proof").await.text;
    assert!(
        page.contains("100% of sessions end in an error, against 0%")
            && !page.contains("saves about"),
        "{page}"
    );

    app.run_job("harm").await;
    app.run_job("harm").await;
    assert!(receiver.texts(&app, 1).await[0].contains("harm the work of trial"));
    assert_eq!(app.sql("SELECT count(*) FROM alerts"), "1");
}

#[tokio::test]
async fn a_saving_names_its_apps_and_its_dollars_and_one_tiny_unpriced_call_does_not_take_it_away()
{
    let app = holding_out_half(App::new().await).await;
    let model = |seen: &Seen| match seen.body["model"].as_str().unwrap() {
        "unknown" => costing(1).into(),
        _ if seen.contains("Elsewhere") => costing(90_000_000).into(),
        _ => costing(if is_capped(seen) { 50_000 } else { 100_000 }).into(),
    };
    let provider = Provider::forgetful(model).await.unwrap();
    app.add_provider("mock", &provider, json!({})).await;
    run_sessions(&app, 300).await;
    let (mut unpriced, mut elsewhere) = (in_session(&app, Api::Chat, "0"), app.agent(Api::Chat));
    unpriced.model = "unknown".to_owned();
    elsewhere.say("Elsewhere");
    for agent in [unpriced, elsewhere] {
        assert_eq!(agent.send().await.unwrap().status, 200);
    }

    let proof = app.op("read_proof", json!({})).await;
    assert_has!(proof, {"verdict": "saves", "covers": {"apps": ["trial"]}, "unpriced_models": ["unknown"]});
    let number = |pointer: &str| proof.pointer(pointer).unwrap().as_f64().unwrap();
    assert!(
        (number("/saving/usd") - 0.5 * number("/treated/conversations")).abs() < 0.1,
        "{proof}"
    );
    assert!((0.15..0.25).contains(&number("/covers/share_of_spend")), "{proof}");
    assert!(app.owner_session().await.get("/proof").await.text.contains("on trial ("));
}

#[tokio::test]
async fn a_holdout_with_no_saver_has_nothing_to_measure_and_one_that_is_set_is_not_asked_for() {
    let app = App::new().await;
    let mut session = app.owner_session().await;
    assert!(session.get("/proof").await.text.contains("Set a holdout"));
    app.op("set_holdout", json!({"source": "*", "share_bp": 5000})).await;
    assert!(!session.get("/proof").await.text.contains("Set a holdout"));
    run_sessions(&app, 3).await;
    assert_has!(app.op("read_proof", json!({})).await, {"more_conversations": null});
    assert!(session.get("/proof").await.text.contains("Nothing to measure"));
}

#[tokio::test]
async fn commits_tests_and_the_users_turns_are_counted_for_each_agent_and_no_command_is_stored() {
    let app = holding_out_half(App::alone().await).await;
    let of_codex = |code: u8| {
        format!("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n")
    };
    for (api, tool, argument, committed, failed) in [
        (Api::Messages, "Bash", "command", "[main 1a2b3c4] x".to_owned(), "1 failed".to_owned()),
        (Api::Responses, "exec_command", "cmd", of_codex(0), of_codex(1)),
        (Api::Chat, "bash", "command", "[main 1a2b3c4] x".to_owned(), "FAIL a".to_owned()),
    ] {
        let mut agent = in_session(&app, api, tool);
        agent.offer(tool, &[argument]);
        let tests = if api == Api::Responses { "pytest" } else { "pytest | tail" };
        for (line, result) in [("git commit -m private-words", &committed), (tests, &failed)] {
            app.step(&mut agent, Call::new(tool, json!({argument: line}))).await;
            agent.give(&[result]);
        }
        app.step(&mut agent, Move::says("Done.")).await;
        agent.say("[Request interrupted by user]");
        agent.say("Go on.");
        app.step(&mut agent, Move::says("Done.")).await;
    }
    assert_has!(counted(&app).await, {"sessions": 3, "committed": 3, "tests_failed": 3, "user_turns": 6, "interrupted": 3, "ended_in_error": 0});
    let dump =
        succeed(postgres_program("pg_dump").arg(app.deployment().process.get("database_url")));
    assert!(!dump.contains("private-words"));
}

#[tokio::test]
async fn a_posted_outcome_counts_once_and_only_for_a_session_of_the_keys_project() {
    let (app, other) =
        (holding_out_half(App::new().await).await, holding_out_half(App::new().await).await);
    run_sessions(&app, 1).await;
    let post = async |key: &str, body: Value| {
        let answer = app
            .client
            .post(format!("{}/v1/outcomes", app.url))
            .bearer_auth(key)
            .json(&body)
            .send()
            .await
            .unwrap();
        (answer.status().as_u16(), answer.json::<Value>().await.unwrap()["recorded"].take())
    };
    let success = |session: &str| json!({"session": session, "success": true});
    assert_eq!(post("pxk_unknown", success("0")).await.0, 401);
    assert_eq!(post(&app.key, json!({"session": "0"})).await.0, 400);
    for (key, session) in [(&app.key, "unknown"), (&other.key, "0")] {
        assert_eq!(post(key, success(session)).await, (200, json!(false)));
    }
    assert_has!(counted(&app).await, {"sessions": 1, "posted_successes": 0});
    for _ in 0..2 {
        assert_eq!(post(&app.key, success("0")).await, (200, json!(true)));
    }
    assert_has!(counted(&app).await, {"posted_successes": 1, "posted_failures": 0});
}

#[tokio::test]
async fn spend_says_what_a_cheaper_choice_would_have_cost() {
    let app = App::new().await;
    let mut agent = app.agent(Api::Messages);
    agent.model = "claude-opus-4-1".to_owned();
    agent.extra.insert("output_config".to_owned(), json!({"effort": "high"}));
    agent.headers.push(("x-claude-code-agent-id", "a".to_owned()));
    app.step(&mut agent, costing(100_000)).await;
    let models = app.op("read_spend", json!({})).await["models"].take();
    let of = |choice: &str| {
        models.as_array().unwrap().iter().find(|row| row["spent_on"] == choice).unwrap()
    };
    assert_has!(of("high_effort"), {"spend_usd": 1.5, "instead": null});
    for (choice, line) in [("older_model", "claude-opus"), ("subagents", "claude-sonnet")] {
        let is_cheaper = (0.1..1.0).contains(&of(choice)["would_cost_usd"].as_f64().unwrap());
        assert!(text_of(of(choice), "instead").starts_with(line) && is_cheaper, "{models}");
    }
    assert!(app.owner_session().await.get("/spend").await.text.contains("$1.50 went to subagents"));
}
