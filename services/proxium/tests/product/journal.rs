//! Finding an answer again: retries, forks, odd ids and cut streams.

use proxium_simulator::{Api, Call, End, Raw};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_retry_gets_the_same_decision_and_counts_once_but_every_attempt_is_spend() {
    let app = App::new().await;
    app.set(json!({"mode": "skip", "min_samples": 1, "max_regret_bp": 0})).await;
    let mut sampled = app.planned(Api::Chat).await;
    for stream in [true, false] {
        sampled.stream = stream;
        app.mock.will(read("a.rs"));
        assert!(!sampled.send().await.unwrap().was_skipped());
        assert_has!(app.report().await, {"samples": 1, "pairs": [{"gate": "open"}]});
    }

    let mut agent = app.planned(Api::Messages).await;
    let retry = agent.clone();
    assert!(agent.ask().await.unwrap().was_skipped());
    agent.give(&["text"]);
    for _ in 0..2 {
        app.mock.will(read("a.rs"));
        agent.send().await.unwrap();
    }
    assert_has!(app.report().await["pairs"], [{"gate": "shadow"}]);
    assert!(retry.send().await.unwrap().was_skipped());
    assert_has!(app.report().await, {"requests": 8, "unpriced_requests": 6, "samples": 1, "skips": 1, "decided_skips": 1, "regrets": 1});
}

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
        app.step(&mut agent, Call { id: id.to_owned(), ..grep().planning(json!([reading(path)])) }).await;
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
async fn an_id_whose_punctuation_the_agent_replaced_is_still_found() {
    let app = App::skipping().await;
    let mut agent = app.agent(Api::Messages);
    app.step(
        &mut agent,
        Call { id: "tool.use:abcdefghijklmnop/q+r=".into(), ..grep().planning(json!([reading("a.rs")])) },
    )
    .await;
    agent.give(&["a.rs"]);
    agent.history[1]["content"][0]["id"] = json!("tool_use_abcdefghijklmnop_q_r_");
    agent.history[2]["content"][0]["tool_use_id"] = json!("tool_use_abcdefghijklmnop_q_r_");
    assert!(agent.send().await.unwrap().was_skipped());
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
