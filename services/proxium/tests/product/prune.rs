//! Inventories, marks and placeholders.

use proxium_simulator::{Api, Call, Move};
use serde_json::json;

use crate::support::*;

const PLACEHOLDER: &str =
    r#"[pruned: 100 lines from `read {"path":"big.log"}`. Run it again to bring the text back.]"#;

#[tokio::test]
async fn a_marked_output_becomes_a_placeholder_and_stays_one_on_every_pod_and_after_off() {
    let app = App::pruning().await;
    let pod = app.deployment().pod();
    for (api, stream) in Api::ALL.into_iter().flat_map(|api| [(api, true), (api, false)]) {
        app.set_pruning(json!({"mode": "on"})).await;
        let mut agent = app.with_big_output(api).await;
        agent.stream = stream;
        assert_eq!(app.mark(&mut agent, "Seen.\nPRUNE: ID\n").await, "Seen.\n");
        app.mock.assert_grew(3);
        let listed = app.mock.last();
        let last_item = listed.history().last().unwrap().to_string();
        assert!(
            last_item.contains(&format!("- {} · 100 lines · read", listed.listed()[0]))
                && last_item.contains("KEEP")
        );

        agent.url = pod.get("url");
        assert_eq!(app.go_on(&mut agent).await, [PLACEHOLDER, "small"]);
        app.set_pruning(json!({"mode": "off"})).await;
        agent.url.clone_from(&app.url);
        assert_eq!(app.go_on(&mut agent).await[0], PLACEHOLDER);
        app.mock.assert_grew(2);
        assert!(!agent.body().to_string().contains("PRUNE") && !app.mock.last().contains("proxium_"));
    }
}

