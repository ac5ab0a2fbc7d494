//! Skips, and the folds that keep them from stranding a conversation.

use proxium_simulator::{Api, Bill, Call, Move, Raw};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_skip_reports_the_last_context_and_the_results_since_as_cached_input() {
    let app = App::skipping();
    for (api, pointer) in [
        (Api::Messages, "/usage/cache_read_input_tokens"),
        (Api::Chat, "/usage/prompt_tokens_details/cached_tokens"),
        (Api::Responses, "/usage/input_tokens_details/cached_tokens"),
    ] {
        let mut agent = app.agent(api);
        agent.stream = false;
        let bill =
            Bill { input: 100, cache_read: 9000, cache_write: 900, output: 50, ..Bill::default() };
        app.step(&mut agent, Move { bill: Some(bill), ..Move::calls([grep().planning(chain(2))]) });
        // Each result is 100 tokens, and the skipped call 5.
        for expected in [10_150, 10_255] {
            agent.give(&[&"a.rs".repeat(100)]);
            assert_eq!(agent.ask().events[0].pointer(pointer).unwrap(), expected);
        }
    }
}

#[test]
fn a_chain_goes_on_for_eight_skips_and_the_ninth_is_sampled() {
    let app = App::skipping();
    let mut agent = app.planned_with(Api::Messages, chain(10), "a.rs");
    for n in 0..10 {
        let heard = app.step(&mut agent, read("8.rs"));
        assert_eq!(
            (heard.was_skipped(), &heard.calls[0].args),
            (n != 8, &read(&format!("{n}.rs")).args)
        );
        agent.give(&["a.rs"]);
    }
    assert_has!(app.report(), {"skips": 9, "samples": 2, "withheld": {"chain_limit": 1}});
}

#[test]
fn a_pair_that_is_no_read_is_sampled_and_never_skips() {
    let app = App::skipping();
    let call = Call::new("run", json!({"command": "ls"}));
    for _ in 0..2 {
        let mut agent = app.planned_with(
            Api::Chat,
            json!([{"tool": "run", "args": call.args, "guard": {"min_lines": 1}}]),
            "x",
        );
        assert!(!app.step(&mut agent, call.clone()).was_skipped());
    }
    assert_has!(app.report()["pairs"][1], {"pair": "run|min_lines", "never_skips": true, "samples": 2, "gate": "open"});
}

#[test]
fn a_namespaced_read_skips_only_if_it_is_codeindexs() {
    let app = App::skipping();
    for (namespace, skips) in [("mcp__codeindex", true), ("mcp__other", false)] {
        let search =
            json!({"type": "function", "name": "search", "parameters": {"type": "object"}});
        let made = json!({"type": "function_call", "call_id": "c", "namespace": namespace, "name": "search", "arguments": "{}"});
        for second in [false, true] {
            let mut agent = app.planned_with(
                Api::Responses,
                json!([{"tool": "search", "guard": {"min_lines": 1}}]),
                "x",
            );
            agent.extra.insert(
                "tools".into(),
                json!([{"type": "namespace", "name": namespace, "tools": [search]}]),
            );
            let heard = app
                .step(&mut agent, Raw::json(200, json!({"status": "completed", "output": [made]})));
            assert_eq!(heard.was_skipped(), second && skips);
            assert!(heard.raw.contains(&format!("\"namespace\":\"{namespace}\"")));
        }
    }
}

#[test]
fn a_withheld_skip_is_counted_by_reason_and_sampled() {
    let app = App::skipping();
    let cases = [
        (Api::Messages, json!({"tool_choice": {"type": "none"}})),
        (Api::Messages, json!({"tool_choice": {"type": "tool", "name": "grep"}})),
        (Api::Chat, json!({"tool_choice": "none"})),
        (
            Api::Responses,
            json!({"tool_choice": {"type": "allowed_tools", "tools": [{"type": "function", "name": "grep"}]}}),
        ),
        (Api::Chat, json!({"n": 2})),
        (Api::Responses, json!({"previous_response_id": "resp_1"})),
        (Api::Responses, json!({"conversation": "conv_1"})),
        (Api::Responses, json!({"background": true})),
        (Api::Messages, json!({"thread": {"previous_message_id": "msg_1"}})),
        (Api::Messages, json!({"resumption": {"token": "t"}})),
        (Api::Messages, json!({"safeguards": []})),
        (Api::Messages, json!({"thinking": {"type": "enabled", "budget_tokens": 1024}})),
    ];
    for (api, extra) in cases {
        let mut agent = app.planned(api);
        agent.extra = extra.as_object().unwrap().clone();
        if agent.extra.contains_key("previous_response_id") {
            agent.history.drain(..2);
        }
        assert!(!app.step(&mut agent, read("a.rs")).was_skipped(), "{extra}");
    }
    let mut agent = app.planned(Api::Responses);
    agent.history.insert(1, json!({"type": "item_reference", "id": "rs_1"}));
    assert!(!app.step(&mut agent, read("a.rs")).was_skipped());
    let withheld = json!({"tool_choice": 4, "many_choices": 1, "provider_state": 6, "safeguards": 1, "manual_thinking": 1});
    assert_has!(app.report(), {"withheld": withheld, "samples": 14, "skips": 0});
}

