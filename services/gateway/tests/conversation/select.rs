//! Which entry a result selects. With its gate open, a selection is a skip.

use proxium_simulator::{Api, Call, Move};
use serde_json::{Value, json};

use crate::harness::*;

/// The pair that the agent's next request samples or skips, if any.
fn selected(app: &App, agent: &Agent) -> Option<String> {
    agent.send();
    app.last_trace().step.as_ref().map(|step| step.pair.0.clone())
}

fn guarded(guard: Value) -> Value {
    merged(reading("a.rs"), json!({"guard": guard}))
}

#[test]
fn every_part_of_a_guard_must_pass_and_the_pair_lists_its_kinds_sorted() {
    let app = App::in_mode("shadow");
    for (guard, pair) in [
        (json!({"max_lines": 2, "contains": ["one", "two"]}), Some("read|contains+max_lines")),
        (json!({"contains": ["one", "three"]}), None),
        (json!({"contains": "one", "max_lines": 1}), None),
        (
            json!({"not_contains": ["three", "four"], "min_lines": 2}),
            Some("read|min_lines+not_contains"),
        ),
        (json!({"not_contains": ["three", "two"]}), None),
        (json!({"min_lines": 3}), None),
        (json!({"exit_code": 0, "contains": null}), Some("read|exit_code")),
        (json!({"exit_code": 1}), None),
        (json!({"file_exists": "/"}), None),
    ] {
        let agent = app.planned_with(Api::Messages, json!([guarded(guard.clone())]), "one\ntwo\n");
        assert_eq!(selected(&app, &agent).as_deref(), pair, "{guard}");
    }
}

#[test]
fn what_cannot_be_known_does_not_pass() {
    let app = App::in_mode("shadow");
    let cut = "one\n... [90 characters truncated] ...\ntwo";
    for (api, guard, result, passes) in [
        (Api::Chat, json!({"exit_code": 0}), "ok", false),
        (Api::Chat, json!({"not_contains": "three"}), cut, false),
        (Api::Chat, json!({"max_lines": 99}), cut, false),
        (Api::Chat, json!({"contains": "one", "min_lines": 2}), cut, true),
    ] {
        let agent = app.planned_with(api, json!([guarded(guard.clone())]), result);
        assert_eq!(selected(&app, &agent).is_some(), passes, "{guard}");
    }
    let mut agent = app.planned_with(
        Api::Messages,
        json!([guarded(json!({"max_lines": 99}))]),
        "1\tfirst page",
    );
    agent
        .history
        .push(json!({"role": "system", "content": "[Truncated: PARTIAL view of the file]"}));
    assert_eq!(selected(&app, &agent), None);
}

#[test]
fn exactly_one_eligible_entry_is_selected() {
    let app = App::in_mode("shadow");
    let unguarded = json!({"tool": "read", "args": {"path": "b.rs"}});
    for (plan, selects) in [
        (json!([reading("a.rs"), reading("b.rs")]), true),
        (json!([reading("a.rs"), guarded(json!({"min_lines": 1}))]), false),
        (json!([reading("b.rs")]), false),
        (json!([unguarded]), false),
        (json!([reading("a.rs"), unguarded]), false),
        (
            json!([
                merged(reading("b.rs"), json!({"label": "b"})),
                merged(reading("a.rs"), json!({"after": "b"}))
            ]),
            false,
        ),
    ] {
        assert_eq!(
            selected(&app, &app.planned_with(Api::Chat, plan.clone(), "a.rs")).is_some(),
            selects,
            "{plan}"
        );
    }
}

#[test]
fn each_call_of_an_answer_reads_only_its_own_result() {
    let app = App::in_mode("shadow");
    for api in Api::ALL {
        for (results, selects) in
            [(["a.rs", "none"], true), (["b.rs", "a.rs"], false), (["a.rs", "b.rs"], false)]
        {
            let mut agent = app.agent(api);
            app.step(
                &mut agent,
                Move::calls(["a.rs", "b.rs"].map(|path| grep().planning(json!([reading(path)])))),
            );
            agent.give(&results);
            if api == Api::Messages {
                agent.history.last_mut().unwrap()["content"].as_array_mut().unwrap().reverse();
            }
            assert_eq!(selected(&app, &agent).is_some(), selects, "{api:?} {results:?}");
        }
    }
}

#[test]
fn only_results_and_routine_reminders_may_follow_the_answer() {
    let app = App::in_mode("shadow");
    let user = |text: &str| json!({"role": "user", "content": [{"type": "text", "text": text}]});
    for (api, item, selects) in [
        (Api::Messages, json!({"role": "system", "content": "Keep the user informed."}), true),
        (Api::Messages, user("<system-reminder>Rules of this folder</system-reminder>"), true),
        (
            Api::Messages,
            user(
                "<system-reminder>The user sent a new message while you were working: stop</system-reminder>",
            ),
            false,
        ),
        (Api::Messages, user("Summarise the conversation, as text only."), false),
        (Api::Chat, user("Stop."), false),
        (
            Api::Responses,
            json!({"role": "developer", "content": "<command_sessions></command_sessions>"}),
            true,
        ),
        (Api::Responses, json!({"role": "developer", "content": "The turn was aborted."}), false),
        (Api::Responses, json!({"type": "compaction_trigger"}), false),
    ] {
        let mut agent = app.planned(api);
        agent.history.push(item.clone());
        assert_eq!(selected(&app, &agent).is_some(), selects, "{item}");
    }
}

#[test]
fn the_tool_must_be_on_offer_and_the_arguments_must_fit_its_schema() {
    let app = App::in_mode("shadow");
    for change in [
        json!({"tool": "open"}),
        json!({"args": {}}),
        json!({"args": {"path": 1}}),
        json!({"args": {"path": "a.rs", "x": 1}}),
    ] {
        let agent =
            app.planned_with(Api::Chat, json!([merged(reading("a.rs"), change.clone())]), "a.rs");
        assert_eq!(selected(&app, &agent), None, "{change}");
    }
    for loaded in [false, true] {
        let mut agent = app.planned(Api::Messages);
        agent.extra.insert(
            "tools".into(),
            json!([{"name": "read", "defer_loading": true, "input_schema": {"type": "object"}}]),
        );
        if loaded {
            agent.history[2]["content"][0]["content"] = json!([{"type": "text", "text": "a.rs"}, {"type": "tool_reference", "tool_name": "read"}]);
        }
        assert_eq!(selected(&app, &agent).is_some(), loaded);
    }
}

#[test]
fn guards_read_a_result_without_the_agents_wrapper() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Responses);
    let plan =
        json!([guarded(json!({"exit_code": 1, "max_lines": 1, "not_contains": "Wall time"}))]);
    app.step(&mut agent, Call::new("run", json!({"command": "x"})).planning(plan));
    agent.give(&["Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 1\nOutput:\nnope\n"]);
    assert!(selected(&app, &agent).is_some());
}

#[test]
fn a_schema_that_is_too_much_work_to_check_selects_nothing() {
    let app = App::in_mode("shadow");
    for (links, selects) in [(3, true), (100, false), (20_000, false)] {
        let link = |n: usize| {
            (
                format!("d{n}"),
                if n == links {
                    json!({})
                } else {
                    json!({"allOf": [{"$ref": format!("#/$defs/d{}", n + 1)}]})
                },
            )
        };
        let mut agent = app.planned(Api::Chat);
        agent.tools[0].1 =
            json!({"$ref": "#/$defs/d0", "$defs": (0..=links).map(link).collect::<Value>()});
        assert_eq!(selected(&app, &agent).is_some(), selects);
    }
}
