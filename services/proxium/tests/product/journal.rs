//! Finding an answer again: retries, forks, odd ids and cut streams.

use proxium_simulator::{Api, Call, End, Raw};
use serde_json::json;
use sqlx::Connection;

use crate::support::*;

#[tokio::test]
async fn a_plan_is_found_through_the_history_and_only_in_its_own_project_and_app() {
    let (app, other) = (App::skipping().await, App::skipping().await);
    let agent = app.planned(Api::Messages).await;
    let [mut other_app, mut other_project, mut fork] = [(); 3].map(|()| agent.clone());
    other_app.headers.push(("x-proxium-source", "elsewhere".into()));
    other_project.headers = vec![("x-api-key", other.key.clone())];
    for stranger in [other_app, other_project] {
        assert!(!stranger.send().await.unwrap().was_skipped());
    }
    assert_has!(app.report().await, {"samples": 1});
    fork.headers.push(("x-claude-code-session-id", "another".into()));
    fork.history[1]["content"][0]["input"] = json!({"normalised": "by the agent"});
    assert!(fork.send().await.unwrap().was_skipped());
}

#[tokio::test]
async fn ids_that_are_counters_are_told_apart_or_give_no_plan() {
    let app = App::skipping().await;
    let begin = async |id: &str, task: &str, path: &str| {
        let mut agent = app.agent(Api::Chat);
        agent.history[0]["content"] = json!(task);
        app.step(&mut agent, Call { id: id.to_owned(), ..grep().planning(json!([reading(path)])) })
            .await;
        agent.give(&["a.rs b.rs"]);
        agent
    };
    for id in ["call_0", "functions.a_long_tool_name:0"] {
        for (agent, path) in
            [(begin(id, "One", "a.rs").await, "a.rs"), (begin(id, "Two", "b.rs").await, "b.rs")]
        {
            assert_eq!(agent.send().await.unwrap().calls[0].args, read(path).args);
        }
        for twin in [begin(id, "Same", "a.rs").await, begin(id, "Same", "b.rs").await] {
            app.report().await;
            assert!(!twin.send().await.unwrap().was_skipped());
        }
    }
}

#[tokio::test]
async fn the_calls_of_a_cut_stream_are_journaled_and_the_agent_sees_the_cut() {
    let app = App::skipping().await;
    let arguments = grep().planning(json!([reading("a.rs")])).args.to_string();
    let item = json!({"type": "function_call", "call_id": "call_of_a_stream_that_broke", "name": "grep", "arguments": arguments});
    let mut agent = app.agent(Api::Responses);
    let done = format!("data: {}\n\n", json!({"type": "response.output_item.done", "item": item}));
    let heard = app.step(&mut agent, Raw { end: End::Cut, ..Raw::events([done]) }).await;
    assert!(heard.was_cut && heard.calls[0].args == grep().args);
    assert_has!(app.last_request().await, {"status": 502});
    agent.give(&["a.rs"]);
    assert!(agent.send().await.unwrap().was_skipped());
}

#[tokio::test]
async fn runs_of_the_same_task_with_counter_ids_each_count_and_obey_the_gate() {
    let app = App::skipping().await;
    for skips in [true, true, true, false] {
        let mut agent = app.agent(Api::Chat);
        agent.history[0]["content"] = json!("The same task.");
        app.step(
            &mut agent,
            Call { id: "functions.grep:0".into(), ..grep().planning(json!([reading("a.rs")])) },
        )
        .await;
        agent.give(&["a.rs"]);
        assert_eq!(app.step(&mut agent, grep()).await.was_skipped(), skips);
        agent.give(&["text"]);
        app.step(&mut agent, read("a.rs")).await;
    }
    assert_has!(app.report().await, {"skips": 3, "regrets": 3});
}

#[tokio::test]
async fn a_call_made_while_the_journal_is_locked_loses_its_saving_and_nothing_else() {
    let fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    app.set_pruning(json!({"mode": "on"})).await;
    fleet.settle().await;
    let hasty_pod =
        Process::start(&mut fleet.database.command(&["gateway", "--database-wait", "0.05"]));
    let mut agent = fleet.agent(&app, Api::Chat);
    app.step(&mut agent, read("big.log")).await;
    agent.give(&[&listing("big", 100)]);
    app.mark(&mut agent, "PRUNE: ID").await;
    assert!(app.go_on(&mut agent).await[0].starts_with("[pruned"));
    app.report_of(4).await;
    let conversation = app.last_request().await["conversation"].take();

    let mut locker = sqlx::PgConnection::connect(&fleet.database.url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK journal").execute(&mut locker).await.unwrap();
    agent.url = hasty_pod.get("url");
    assert!(app.go_on(&mut agent).await[0].starts_with("big line 0"));
    locker.close().await.unwrap();
    app.report_of(5).await;

    agent.url = fleet.pods[0].get("url");
    assert!(app.go_on(&mut agent).await[0].starts_with("[pruned"));
    app.report_of(6).await;
    assert_eq!(app.last_request().await["conversation"], conversation);
}
