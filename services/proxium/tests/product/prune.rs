//! Inventories, marks and placeholders.

use proxium_simulator::Api;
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
                && listed.contains("KEEP")
        );

        agent.url = pod.get("url");
        assert_eq!(app.go_on(&mut agent).await, [PLACEHOLDER, "small"]);
        app.set_pruning(json!({"mode": "off"})).await;
        agent.url.clone_from(&app.url);
        assert_eq!(app.go_on(&mut agent).await[0], PLACEHOLDER);
        app.mock.assert_grew(2);
        assert!(
            !agent.body().to_string().contains("PRUNE") && !app.mock.last().contains("proxium_")
        );
    }
}

#[tokio::test]
async fn parts_images_reminders_and_cache_marks_stay() {
    let app = App::pruning().await;
    let mut agent = app.with_big_output(Api::Messages).await;
    let (image, mark) = (
        json!({"type": "image", "source": {"data": "AAAA"}}),
        json!({"type": "ephemeral", "ttl": "1h"}),
    );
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
async fn side_calls_get_the_old_edits_and_no_new_ones_and_held_state_gets_none() {
    let app = App::pruning().await;
    for (api, path) in
        [(Api::Messages, "/v1/messages/count_tokens"), (Api::Responses, "/v1/responses/compact")]
    {
        let mut agent = app.pruned(api).await;
        app.step(&mut agent, read("new.log")).await;
        agent.give(&[&listing("new", 100)]);
        agent.post(path).json(&agent.body()).send().await.unwrap().text().await.unwrap();
        assert_eq!(
            (app.mock.last().results()[0].as_str(), app.mock.last().listed().len()),
            (PLACEHOLDER, 1)
        );
    }
    let mut agent = app.with_big_output(Api::Responses).await;
    agent.extra.insert("previous_response_id".into(), json!("resp_1"));
    agent.send().await.unwrap();
    assert!(app.mock.last().listed().is_empty());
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