#[tokio::test]
async fn only_unseen_large_outputs_are_listed_and_the_legend_comes_once() {
    let app = App::pruning().await;
    let mut agent = app.with_big_output(Api::Chat).await;
    app.step(&mut agent, Move::calls([read("a"), read("b")])).await;
    agent.give(&[&"é".repeat(1999), &"é".repeat(2000)]);
    app.go_on(&mut agent).await;
    let seen = app.mock.last();
    assert_eq!((seen.listed().len(), seen.body.to_string().matches("PRUNE: <id>").count()), (2, 1));
    assert!(seen.contains(r#"1 lines · read {\"path\":\"b\"}"#));
    app.mock.assert_grew(3);
}

#[tokio::test]
async fn keep_leaves_the_matching_lines_and_with_none_the_whole_output() {
    let app = App::pruning().await;
    let mut agent = app.with_big_output(Api::Responses).await;
    app.mark(&mut agent, r#"KEEP: ID "line 7 " "line 42 ""#).await;
    let kept = app.go_on(&mut agent).await.remove(0);
    assert_eq!(
        kept.lines().map(|line| &line[..11]).collect::<Vec<_>>(),
        ["[pruned: 10", "big line 7 ", "big line 42"]
    );

    let mut agent = app.with_big_output(Api::Responses).await;
    app.mark(&mut agent, r#"KEEP: ID "nowhere""#).await;
    assert_eq!(app.go_on(&mut agent).await[0], listing("big", 100));
}

#[tokio::test]
async fn a_malformed_unknown_or_embedded_mark_removes_nothing() {
    let app = App::pruning().await;
    for (text, shown) in [
        ("PRUNE: ID please", true),
        ("PRUNE: ID\nOn second thought, no.", true),
        ("KEEP: ID", true),
        ("PRUNE: 0000", false),
    ] {
        let mut agent = app.with_big_output(Api::Messages).await;
        let id = app.newest_id(&agent).await;
        assert_eq!(
            app.mark(&mut agent, text).await,
            if shown { text.replace("ID", &id) } else { String::new() }
        );
        // In the last case the agent sends back an empty text block, which the provider would refuse.
        assert_eq!(app.go_on(&mut agent).await[0], listing("big", 100));
    }
}

#[tokio::test]
async fn parts_images_reminders_and_cache_marks_stay() {
    let app = App::pruning().await;
    let mut agent = app.with_big_output(Api::Messages).await;
    let (image, mark) =
        (json!({"type": "image", "source": {"data": "AAAA"}}), json!({"type": "ephemeral", "ttl": "1h"}));
    let reminder = "<system-reminder>\nUse tabs.\n</system-reminder>";
    let result = &mut agent.history[2]["content"][0];
    result["content"] = json!([{"type": "text", "text": listing("big", 99)}, image, {"type": "text", "text": format!("end\n{reminder}")}]);
    result["cache_control"] = mark.clone();
    app.mark(&mut agent, "PRUNE: ID").await;
    app.go_on(&mut agent).await;
    let first = format!("{}\n{reminder}", PLACEHOLDER.replace("100", "103"));
    assert_has!(app.mock.last().history()[2]["content"][0], {
        "type": "tool_result", "cache_control": mark, "content": [{"text": first}, image, {"text": "[pruned]"}],
    });
}

#[tokio::test]
async fn a_custom_tools_two_outputs_count_as_one() {
    let app = App::pruning().await;
    let mut agent = app.agent(Api::Responses);
    app.step(
        &mut agent,
        Call { id: "call_of_the_custom_tool".into(), ..Call::new("exec", json!("text(big)")) },
    )
    .await;
    let output = |output| json!({"type": "custom_tool_call_output", "call_id": "call_of_the_custom_tool", "output": output});
    agent.history.extend([
        output(json!([{"type": "input_text", "text": listing("big", 15)}])),
        output(json!(listing("more", 15))),
    ]);
    app.mark(&mut agent, "PRUNE: ID").await;
    let results = app.go_on(&mut agent).await;
    assert!(
        results[0].starts_with("[pruned: 30 lines from `exec text(big)`") && results[1] == "[pruned]",
        "{results:?}"
    );
}

#[tokio::test]
async fn an_old_mark_waits_until_the_marks_together_pay() {
    let app = App::pruning().await;
    let mut agent = app.with_big_output(Api::Chat).await;
    let old = app.newest_id(&agent).await;
    app.step(&mut agent, read("huge.log")).await;
    agent.give(&[&listing("huge", 600)]);
    let huge = app.newest_id(&agent).await;
    app.go_on(&mut agent).await;
    app.mark(&mut agent, &format!("PRUNE: {old}")).await;
    assert_eq!(app.go_on(&mut agent).await[0], listing("big", 100));
    app.mark(&mut agent, &format!("PRUNE: {}", &huge[1..])).await;
    let results = app.go_on(&mut agent).await;
    assert!(results[0] == PLACEHOLDER && results[1].starts_with("[pruned: 600"));
}

#[tokio::test]
async fn side_calls_get_the_old_edits_and_no_new_ones_and_held_state_gets_none() {
    let app = App::pruning().await;
    for (api, path) in
        [(Api::Messages, "/v1/messages/count_tokens"), (Api::Responses, "/v1/responses/compact")]
    {
        let mut agent = app.pruned(api).await;
        app.step(&mut agent, read("new.log")).await;
        agent.give(&[&listing("new", 100)]);
        agent.post(path).json(&agent.body()).send().await.unwrap().text().await.unwrap();
        assert_eq!((app.mock.last().results()[0].as_str(), app.mock.last().listed().len()), (PLACEHOLDER, 1));
    }
    let mut agent = app.with_big_output(Api::Responses).await;
    agent.extra.insert("previous_response_id".into(), json!("resp_1"));
    agent.send().await.unwrap();
    assert!(app.mock.last().listed().is_empty());
}

#[tokio::test]
async fn a_bound_conversation_is_left_alone_and_the_report_says_so() {
    let app = App::pruning().await;
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([read("big.log")])).await;
    agent.give(&[&listing("big", 100)]);
    app.go_on(&mut agent).await;
    assert_eq!(app.mock.last().body, {
        agent.history.truncate(3);
        agent.body()
    });
    let ledger = app.ledger().await;
    assert!(
        ledger["bound_calls"] == 1 && ledger["advice"][0].as_str().unwrap().contains("signed thinking"),
        "{ledger}"
    );
}

#[tokio::test]
async fn with_drop_thinking_marks_ride_in_an_argument_and_later_thinking_goes_for_good() {
    let app = App::pruning().await;
    app.set_pruning(json!({"drop_thinking": true})).await;
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([read("big.log")])).await;
    assert!(app.mock.last().body["tools"][0]["input_schema"]["properties"]["proxium_prune"].is_object());
    agent.give(&[&listing("big", 100)]);
    let marking = Call::new(
        "read",
        json!({"path": "a", "proxium_prune": format!("PRUNE: {}", app.newest_id(&agent).await)}),
    );
    assert!(!app.step(&mut agent, thinking([marking, read("b")])).await.raw.contains("proxium_prune"));
    agent.give(&["a", "b"]);
    for kept in [1, 2, 3] {
        assert_eq!(app.step(&mut agent, thinking([read("c")])).await.status, 200);
        agent.give(&["c"]);
        let seen = app.mock.last();
        assert_eq!(
            (seen.results()[0].as_str(), seen.body.to_string().matches("signature").count()),
            (PLACEHOLDER, kept)
        );
        app.set_pruning(json!({"mode": "off"})).await;
    }
    app.mock.assert_grew(3);
    assert_has!(app.report().await, {"repairs": {}});
}

#[tokio::test]
async fn a_skipped_steps_output_is_listed_and_pruned_in_every_profile() {
    let app = App::skipping().await;
    app.set_pruning(json!({"mode": "on"})).await;
    for (api, profile) in [
        (Api::Messages, "generic"),
        (Api::Messages, "kimi"),
        (Api::Chat, "gemini"),
        (Api::Chat, "mistral"),
        (Api::Responses, "generic"),
    ] {
        app.set_mock(json!({"profile": profile})).await;
        let mut agent = app.planned(api).await;
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&[&listing("big", 100)]);
        app.mark(&mut agent, "PRUNE: ID").await;
        assert_eq!(app.mock.last().history().last().unwrap()["role"] == "tool", profile == "mistral");
        app.go_on(&mut agent).await;
        let results = app.go_on(&mut agent).await.concat();
        assert!(
            results.contains("[pruned: 100 lines") && !results.contains("big line"),
            "{profile}: {results}"
        );
        app.mock.assert_grew(2);
    }
}

#[tokio::test]
async fn a_lost_journal_means_an_unpruned_turn() {
    let app = App::pruning().await;
    let mut agent = app.pruned(Api::Chat).await;
    app.report().await;
    let project = app.op("list_projects", json!({})).await["projects"][0]["id"].take();
    psql(
        &app.deployment().process.get("database_url"),
        &format!("DELETE FROM journal WHERE project_id = '{}'", project.as_str().unwrap()),
    );
    let pod = app.deployment().pod();
    agent.url = pod.get("url");
    assert_eq!(app.go_on(&mut agent).await[0], listing("big", 100));
}
