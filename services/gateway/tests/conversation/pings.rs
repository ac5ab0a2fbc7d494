//! Pings among failures, subagents and compactions.

use proxium_simulator::{Api, Bill, End, Move, Raw};
use serde_json::json;

use crate::cache_keeping::{app_for, pings, under_way};
use crate::harness::*;

#[test]
fn a_busy_provider_or_a_refused_credential_costs_only_that_pause() {
    for (status, tries) in [(529, 2..10), (401, 1..2)] {
        let app = app_for(Api::Messages, "on");
        app.set_caching(json!({"pings": 1, "lifetime": "agent"}));
        app.mock.provider.answer_pings_with(Raw::error(status, "no"));
        let mut agent = under_way(&app, Api::Messages);
        for _ in 0..5 {
            let before = pings(&app);
            app.wait(400);
            assert!(tries.contains(&(pings(&app) - before)), "{status}: {}", pings(&app) - before);
            app.go_on(&mut agent);
        }
    }
}

#[test]
fn a_provider_whose_pings_do_not_work_is_tried_again_after_minutes() {
    let app = app_for(Api::Messages, "on");
    app.set_caching(json!({"pings": 1, "lifetime": "agent"}));
    app.mock.provider.answer_pings_with(Raw::error(400, "no"));
    let mut agent = under_way(&app, Api::Messages);
    let pinged: Vec<bool> = (0..7)
        .map(|_| {
            let before = pings(&app);
            app.wait(290);
            app.go_on(&mut agent);
            pings(&app) > before
        })
        .collect();
    assert_eq!(pinged, [true, true, true, false, false, true, false]);
}

#[test]
fn pings_go_on_after_a_call_that_came_to_nothing() {
    type Failure = fn(&App);
    let failures: [Failure; 2] = [
        |app| app.mock.always(Raw::error(529, "Overloaded")),
        |app| app.mock.set_line(Line::Breaks(Keep::Nothing, End::Cut)),
    ];
    for fail in failures {
        let app = app_for(Api::Messages, "on");
        app.set_caching(json!({"pings": 3}));
        let mut agent = under_way(&app, Api::Messages);
        app.wait(100);
        fail(&app);
        agent.send();
        app.mock.set_line(Line::Good);
        app.wait(500);
        app.go_on(&mut agent);
        assert_eq!(pings(&app), 2);
        assert_has!(app.caching(), {"misses": {}});
    }
}

#[test]
fn subagents_that_have_finished_get_no_pings() {
    let app = app_for(Api::Messages, "on");
    for number in 0..100 {
        let mut agent = app.agent(Api::Messages);
        agent.system = "Be careful. ".repeat(1000);
        agent.headers.push(("x-claude-code-agent-id", number.to_string()));
        agent.ask();
    }
    app.wait(7200);
    assert_eq!(pings(&app), 0);
}

#[test]
fn the_number_of_pings_is_worked_out_again_before_each() {
    let app = app_for(Api::Messages, "on");
    under_way(&app, Api::Messages);
    app.wait(290);
    app.set_caching(json!({"pings": 0}));
    app.wait(7200);
    assert_eq!(pings(&app), 1);
}

#[test]
fn a_retention_of_24_hours_is_only_a_maximum_and_is_pinged_at_24_minutes() {
    let app = app_for(Api::Responses, "on");
    app.change_provider(|provider| provider.cache_lifetime_seconds = None);
    let mut agent = under_way(&app, Api::Responses);
    agent.extra.insert("prompt_cache_retention".to_owned(), "24h".into());
    app.go_on(&mut agent);
    app.wait(23 * 60);
    assert_eq!(pings(&app), 0);
    app.wait(2 * 60);
    assert_eq!(pings(&app), 1);
}

#[test]
fn a_server_tools_short_write_leaves_an_hour_an_hour() {
    let app = app_for(Api::Messages, "on");
    app.change_provider(|provider| provider.cache_lifetime_seconds = None);
    let bill = Bill { cache_write_1h: 100_000, cache_write: 3000, ..Bill::default() };
    app.step(&mut app.agent(Api::Messages), Move { bill: Some(bill), ..Move::says("Done.") });
    app.wait(45 * 60);
    assert_eq!(pings(&app), 0);
    app.wait(10 * 60);
    assert_eq!(pings(&app), 1);
}

#[test]
fn a_compaction_ends_the_pings_and_a_title_gets_none() {
    for (api, header, value) in [
        (Api::Messages, "x-claude-code-request-class", "compaction"),
        (Api::Responses, "x-codex-turn-metadata", r#"{"request_kind":"compaction"}"#),
    ] {
        let app = app_for(api, "on");
        let mut agent = under_way(&app, api);
        agent.headers.push((header, value.to_owned()));
        agent.ask();
        app.wait(3600);
        assert_eq!(pings(&app), 0, "{value}");
    }

    let app = app_for(Api::Responses, "on");
    let mut title = app.agent(Api::Responses);
    title.system = "Be careful. ".repeat(4000);
    title.headers.push(("x-codex-turn-metadata", r#"{"thread_source":"thread_title"}"#.to_owned()));
    title.ask();
    app.wait(3600);
    assert_eq!(pings(&app), 0);
}

#[test]
fn a_session_that_its_agent_has_ended_gets_no_ping_and_another_does() {
    let app = app_for(Api::Messages, "on");
    for session in ["cleared", "open"] {
        let mut agent = under_way(&app, Api::Messages);
        agent.headers.push(("x-claude-code-session-id", session.to_owned()));
        app.go_on(&mut agent);
    }
    app.pod.gateway().end_session("cleared");
    app.wait(290);
    assert!(pings(&app) == 1 && app.mock.last().headers["x-claude-code-session-id"] == "open");
}

#[test]
fn a_request_that_turns_resumption_off_is_pinged() {
    let app = app_for(Api::Messages, "on");
    let mut agent = under_way(&app, Api::Messages);
    agent.extra.insert("resumption".to_owned(), json!({"type": "disabled"}));
    app.go_on(&mut agent);
    app.wait(290);
    assert_eq!(pings(&app), 1);
}

#[test]
fn a_ping_that_is_under_way_when_the_pod_stops_is_booked() {
    let app = app_for(Api::Messages, "on");
    under_way(&app, Api::Messages);
    app.mock.provider.answer_pings_with(Raw { end: End::Hang, ..Raw::json(200, json!({})) });
    app.wait(250);
    assert_has!(app.caching(), {"pings": {"count": 0}});
    app.pod.stop_pings();
    assert_has!(app.caching(), {"pings": {"count": 1}});
    app.wait(3600);
    assert_eq!(pings(&app), 1);
}

#[test]
fn advice_on_openais_misses_names_no_cache_of_an_hour() {
    let app = app_for(Api::Responses, "off");
    let mut agent = under_way(&app, Api::Responses);
    app.wait(400);
    app.go_on(&mut agent);
    let advice = app.caching()["advice"].to_string();
    assert!(advice.contains("with pings") && !advice.contains("1 hour"), "{advice}");
}
