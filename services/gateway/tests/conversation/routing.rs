//! Fallback, targets that are passed over, and weights.

use proxium_engine::ledger::Metric;
use proxium_simulator::{Api, Move, Raw};

use crate::harness::*;

fn routed(weights: &[u16]) -> App {
    let app = App::new();
    app.route(weights);
    app
}

/// Returns the provider that answered.
fn next_turn(app: &App, agent: &mut Agent) -> String {
    assert_eq!(agent.ask().text, "Done.");
    agent.say("Go on.");
    app.last_record().request.provider
}

fn new_conversation(app: &App) -> String {
    next_turn(app, &mut app.agent(Api::Chat))
}

#[test]
fn a_conversation_on_a_fallback_returns_to_the_first_target_when_the_fallback_refuses_it() {
    for status in 400..=404 {
        let app = routed(&[0, 0]);
        let mut agent = app.agent(Api::Messages);
        app.mock.will(Raw::error(503, "down"));
        assert_eq!([next_turn(&app, &mut agent), next_turn(&app, &mut agent)], ["b", "b"]);
        app.mocks[1].always(Raw::error(status, "no"));
        assert_eq!([next_turn(&app, &mut agent), next_turn(&app, &mut agent)], ["a", "a"]);
    }
}

#[test]
fn an_error_inside_a_200_falls_back_before_any_output_and_both_attempts_are_in_the_log() {
    for api in Api::ALL {
        let app = routed(&[0, 0]);
        app.mock.will(failing_stream(api));
        let heard = app.agent(api).send();
        assert!(heard.text == "Done." && !heard.raw.contains("Overloaded"), "{}", heard.raw);
        let mut log: Vec<_> = app.records().into_iter().map(|record| record.request).collect();
        log.sort_by_key(|request| request.id);
        let shown: Vec<_> = log
            .iter()
            .map(|request| (&*request.provider, request.status >= 400, request.fell_back))
            .collect();
        assert_eq!(shown, [("a", true, true), ("b", false, false)]);
        let counted = [Metric::Requests, Metric::Errors, Metric::FailedAttempts]
            .map(|metric| app.totals().get(metric));
        assert_eq!(counted, [1, 0, 1]);
    }
}

#[test]
fn a_target_that_keeps_failing_is_passed_over_and_tried_again_later() {
    let app = routed(&[0, 0]);
    app.mock.set_line(Line::NoConnection);
    for _ in 0..10 {
        assert_eq!(new_conversation(&app), "b");
    }
    assert_eq!(app.totals().get(Metric::FailedAttempts), 3);
    let metrics = app.pod.gateway().metrics();
    assert!(
        metrics.contains(r#"proxium_failed_attempts_total{outcome="failed"} 3"#)
            && metrics.contains("proxium_passed_over_total 1"),
        "{metrics}"
    );

    app.mock.set_line(Line::Good);
    app.wait(29);
    assert_eq!(new_conversation(&app), "b");
    app.wait(1);
    assert_eq!(new_conversation(&app), "a");
}

#[test]
fn a_target_is_left_alone_for_as_long_as_it_asks_unless_no_other_answers() {
    let app = routed(&[0, 0]);
    let mut busy = Raw::error(429, "busy");
    busy.headers.push(("retry-after", "60".to_owned()));
    app.mock.will(busy);
    new_conversation(&app);
    app.wait(59);
    assert_eq!((new_conversation(&app), app.mock.calls()), ("b".to_owned(), 1));
    app.mocks[1].will(Raw::error(500, "down"));
    assert_eq!(new_conversation(&app), "a");
}

#[test]
fn weights_spread_new_conversations_and_each_stays_with_its_target_on_any_pod() {
    let app = routed(&[3, 1, 0]);
    let mut agents: Vec<Agent> = (0..80).map(|_| app.agent(Api::Chat)).collect();
    let mut take_turns =
        || -> Vec<String> { agents.iter_mut().map(|agent| next_turn(&app, agent)).collect() };
    let first = take_turns();
    assert!((10..30).contains(&app.mocks[1].calls()) && app.mocks[2].calls() == 0, "{first:?}");
    assert_eq!(take_turns(), first);
    app.pod.replace();
    assert_eq!(take_turns(), first);
}

#[test]
fn a_slow_first_output_is_waited_for_and_never_sent_to_a_second_target() {
    let app = routed(&[0, 0]);
    app.mock.will(Move { pace: std::time::Duration::from_secs(40), ..Move::says("Done.") });
    assert_eq!(app.agent(Api::Messages).send().text, "Done.");
    assert_eq!(app.mocks[1].calls(), 0);
}