#[test]
fn a_choice_that_allows_the_call_and_manual_thinking_that_opened_the_turn_do_not_withhold() {
    let app = App::skipping();
    let mut agent = app.planned(Api::Chat);
    agent
        .extra
        .insert("tool_choice".into(), json!({"type": "function", "function": {"name": "read"}}));
    assert!(agent.ask().was_skipped());

    let mut agent = app.agent(Api::Messages);
    agent.extra.insert("thinking".into(), json!({"type": "enabled", "budget_tokens": 1024}));
    app.step(&mut agent, thinking([grep()]));
    agent.give(&["x"]);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")])));
    agent.give(&["a.rs"]);
    assert!(agent.ask().was_skipped());
}

#[test]
fn ids_of_skips_are_hidden_from_a_provider_that_would_look_them_up() {
    let app = App::skipping();
    let mut agent = app.agent(Api::Messages);
    agent.stream = false;
    let real =
        app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).events[0]["id"].clone();
    agent.give(&["a.rs"]);
    let skip = agent.ask();
    agent.give(&["text"]);
    agent.extra.insert("diagnostics".into(), json!({"previous_message_id": skip.events[0]["id"]}));
    agent.ask();
    assert_eq!(app.mock.last().body["diagnostics"]["previous_message_id"], real);

    app.set_profile("mistral");
    let id = app.planned(Api::Chat).ask().calls.remove(0).id;
    assert!(id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()), "{id}");
}

fn assert_stays_folded(app: &App, agent: &mut Agent, folded: &str) {
    agent.give(&["later"]);
    app.step(agent, grep());
    assert_eq!(app.mock.last().results(), [folded, "later"]);
    assert!(!app.mock.last().contains("Pxm0"));
    app.mock.assert_grew(2);
}

const FOLDED: &str = "a.rs:1: hit\n\n[Your planned call read {\"path\":\"a.rs\"} ran next. Its result:]\nthe text of a.rs";

#[test]
fn servers_that_reject_a_turn_they_did_not_write_get_it_folded() {
    let app = App::skipping();
    for (profile, api) in
        [("gemini", Api::Chat), ("deepseek", Api::Messages), ("kimi", Api::Responses)]
    {
        app.set_profile(profile);
        let mut agent = app.skipped(api);
        app.step(&mut agent, grep());
        app.mock.assert_grew(2);
        assert_eq!(app.mock.last().contains("cache_control"), api == Api::Messages);
        assert_stays_folded(&app, &mut agent, FOLDED);
    }
    assert_has!(app.report(), {"regrets": 0, "repairs": {}});
}

#[test]
fn any_other_400_after_a_skip_is_retried_once_folded_and_is_a_regret_either_way() {
    let app = App::skipping();
    let mut agent = app.skipped(Api::Chat);
    app.mock.will(Raw::error(400, "Function call is missing a thought_signature"));
    assert_eq!(app.step(&mut agent, grep()).status, 200);
    assert_stays_folded(&app, &mut agent, FOLDED);

    let mut agent = app.skipped(Api::Chat);
    let before = app.mock.calls();
    app.mock.will(Raw::error(400, "prompt is too long"));
    let heard = app.step(&mut agent, Raw::error(400, "prompt is too long"));
    assert!(
        heard.status == 400
            && heard.raw.contains("prompt is too long")
            && app.mock.calls() == before + 2
    );
    agent.ask();
    assert!(app.mock.last().contains("Pxm0"), "a fold that did not help is not kept");
    assert_has!(app.report(), {"decided_skips": 2, "regrets_by_kind": {"provider_error": 2}, "repairs": {"fold": 2}});
}

#[test]
fn a_late_fold_leaves_the_skips_that_the_provider_accepted_where_they_are() {
    let app = App::skipping();
    let mut agent = app.skipped(Api::Chat);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")])));
    let accepted = app.mock.last();
    agent.give(&["a.rs:1: hit"]);
    assert!(agent.ask().was_skipped());
    agent.give(&["the text of a.rs"]);
    app.mock.will(Raw::error(400, "no"));
    agent.ask();
    assert!(app.mock.last().extends(&accepted));
    assert_eq!(app.mock.last().results().last().unwrap(), FOLDED);
}

#[test]
fn an_injection_that_was_not_the_cause_is_put_back() {
    let app = App::skipping();
    for (complaint, refusals) in [
        ("reasoning_content must be passed back when using tools.", 1),
        ("messages[3] fails the schema", 2),
    ] {
        let mut agent = app.skipped(Api::Chat);
        (0..refusals).for_each(|_| app.mock.will(Raw::error(400, complaint)));
        app.step(&mut agent, grep());
        assert_stays_folded(&app, &mut agent, FOLDED);
        assert!(app.mock.last().is_instructed());
    }
}

#[test]
fn an_answer_with_no_usage_does_not_make_the_context_look_empty() {
    let app = App::skipping();
    for (earlier, least) in [(0, 100), (100_000, 100_000)] {
        let mut agent = app.agent(Api::Chat);
        agent.stream = false;
        for (input, call) in [(earlier, grep()), (0, grep().planning(json!([reading("a.rs")])))] {
            app.step(
                &mut agent,
                Move { bill: Some(Bill { input, ..Bill::default() }), ..Move::calls([call]) },
            );
            agent.give(&["a.rs"]);
        }
        assert!(agent.ask().events[0]["usage"]["prompt_tokens"].as_u64() > Some(least));
    }
}
