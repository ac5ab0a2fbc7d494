//! In `auto`, plans and pruning start only where the app's own traffic shows that they could pay.

use proxium_simulator::{Api, Move, Script, Seen};
use serde_json::json;

use crate::harness::*;

fn watching(model: fn(&Seen) -> Script) -> App {
    let app = App::new();
    app.set_autopilot(json!({}));
    app.set(json!({"min_samples": 5}));
    app.set_profile("anthropic");
    app.set_price();
    app.mock.behaves(model);
    app
}

/// Returns how many calls were skipped, and whether all others arrived as they were sent.
fn converse(app: &App, result: &str) -> (usize, bool) {
    let mut agent = app.agent(Api::Messages);
    agent.system = "Be careful. ".repeat(3000);
    agent.say("Look at a.rs and b.rs.");
    let (mut skips, mut is_untouched) = (0, true);
    loop {
        let sent = agent.body().to_string();
        let heard = agent.ask();
        skips += usize::from(heard.was_skipped());
        is_untouched &= app.mock.last().raw == sent;
        if heard.calls.is_empty() {
            return (skips, is_untouched);
        }
        agent.give(&vec![result; heard.calls.len()]);
    }
}

fn reads_at_once(seen: &Seen) -> Script {
    match seen.results().len() {
        0 => Move::calls([grep(), read("a.rs"), read("b.rs")]).into(),
        _ => Move::says("Done.").into(),
    }
}

fn searches_and_reads(seen: &Seen) -> Script {
    match seen.results().len() {
        0 if seen.is_instructed() => grep().planning(json!([reading("a.rs")])).into(),
        0 => grep().into(),
        1 => read("a.rs").into(),
        _ => Move::says("Done.").into(),
    }
}

#[test]
fn an_agent_that_makes_all_its_reads_at_once_is_never_touched() {
    let app = watching(reads_at_once);
    assert!((0..150).all(|_| converse(&app, "a.rs") == (0, true)));
    assert_has!(app.statuses()[0], {"state": "watching", "in_force": "auto",
        "sentence": "It adds nothing to requests. It could save 0% of the cost at most, and starts by itself at 5%."});
}

#[test]
fn one_that_searches_and_then_reads_is_found_sampled_and_skips_until_it_changes_its_ways() {
    let app = watching(searches_and_reads);
    assert!((0..67).all(|_| converse(&app, "a.rs") == (0, true)), "200 answers come first");
    let skips: Vec<usize> = (0..7).map(|_| converse(&app, "a.rs").0).collect();
    assert_eq!(skips, [0, 0, 0, 0, 0, 1, 1]);
    assert!(!app.last_record().facts.plan.settings.wide);
    assert_has!(app.statuses()[1], {"state": "watching"});

    app.mock.behaves(reads_at_once);
    app.set(json!({"min_fill_bp": 0}));
    assert!((0..1500).any(|_| converse(&app, "a.rs").1));
    assert_has!(app.statuses()[0], {"state": "watching"});
}

#[test]
fn a_file_that_only_the_search_names_takes_wide_plans() {
    let app = watching(|seen| match seen.results().len() {
        0 => grep().into(),
        1 => read("src/found.rs").into(),
        _ => Move::says("Done.").into(),
    });
    (0..70).for_each(|_| assert_eq!(converse(&app, "src/found.rs:3: hit").0, 0));
    assert!(app.mock.last().is_instructed() && app.last_record().facts.plan.settings.wide);
}

#[test]
fn large_outputs_start_pruning_unless_signed_thinking_covers_them() {
    fn running(seen: &Seen, thinks: bool) -> Script {
        let run = proxium_simulator::Call::new("run", json!({"command": "make"}));
        if seen.results().len() < 20 {
            Move { thinks, ..Move::calls([run]) }
        } else {
            Move::says("Done.")
        }
        .into()
    }
    let [free, signed] =
        [watching(|seen| running(seen, false)), watching(|seen| running(seen, true))];
    for app in [&free, &signed] {
        (0..11).for_each(|_| assert_eq!(converse(app, &listing("log", 60)).0, 0));
    }
    assert!(!free.mock.last().listed().is_empty() && signed.mock.last().listed().is_empty());
    assert!(signed.statuses()[1]["sentence"].to_string().contains("With drop_thinking it can act"));
}

#[test]
fn the_forecast_has_what_cache_marks_would_save_a_client_that_sets_none() {
    let [off, on] = ["off", "on"].map(|mode| {
        let app = App::new();
        app.set_caching(json!({"mode": mode, "pings": 0}));
        app.set_profile("anthropic");
        app.set_price();
        let mut agent = app.agent(Api::Messages);
        agent.marks_cache = false;
        agent.system = "Be careful. ".repeat(3000);
        (0..12).for_each(|_| drop(app.go_on(&mut agent)));
        app.caching()
    });
    let [forecast, saved] =
        [&off["forecast_usd"], &on["net_all_in_usd"]].map(|usd| usd.as_f64().unwrap());
    assert!(saved > 0.5 && (forecast - saved).abs() < 0.01, "{forecast} for {saved}");
}
