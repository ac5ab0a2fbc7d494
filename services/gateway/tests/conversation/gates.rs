//! Both gates. Tests beside the code cover their arithmetic at the default thresholds.

use proxium_simulator::{Api, Move, Raw, Script};
use serde_json::json;

use crate::harness::*;

#[test]
fn the_third_regret_closes_a_gate_and_empties_it() {
    let app = App::skipping();
    let regrets: [Script; 3] = [
        read("a.rs").into(),
        Move::says("That was not needed.").into(),
        Raw::error(500, "oops").into(),
    ];
    for (count, (answer, api)) in regrets.into_iter().zip(Api::ALL).enumerate() {
        assert_has!(app.report()["pairs"], [{"gate": "open", "recent_skips": count, "recent_regrets": count}]);
        app.step(&mut app.skipped(api), answer);
    }
    assert_has!(app.report(), {
        "skips": 3, "regrets": 3, "regrets_by_kind": {"repeated": 1, "disowned": 1, "provider_error": 1},
        "pairs": [{"gate": "shadow", "samples": 0, "matches": 0, "recent_skips": 0, "recent_regrets": 0}],
    });
    app.sample(true);
}

#[test]
fn after_a_chain_a_repeat_falls_on_its_own_skip_and_the_text_on_the_last() {
    let app = App::skipping();
    let second = merged(reading("b.rs"), json!({"after": "a"}));
    for (answer, regrets) in [
        (Move::calls([read("a.rs")]), json!(["repeated", null])),
        (Move::says("The last call was wrong."), json!([null, "disowned"])),
    ] {
        let mut agent = app.planned_with(
            Api::Chat,
            json!([merged(reading("a.rs"), json!({"label": "a"})), second]),
            "a.rs",
        );
        for _ in 0..2 {
            assert!(agent.ask().was_skipped());
            agent.give(&["b.rs"]);
        }
        app.step(&mut agent, answer);
        assert_has!(json!(app.last_trace().verdicts), [{"regret": regrets[0]}, {"regret": regrets[1]}]);
    }
}

#[test]
fn an_error_from_the_skipped_tool_is_counted_and_is_no_regret() {
    let app = App::skipping();
    let mut agent = app.skipped(Api::Messages);
    agent.history.last_mut().unwrap()["content"][0]["is_error"] = json!(true);
    agent.ask();
    assert_has!(app.report(), {"decided_skips": 1, "regrets": 0, "skipped_tool_errors": 1});
}

/// Starts a conversation whose answer has a call, and says whether the model was asked for plans.
fn asked(app: &App, name: &str, answer: Move) -> bool {
    let mut agent = app.agent(Api::Chat);
    agent.model = name.to_owned();
    app.step(&mut agent, answer);
    app.mock.last().is_instructed()
}

#[test]
fn a_model_that_writes_no_usable_plans_is_left_alone_and_later_tried_again() {
    let app = App::new();
    app.set(json!({"mode": "shadow", "fill_window": 2, "fill_retry": 3}));
    let unguarded = || Move::calls([grep().planning(json!([{"tool": "read"}]))]);
    assert!(
        asked(&app, "lazy", unguarded())
            && asked(&app, "lazy", Move::says("No call."))
            && asked(&app, "lazy", unguarded())
    );
    let report = app.report();
    assert_has!(report, {"plans": {"with_plan": 2, "instructed_answers": 2}});
    assert_has!(report["banks"], [{"model": "lazy", "answers": 2, "usable": 0, "last_window_bp": 0, "instructed": false}]);
    assert!(report["advice"][0].as_str().unwrap().contains("lazy wrote too few plans"));

    assert!(asked(&app, "keen", unguarded()));
    for expected in [false, false, false, true, true, false] {
        assert_eq!(asked(&app, "lazy", Move::calls([grep()])), expected);
    }
    app.reset_gates();
    assert!(asked(&app, "lazy", unguarded()));
}

#[test]
fn an_alias_uses_the_gate_of_the_model_that_last_served_it() {
    let app = App::new();
    app.set(json!({"mode": "shadow", "fill_window": 1}));
    let from = |model: &str| Move { model: Some(model.to_owned()), ..Move::calls([grep()]) };
    assert!(asked(&app, "fast", from("lazy")));
    assert!(!asked(&app, "lazy", from("lazy")) && !asked(&app, "fast", from("keen")));
    assert!(asked(&app, "fast", from("keen")));
}

#[test]
fn a_gate_says_how_far_it_is_why_it_closed_and_what_happens_next() {
    let app = App::new();
    app.set(
        json!({"mode": "skip", "min_samples": 2, "min_precision_bp": 7500, "max_regret_bp": 0}),
    );
    let story_after = |matches: bool| {
        app.sample(matches);
        app.report()["pairs"][0]["story"].as_str().unwrap().to_owned()
    };
    assert_eq!(story_after(true), "It opens on the next sample that matches.");
    assert_eq!(
        story_after(false),
        "Precision is under 75%. It opens after 2 more samples, if none misses."
    );
    story_after(true);
    assert_eq!(
        story_after(true),
        "Skipping, with 0 regrets in its last 0 skips. 1 more regret would close it."
    );
    app.step(&mut app.skipped(Api::Chat), read("a.rs"));
    assert_has!(app.report()["pairs"], [{"story": "Regrets closed it, and its samples started again. It opens after 2 more samples."}]);
}
