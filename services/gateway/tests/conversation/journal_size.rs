//! The journal grows no faster than its conversation.

use proxium_simulator::Api;
use serde_json::json;

use crate::harness::*;

#[test]
fn ten_times_the_turns_with_pruning_take_at_most_fifteen_times_the_journal() {
    let app = App::pruning();
    app.set_pruning(json!({"min_output_chars": 200}));
    app.mock.behaves(|seen| {
        let mark = seen.listed().pop().map(|id| format!("PRUNE: {id}"));
        saying(&format!("Next.\n{}", mark.unwrap_or_default()), read("a.rs")).into()
    });
    let mut agent = app.agent(Api::Messages);
    let mut stored_after = |turns: usize| -> usize {
        for _ in 0..turns {
            agent.ask();
            agent.give(&[&"x".repeat(300)]);
        }
        app.pod.backend.tables().journal.values().map(|row| row.bytes.len()).sum()
    };
    let (after_30, after_300) = (stored_after(30), stored_after(270));
    assert!(app.mock.last().results().concat().matches("[pruned").count() > 200);
    // The state is now and then written whole, so the ratio swings around ten.
    assert!(after_300 <= 15 * after_30, "{after_30} bytes, then {after_300}");
}
