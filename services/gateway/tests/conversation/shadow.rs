//! Samples.

use proxium_simulator::{Api, Call, Move, Raw, Script};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_sample_matches_if_the_answer_holds_the_call_and_keeps_why_it_missed() {
    let app = App::in_mode("shadow");
    let reordered = Call::new("read", json!({"offset": null, "path": "a.rs"}));
    for api in Api::ALL {
        for answer in [
            Move::calls([grep(), reordered.clone()]),
            Move::says("No."),
            Move::calls([grep()]),
            Move::calls([read("b.rs")]),
        ] {
            assert!(!app.step(&mut app.planned(api), answer).was_skipped());
        }
    }
    let misses = json!({"no_call": 3, "other_tool": 3, "other_arguments": 3});
    assert_has!(app.report(), {
        "samples": 12, "matches": 3, "skips": 0,
        "pairs": [{"pair": "read|contains", "gate": "shadow", "precision_bp": 2500, "misses": misses, "samples_needed": null}],
    });
}

#[test]
fn shadow_never_skips_even_through_an_open_gate() {
    let app = App::skipping();
    app.set(json!({"mode": "shadow"}));
    app.sample(true);
    let advice = "default is ready to skip read|contains. Set it to skip to start saving.";
    assert_has!(app.report(), {"samples": 2, "pairs": [{"gate": "open"}], "advice": [advice]});
}

#[test]
fn a_failed_model_call_is_no_sample() {
    let app = App::in_mode("shadow");
    let mut agent = app.planned(Api::Messages);
    let in_stream = Raw::events([
        "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"api_error\"}}\n\n",
    ]);
    for failure in [Raw::error(500, "oops"), in_stream, Raw::events(["data: {}\n\n"])] {
        app.mock.will(failure);
        agent.send();
    }
    assert_has!(app.report(), {"samples": 0, "errors": 3});
    app.step(&mut agent, read("a.rs"));
    assert_has!(app.report(), {"samples": 1, "matches": 1});
}

#[test]
fn after_a_match_the_chain_goes_on_unless_the_call_brings_its_own_plan() {
    let app = App::in_mode("shadow");
    let chain = json!([
        merged(reading("a.rs"), json!({"label": "a"})),
        merged(reading("b.rs"), json!({"after": "a"}))
    ]);
    let mut expected = (0, 0);
    for (second, third, (samples, matches)) in [
        (read("a.rs"), "b.rs", (2, 2)),
        (read("a.rs").planning(json!([reading("c.rs")])), "c.rs", (2, 2)),
        (read("other.rs"), "b.rs", (1, 0)),
    ] {
        let mut agent = app.planned_with(Api::Responses, chain.clone(), "a.rs");
        app.step(&mut agent, Script::from(second));
        agent.give(&["b.rs c.rs"]);
        app.step(&mut agent, read(third));
        expected = (expected.0 + samples, expected.1 + matches);
        assert_has!(app.report(), {"samples": expected.0, "matches": expected.1});
    }
}
