//! Settings that change under a running conversation. The provider checks every signature.

use proxium_simulator::{Api, Bill, Move, Raw};
use serde_json::json;

use crate::harness::*;

/// Takes a step, and says whether the model was asked for plans.
fn instructed(app: &App, agent: &mut Agent, answer: Move) -> bool {
    let heard = app.step(agent, answer);
    assert_eq!(heard.status, 200, "{}", heard.raw);
    assert!(!heard.was_skipped() && !heard.raw.contains("proxium_next"));
    agent.give(&vec!["a.rs"; heard.calls.len()]);
    app.mock.last().is_instructed()
}

fn plain() -> Move {
    Move::calls([grep()])
}

#[test]
fn a_bound_conversation_survives_off_on_and_a_fill_gate_closing() {
    let app = App::skipping();
    let mut agent = app.agent(Api::Messages);
    let planning = || thinking([grep().planning(json!([reading("a.rs")]))]);
    assert!(instructed(&app, &mut agent, planning()));

    app.set(json!({"mode": "off"}));
    assert!(
        instructed(&app, &mut agent, planning())
            && instructed(&app, &mut agent, thinking([read("a.rs")]))
    );
    assert_has!(app.report(), {"samples": 1, "skips": 0});

    app.set(json!({"mode": "shadow", "fill_window": 1, "min_fill_bp": 10_000}));
    assert!(instructed(&app, &mut agent, thinking([grep()])));
    assert_has!(app.report()["banks"], [{"instructed": false}]);
    assert!(instructed(&app, &mut agent, Move { thinks: true, ..Move::says("Done.") }));
    agent.history.pop();
    agent.say("One more thing.");
    assert!(instructed(&app, &mut agent, thinking([grep()])));
    app.mock.assert_grew(6);
    assert_has!(app.report(), {"repairs": {}, "errors": 0});
}

#[test]
fn a_bound_conversation_that_began_with_no_injection_is_left_alone() {
    let app = App::new();
    let mut agent = app.agent(Api::Messages);
    assert!(!instructed(&app, &mut agent, thinking([grep()])));
    app.set(json!({"mode": "skip"}));
    assert!(!instructed(&app, &mut agent, thinking([grep()])));
    // One that Proxium has never seen.
    let other = App::in_mode("skip");
    let mut unknown = other.agent(Api::Messages);
    unknown.history.clone_from(&agent.history);
    assert!(!instructed(&other, &mut unknown, thinking([grep()])));
    assert!(other.mock.last().extends(&app.mock.last()));
}

#[test]
fn a_conversation_that_is_not_bound_follows_the_mode_at_once() {
    let app = App::new();
    for (api, model) in [
        (Api::Messages, "claude-opus-4-8"),
        (Api::Chat, "claude-opus-5-6"),
        (Api::Responses, "simulated"),
    ] {
        let mut agent = app.agent(api);
        agent.model = model.to_owned();
        for (mode, expected) in [("off", false), ("shadow", true), ("off", false), ("skip", true)] {
            app.set(json!({"mode": mode}));
            assert_eq!(
                instructed(&app, &mut agent, thinking([grep()])),
                expected,
                "{api:?} {mode}"
            );
        }
    }
}

#[test]
fn a_fill_gate_changes_only_conversations_with_no_warm_cache() {
    let app = App::new();
    app.set(json!({"mode": "shadow", "fill_window": 2}));
    let uncached = || Move { bill: Some(Bill { input: 100, ..Bill::default() }), ..plain() };
    let [mut warm, mut cold, mut late] = [(); 3].map(|()| app.agent(Api::Chat));
    assert!(instructed(&app, &mut warm, plain()) && instructed(&app, &mut cold, uncached()));
    assert!(instructed(&app, &mut warm, plain()));
    assert!(!instructed(&app, &mut cold, uncached()) && !instructed(&app, &mut late, plain()));

    app.reset_gates();
    assert!(!instructed(&app, &mut late, plain()));
    assert!(instructed(&app, &mut cold, uncached()));
}

#[test]
fn a_rejected_signature_is_retried_without_the_earlier_thinking_which_then_stays_out() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Messages);
    instructed(&app, &mut agent, thinking([grep()]));
    agent.system = "The agent changed its own prompt.".into();
    for kept in [0, 1, 2] {
        instructed(&app, &mut agent, thinking([grep()]));
        assert_eq!(app.mock.last().body.to_string().matches("\"signature\"").count(), kept);
    }
    app.mock.assert_grew(3);
    assert_has!(app.report(), {"repairs": {"signature": 1}, "errors": 0});
}

#[test]
fn a_signature_error_that_proxium_had_no_hand_in_passes_through() {
    let app = App::new();
    let mut agent = app.agent(Api::Messages);
    instructed(&app, &mut agent, thinking([grep()]));
    assert_eq!(app.step(&mut agent, Raw::error(400, "Invalid `signature`")).status, 400);
    assert_eq!(app.mock.calls(), 2);
}

#[test]
fn a_provider_that_holds_the_history_is_not_given_the_instruction_twice() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Responses);
    agent.extra.insert("instructions".into(), json!(null));
    agent.history.insert(0, json!({"role": "developer", "content": "Own"}));
    assert!(instructed(&app, &mut agent, plain()));
    agent.history.drain(..3);
    agent.extra.insert("previous_response_id".into(), json!("resp_1"));
    assert!(!instructed(&app, &mut agent, plain()) && app.mock.last().contains("proxium_next"));
}

#[test]
fn a_conversation_takes_up_a_changed_style_once_its_cache_has_expired() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Messages);
    instructed(&app, &mut agent, plain());
    app.set(json!({"wide": true}));
    for (pause, is_wide) in [(299, false), (299, false), (300, true)] {
        app.wait(pause);
        instructed(&app, &mut agent, plain());
        assert_eq!(app.mock.last().contains("$from"), is_wide);
    }
}
