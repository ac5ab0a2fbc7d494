//! Sessions that compact: the ledgers of cache keeping and of the window, against the difference of the bills.

use std::time::Duration;

use proxium_engine::window;
use proxium_simulator::{Api, Move, filler};
use serde_json::json;

use crate::cache_keeping::{spend, usd};
use crate::harness::*;

/// The agent's own, if none is set.
const OWN_WINDOW: u64 = 400_000;

/// The pause before a call in seconds, what its context has grown by, and whether its answer calls a tool.
pub(crate) type Step = (u64, u64, bool);

/// Runs the sessions one after the other, with an agent that follows the window.
pub(crate) fn run(sessions: &[Vec<Step>], caching: &str, set_window: Option<u64>) -> App {
    let app = App::new();
    app.set_profile("anthropic");
    app.set_caching(json!({"mode": caching}));
    app.change_settings::<window::Settings>(json!({"tokens": set_window.unwrap_or(0)}));
    app.mock.provider.set_cache_lifetime(Duration::from_secs(300));
    for (number, steps) in sessions.iter().enumerate() {
        let mut agent = app.agent(Api::Messages);
        agent.model = "claude-opus-5-6".to_owned();
        agent.system = filler(15_000);
        agent.stream = false;
        agent.headers.push(("x-claude-code-session-id", number.to_string()));
        let mut context = 15_000;
        for (place, &(pause, grown, calls_a_tool)) in steps.iter().enumerate() {
            app.wait(pause);
            if context > set_window.unwrap_or(OWN_WINDOW) - window::MARGIN_TOKENS {
                context = compact(&app, &mut agent, place);
            }
            context += grown;
            agent.say(&filler(grown));
            answer(&app, &mut agent, calls_a_tool);
        }
        app.wait(40_000);
    }
    app
}

fn answer(app: &App, agent: &mut Agent, calls_a_tool: bool) {
    assert_eq!(
        app.step(
            agent,
            if calls_a_tool { Move::calls([read("a.rs")]) } else { Move::says("Done.") }
        )
        .status,
        200
    );
    if calls_a_tool {
        agent.give(&["text"]);
    }
    app.mock.provider.forget_requests();
}

/// The agent asks for a summary, and then reads some files again. Returns its context after that.
fn compact(app: &App, agent: &mut Agent, place: usize) -> u64 {
    let mut asking = agent.clone();
    *asking = agent.asking_for_summary();
    app.step(&mut asking, Move::says(&"Sum ".repeat(6000)));
    agent.compact(&format!("Up to step {place}: {}", filler(30_000)));
    for _ in 0..5 {
        agent.say(&filler(4000));
        answer(app, agent, true);
    }
    65_000
}

/// Each saver's ledger, and what the bill fell by.
pub(crate) fn figures(app: &App, without: &App) -> [f64; 3] {
    [
        usd(&app.caching()["net_all_in_usd"]),
        usd(&app.window()["net_all_in_usd"]),
        spend(without) - spend(app),
    ]
}

fn sessions() -> Vec<Vec<Step>> {
    let step = |at: u64| (if at % 12 == 11 { 1500 } else { 15 }, 6000, at % 12 != 10);
    [110, 85].map(|length| (0..length).map(step).collect()).into()
}

#[test]
fn each_ledger_is_near_the_difference_of_the_bills_and_their_sum_is_not_over_it() {
    let without = run(&sessions(), "off", None);
    let [caching, _, saved] = figures(&run(&sessions(), "auto", None), &without);
    assert!(saved > 0.0 && (caching / saved - 1.0).abs() < 0.15, "{caching} for {saved}");

    let shorter = run(&sessions(), "off", Some(200_000));
    let [_, window, saved] = figures(&shorter, &without);
    assert!(saved > 0.0 && (window / saved - 1.0).abs() < 0.33, "{window} for {saved}");
    assert_has!(shorter.window(), {"overruns": 0, "apps": [{"state": "saving"}]});

    let [caching, window, saved] = figures(&run(&sessions(), "auto", Some(200_000)), &without);
    assert!(
        caching > 0.0 && window > 0.0 && caching + window < saved + 0.01 * spend(&without),
        "{caching} and {window} for {saved}"
    );
}

#[test]
fn long_sessions_bring_a_forecast_and_short_ones_no_recommendation() {
    let long = run(&[vec![(10, 3000, true); 110]], "off", None).window();
    assert!(long["recommended_tokens"] == 300_000 && usd(&long["forecast_usd"]) > 0.0, "{long}");
    assert_has!(run(&[vec![(10, 3000, true); 20]], "off", None).window(), {"recommended_tokens": null, "forecast_usd": 0});
}

#[test]
fn a_window_that_reaches_no_agent_is_reported_and_earns_nothing() {
    let app = App::new();
    app.set_price();
    app.change_settings::<window::Settings>(json!({"tokens": 200_000}));
    let mut agent = app.agent(Api::Messages);
    for _ in 0..4 {
        agent.say(&filler(90_000));
        answer(&app, &mut agent, true);
    }
    assert_has!(app.window(), {"overruns": 2, "net_all_in_usd": 0, "apps": [{"state": "unable"}]});
}
