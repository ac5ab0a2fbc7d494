//! Plan reuse's report.

use proxium_simulator::{Api, Bill, Move};
use serde_json::json;

use crate::harness::*;

fn billed(answer: Move, [input, cache_read, cache_write, output]: [u64; 4]) -> Move {
    Move {
        bill: Some(Bill { input, cache_read, cache_write, output, ..Bill::default() }),
        ..answer
    }
}

#[test]
fn a_cache_rewrite_that_proxium_caused_is_charged() {
    let app = App::new();
    app.set_price();
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, billed(Move::calls([grep()]), [0, 0, 10_000, 10]));
    agent.give(&["x"]);
    app.set(json!({"mode": "shadow"}));
    app.step(&mut agent, billed(Move::calls([grep()]), [0, 0, 10_500, 10]));
    // 10,000 tokens were written at 12.5 that would have been read at 1.
    assert_has!(app.report()["net_all_in"], {"cache_rewrite_usd": 0.115});
}

#[test]
fn an_app_that_offers_no_read_is_told_so() {
    let app = App::in_mode("shadow");
    let mut agent = app.agent(Api::Responses);
    agent.tools.drain(..2);
    app.step(&mut agent, grep());
    assert!(app.report()["advice"][0].as_str().unwrap().contains("offers no read tool"));
}

#[test]
fn one_cache_miss_does_not_raise_a_skips_credit_to_the_input_price() {
    let app = App::skipping();
    app.set_price();
    let mut agent = app.agent(Api::Chat);
    for (call, bill) in [
        (grep(), [10_000, 90_000, 0, 0]),
        (grep().planning(json!([reading("a.rs")])), [100_000, 0, 0, 0]),
        (grep(), [0; 4]),
        (grep(), [0; 4]),
    ] {
        app.step(&mut agent, billed(Move::calls([call]), bill));
        agent.give(&["a.rs"]);
    }
    // 100,000 + 1 − 334 tokens read, and 5 written.
    assert_has!(app.report()["net_all_in"], {"credit_usd": 0.099917});
}

#[test]
fn a_cache_that_the_agent_itself_lost_is_not_charged() {
    let app = App::new();
    app.set_price();
    let changes: [fn(&mut Agent); 4] = [
        |agent| agent.system += " Be brief.",
        |agent| agent.offer("more", &[]),
        |agent| agent.model = "Simulated".into(),
        // Proxium has no record of it.
        |agent| {
            agent.history =
                serde_json::from_str(&json!(agent.history).to_string().replace("toolu_", "other_"))
                    .unwrap()
        },
    ];
    for change in changes {
        app.set(json!({"mode": "off"}));
        let mut agent = app.agent(Api::Messages);
        app.step(&mut agent, billed(Move::calls([grep()]), [0, 0, 10_000, 10]));
        agent.give(&["x"]);
        change(&mut agent);
        app.set(json!({"mode": "shadow"}));
        app.step(&mut agent, billed(Move::calls([grep()]), [0, 0, 10_500, 10]));
        assert!(app.mock.last().is_instructed());
    }
    // A compaction breaks the signature of the answer that it keeps, which is then repaired.
    let mut agent = app.agent(Api::Messages);
    app.step(&mut agent, thinking([grep()]));
    agent.give(&["x"]);
    agent.history[0]["content"][0]["text"] = json!("A summary.");
    agent.ask();
    assert_has!(app.report(), {"repairs": {"signature": 1}, "net_all_in": {"cache_rewrite_usd": 0}});
}

#[test]
fn a_rewrite_that_both_savers_cause_is_charged_once() {
    let app = App::pruning();
    app.set_price();
    let mut agent = app.pruned(Api::Messages);
    app.set(json!({"mode": "shadow"}));
    assert!(app.go_on(&mut agent)[0].starts_with("[pruned"));
    assert!(app.report()["net_all_in"]["cache_rewrite_usd"].as_f64() > Some(0.0));
    assert_has!(app.ledger(), {"cache_rewrite_cost": 0});
}
