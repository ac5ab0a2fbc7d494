//! A cap on effort, and another model for subagents.

use proxium_engine::cheaper::{Metric, Settings};
use proxium_engine::ledger::Price;
use proxium_engine::units::Money;
use proxium_simulator::{Api, Bill, Move, Raw};
use serde_json::json;

use crate::harness::*;

fn at_effort(app: &App, api: Api, effort: &str) -> Agent {
    let mut agent = app.agent(api);
    let (name, value) = match api {
        Api::Messages => ("output_config", json!({"effort": effort})),
        Api::Responses => ("reasoning", json!({"effort": effort})),
        Api::Chat => ("reasoning_effort", json!(effort)),
    };
    agent.extra.insert(name.to_owned(), value);
    agent
}

fn subagent(app: &App) -> Agent {
    let mut agent = app.agent(Api::Messages);
    agent.headers.push(("x-claude-code-agent-id", "a".to_owned()));
    agent
}

fn take_step(app: &App, agent: &mut Agent) {
    assert_eq!(app.step(agent, read("a.rs")).status, 200);
    agent.give(&["text"]);
}

#[test]
fn effort_is_only_lowered_and_a_conversation_keeps_the_cap_that_it_began_with() {
    for api in Api::ALL {
        let app = App::new();
        let sent = |agent: &mut Agent| {
            take_step(&app, agent);
            ["high", "medium", "low"]
                .into_iter()
                .find(|effort| app.mock.last().contains(&format!(r#"effort":"{effort}""#)))
        };
        let mut earlier = at_effort(&app, api, "high");
        take_step(&app, &mut earlier);
        app.change_settings::<Settings>(json!({"max_effort": "medium"}));
        let mut capped = at_effort(&app, api, "high");
        assert_eq!([sent(&mut earlier), sent(&mut capped)], [Some("high"), Some("medium")]);
        assert_eq!(
            [sent(&mut at_effort(&app, api, "low")), sent(&mut app.agent(api))],
            [Some("low"), None]
        );
        app.change_settings::<Settings>(json!({"max_effort": null}));
        assert_eq!(sent(&mut capped), Some("medium"), "{api:?}");
        assert_eq!(app.totals().get(Metric::CappedCalls), 2);
    }
}

#[test]
fn a_refused_cap_is_dropped_for_that_conversation() {
    let app = App::new();
    app.change_settings::<Settings>(json!({"max_effort": "minimal"}));
    app.mock.behaves(|seen| match seen.contains("minimal") {
        true => Raw::error(400, "effort must be low, medium or high").into(),
        false => read("a.rs").into(),
    });
    let mut agent = at_effort(&app, Api::Messages, "high");
    for calls in [2, 3] {
        assert_eq!((agent.ask().status, app.mock.calls()), (200, calls));
        agent.give(&["text"]);
    }
}

#[test]
fn a_subagent_stays_with_its_model_and_the_ledger_has_the_difference_in_price() {
    let app = App::new();
    app.set_price();
    app.pod.change(|project| {
        project.prices.insert("other".to_owned(), Price { input: Money::from_usd(2.0), ..price() });
    });
    app.change_settings::<Settings>(json!({"subagent_model": "other"}));
    let mut agent = subagent(&app);
    let bill = Some(Bill { input: 1_000_000, ..Bill::default() });
    app.step(&mut agent, Move { bill, ..Move::calls([read("a.rs")]) });
    agent.give(&["text"]);
    assert_eq!(app.totals().money(Metric::Money), Money::from_usd(8.0));
    take_step(&app, &mut app.agent(Api::Messages));
    app.change_settings::<Settings>(json!({"subagent_model": null}));
    take_step(&app, &mut agent);
    take_step(&app, &mut subagent(&app));
    let models: Vec<_> =
        app.mock.provider.seen().iter().map(|seen| seen.body["model"].clone()).collect();
    assert_eq!(models, ["other", "simulated", "other", "simulated"]);
}

#[test]
fn a_cheaper_model_that_refuses_never_fails_the_call_and_is_not_asked_again() {
    for status in [400, 401, 404, 413, 429, 500] {
        let app = App::new();
        app.change_settings::<Settings>(json!({"subagent_model": "other"}));
        let mut agent = subagent(&app);
        take_step(&app, &mut agent);
        app.mock.behaves(move |seen| match seen.body["model"] == "other" {
            true => Raw::error(status, "No.").into(),
            false => read("a.rs").into(),
        });
        assert_eq!(agent.ask().status, 200, "{status}");
        agent.give(&["text"]);
        let calls = app.mock.calls();
        assert_eq!((agent.ask().status, app.mock.calls()), (200, calls + 1), "{status}");
    }
}
