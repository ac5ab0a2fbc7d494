//! Claude's signed thinking, as relays carry it in OpenAI's formats.

use proxium_simulator::{Api, Raw};
use serde_json::{Value, json};

use crate::harness::*;

const SIGNATURE: &str = "signed-by-claude";

/// Each with the member of the assistant's message that holds it, or none for an item of its own.
fn carriers() -> [(Api, &'static str, Value); 4] {
    let claude = "anthropic-claude-v1";
    [
        (
            Api::Chat,
            "reasoning_details",
            json!({"type": "reasoning.text", "signature": SIGNATURE, "format": claude}),
        ),
        (
            Api::Chat,
            "reasoning_details",
            json!({"type": "reasoning.encrypted", "data": SIGNATURE, "format": claude}),
        ),
        (
            Api::Chat,
            "thinking_blocks",
            json!({"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}),
        ),
        (
            Api::Responses,
            "",
            json!({"type": "reasoning", "encrypted_content": SIGNATURE, "format": claude}),
        ),
    ]
}

/// A conversation whose one answer has this thinking, and a large result.
fn having_thought(app: &App, (api, member, block): &(Api, &str, Value)) -> Agent {
    let mut agent = app.with_big_output(*api);
    match *member {
        "" => agent.history.insert(1, block.clone()),
        member => agent.history[1][member] = json!([block]),
    }
    agent
}

#[test]
fn it_binds_the_conversation_so_that_neither_saver_changes_its_prefix() {
    let app = App::new();
    for carrier in carriers() {
        app.set(json!({"mode": "off"}));
        let mut agent = having_thought(&app, &carrier);
        app.set(json!({"mode": "shadow"}));
        app.set_pruning(json!({"mode": "on"}));
        app.go_on(&mut agent);
        let seen = app.mock.last();
        assert!(
            seen.contains(SIGNATURE) && !seen.is_instructed() && seen.listed().is_empty(),
            "{carrier:?}"
        );
    }
    assert_has!(app.ledger(), {"bound_calls": 4});
}

#[test]
fn a_refused_signature_is_repaired_once_and_for_good() {
    let app = App::in_mode("shadow");
    for carrier in carriers() {
        let mut agent = having_thought(&app, &carrier);
        app.mock.will(Raw::error(400, "Invalid `signature` in `thinking` block"));
        assert_eq!(agent.ask().status, 200);
        agent.say("Go on.");
        agent.ask();
        assert!(
            !app.mock.last().contains(SIGNATURE) && app.mock.last().results().len() == 1,
            "{carrier:?}"
        );
        app.mock.assert_grew(2);
    }
    assert_has!(app.report(), {"repairs": {"signature": 4}});
}

#[test]
fn another_models_reasoning_binds_nothing() {
    let app = App::pruning();
    for carrier in [
        (
            Api::Chat,
            "reasoning_details",
            json!({"type": "reasoning.encrypted", "data": "x", "format": "google-gemini-v1"}),
        ),
        (Api::Responses, "", json!({"type": "reasoning", "encrypted_content": "x"})),
    ] {
        app.go_on(&mut having_thought(&app, &carrier));
        assert_eq!(app.mock.last().listed().len(), 1);
    }
}
