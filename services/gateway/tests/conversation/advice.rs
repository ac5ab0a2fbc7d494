//! A saver that is on and cannot act says why, and what to do.

use proxium_simulator::{Api, Call, Move, Raw};
use serde_json::{Value, json};

use crate::harness::*;

#[track_caller]
fn assert_advises(report: &Value, reason: &str, remedy: &str) {
    let mut advice = report["advice"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    assert!(
        advice.any(|line| line.contains(reason) && line.contains(remedy)),
        "{:#}",
        report["advice"]
    );
}

#[test]
fn each_step_on_the_way_to_a_first_skip_is_explained() {
    let app = App::new();
    app.set(json!({"mode": "skip", "min_samples": 3, "min_precision_bp": 7000}));
    app.step(&mut app.agent(Api::Chat), grep());
    assert_advises(&app.report(), "no usable plan in 1 answer,", "turn plan reuse off");

    app.planned(Api::Chat);
    assert_advises(&app.report(), "has passed its guard yet", "turn plan reuse off");

    let plan = json!([{"tool": "run", "args": {"command": "ls"}, "guard": {"contains": "hit"}}]);
    app.step(
        &mut app.planned_with(Api::Chat, plan, "hit"),
        Call::new("run", json!({"command": "ls"})),
    );
    assert_advises(&app.report(), "no call of a read tool", "turn on wide plans");

    app.sample(true);
    assert_advises(&app.report(), "read|contains needs 2 more samples", "lower min_samples");
    app.sample(false);
    assert_advises(&app.report(), "kept only 1 of its 2 plans", "turn plan reuse off");
    app.sample(true);
    app.sample(true);
    assert_has!(app.report(), {"advice": []});
}

#[test]
fn what_would_withhold_a_skip_is_said_already_in_shadow() {
    let app = App::in_mode("shadow");
    for (extra, reason, remedy) in [
        (json!({"safeguards": [{"type": "other"}]}), "in auto mode", "another permission mode"),
        (
            json!({"thread": {"previous_message_id": "msg_1"}}),
            "provider_state",
            "send the whole history",
        ),
        (json!({"tool_choice": {"type": "none"}}), "tool_choice", "allow its read tools"),
        (json!({"thinking": {"type": "enabled"}}), "manual_thinking", "adaptive thinking"),
    ] {
        let mut agent = app.planned(Api::Messages);
        agent.extra = extra.as_object().unwrap().clone();
        app.step(&mut agent, read("a.rs"));
        assert_advises(&app.report(), reason, remedy);
    }
    assert_has!(app.report(), {"withheld": {}});
}

#[test]
fn a_call_that_cannot_be_asked_for_a_plan_is_explained() {
    let app = App::in_mode("shadow");
    let mut toolless = app.agent(Api::Chat);
    toolless.tools.clear();
    toolless.ask();
    assert_advises(&app.report(), "no tool that can carry a plan", "turn plan reuse off");

    app.mock.will(Raw::error(400, "unknown property proxium_next"));
    app.agent(Api::Chat).ask();
    assert_advises(&app.report(), "the provider refused", "profile");

    app.set(json!({"mode": "off"}));
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([grep()]));
    agent.give(&["x"]);
    app.set(json!({"mode": "shadow"}));
    agent.ask();
    assert_advises(&app.report(), "already had signed thinking", "Start a new conversation");
}

#[test]
fn pruning_says_why_it_removes_nothing() {
    let app = App::pruning();
    app.step(&mut app.agent(Api::Chat), Move::says("Hello."));
    assert_advises(&app.ledger(), "no output had 2000 characters", "lower min_output_chars");

    let mut agent = app.agent(Api::Responses);
    agent.extra.insert("conversation".into(), json!("conv_1"));
    agent.ask();
    assert_advises(&app.ledger(), "leaves its history with the provider", "send the whole history");

    app.go_on(&mut app.with_big_output(Api::Chat));
    assert_advises(&app.ledger(), "has marked nothing", "turn pruning off");
}
