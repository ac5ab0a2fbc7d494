//! Inventories, marks and placeholders.

use proxium_simulator::{Api, Call, Move};
use serde_json::json;

use crate::harness::*;

const PLACEHOLDER: &str =
    r#"[pruned: 100 lines from `read {"path":"big.log"}`. Run it again to bring the text back.]"#;

#[test]
fn only_unseen_large_outputs_are_listed_and_the_legend_comes_once() {
    let app = App::pruning();
    let mut agent = app.with_big_output(Api::Chat);
    app.step(&mut agent, Move::calls([read("a"), read("b")]));
    agent.give(&[&"é".repeat(1999), &"é".repeat(2000)]);
    app.go_on(&mut agent);
    let seen = app.mock.last();
    assert_eq!((seen.listed().len(), seen.body.to_string().matches("PRUNE: <id>").count()), (2, 1));
    assert!(seen.contains(r#"1 lines · read {\"path\":\"b\"}"#));
    app.mock.assert_grew(3);
}

#[test]
fn keep_leaves_the_matching_lines_and_with_none_the_whole_output() {
    let app = App::pruning();
    let mut agent = app.with_big_output(Api::Responses);
    app.mark(&mut agent, r#"KEEP: ID "line 7 " "line 42 ""#);
    let kept = app.go_on(&mut agent).remove(0);
    assert_eq!(
        kept.lines().map(|line| &line[..11]).collect::<Vec<_>>(),
        ["[pruned: 10", "big line 7 ", "big line 42"]
    );

    let mut agent = app.with_big_output(Api::Responses);
    app.mark(&mut agent, r#"KEEP: ID "nowhere""#);
    assert_eq!(app.go_on(&mut agent)[0], listing("big", 100));
}

#[test]
fn a_malformed_unknown_or_embedded_mark_removes_nothing() {
    let app = App::pruning();
    for (text, shown) in [
        ("PRUNE: ID please", true),
        ("PRUNE: ID\nOn second thought, no.", true),
        ("KEEP: ID", true),
        ("PRUNE: 0000", false),
    ] {
        let mut agent = app.with_big_output(Api::Messages);
        let id = app.newest_id(&agent);
        assert_eq!(
            app.mark(&mut agent, text),
            if shown { text.replace("ID", &id) } else { String::new() }
        );
        // In the last case the agent sends back an empty text block, which the provider would refuse.
        assert_eq!(app.go_on(&mut agent)[0], listing("big", 100));
    }
}

#[test]
fn a_custom_tools_two_outputs_count_as_one() {
    let app = App::pruning();
    let mut agent = app.agent(Api::Responses);
    app.step(
        &mut agent,
        Call { id: "call_of_the_custom_tool".into(), ..Call::new("exec", json!("text(big)")) },
    );
    let output = |output| json!({"type": "custom_tool_call_output", "call_id": "call_of_the_custom_tool", "output": output});
    agent.history.extend([
        output(json!([{"type": "input_text", "text": listing("big", 15)}])),
        output(json!(listing("more", 15))),
    ]);
    app.mark(&mut agent, "PRUNE: ID");
    let results = app.go_on(&mut agent);
    assert!(
        results[0].starts_with("[pruned: 30 lines from `exec text(big)`")
            && results[1] == "[pruned]",
        "{results:?}"
    );
}

#[test]
fn an_old_mark_waits_until_the_marks_together_pay() {
    let app = App::pruning();
    let mut agent = app.with_big_output(Api::Chat);
    let old = app.newest_id(&agent);
    app.step(&mut agent, read("huge.log"));
    agent.give(&[&listing("huge", 600)]);
    let huge = app.newest_id(&agent);
    app.go_on(&mut agent);
    app.mark(&mut agent, &format!("PRUNE: {old}"));
    assert_eq!(app.go_on(&mut agent)[0], listing("big", 100));
    app.mark(&mut agent, &format!("PRUNE: {}", &huge[1..]));
    let results = app.go_on(&mut agent);
    assert!(results[0] == PLACEHOLDER && results[1].starts_with("[pruned: 600"));
}

#[test]
fn a_bound_conversation_is_left_alone_and_the_report_says_so() {
    let app = App::pruning();
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([read("big.log")]));
    agent.give(&[&listing("big", 100)]);
    app.go_on(&mut agent);
    assert_eq!(app.mock.last().body, {
        agent.history.truncate(3);
        agent.body()
    });
    let ledger = app.ledger();
    assert!(
        ledger["bound_calls"] == 1
            && ledger["advice"][0].as_str().unwrap().contains("signed thinking"),
        "{ledger}"
    );
}

#[test]
fn with_drop_thinking_marks_ride_in_an_argument_and_later_thinking_goes_for_good() {
    let app = App::pruning();
    app.set_pruning(json!({"drop_thinking": true}));
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([read("big.log")]));
    assert!(
        app.mock.last().body["tools"][0]["input_schema"]["properties"]["proxium_prune"].is_object()
    );
    agent.give(&[&listing("big", 100)]);
    let marking = Call::new(
        "read",
        json!({"path": "a", "proxium_prune": format!("PRUNE: {}", app.newest_id(&agent))}),
    );
    assert!(!app.step(&mut agent, thinking([marking, read("b")])).raw.contains("proxium_prune"));
    agent.give(&["a", "b"]);
    for kept in [1, 2, 3] {
        assert_eq!(app.step(&mut agent, thinking([read("c")])).status, 200);
        agent.give(&["c"]);
        let seen = app.mock.last();
        assert_eq!(
            (seen.results()[0].as_str(), seen.body.to_string().matches("signature").count()),
            (PLACEHOLDER, kept)
        );
        app.set_pruning(json!({"mode": "off"}));
    }
    app.mock.assert_grew(3);
    assert_has!(app.report(), {"repairs": {}});
}

#[test]
fn a_skipped_steps_output_is_listed_and_pruned_in_every_profile() {
    let app = App::skipping();
    app.set_pruning(json!({"mode": "on"}));
    for (api, profile) in [
        (Api::Messages, "generic"),
        (Api::Messages, "kimi"),
        (Api::Chat, "gemini"),
        (Api::Chat, "mistral"),
        (Api::Responses, "generic"),
    ] {
        app.set_profile(profile);
        let mut agent = app.planned(api);
        assert!(agent.ask().was_skipped());
        agent.give(&[&listing("big", 100)]);
        app.mark(&mut agent, "PRUNE: ID");
        assert_eq!(
            app.mock.last().history().last().unwrap()["role"] == "tool",
            profile == "mistral"
        );
        app.go_on(&mut agent);
        let results = app.go_on(&mut agent).concat();
        assert!(
            results.contains("[pruned: 100 lines") && !results.contains("big line"),
            "{profile}: {results}"
        );
        app.mock.assert_grew(2);
    }
}
