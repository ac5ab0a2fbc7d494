//! Cache keeping's choice between a cache of 5 minutes and one of an hour.

use proxium_simulator::{Api, Raw};
use serde_json::json;

use crate::cache_keeping::{app_for, both_ways, pings, under_way, usd};
use crate::harness::*;

fn asked_for_an_hour(app: &App) -> bool {
    app.mock.last().contains(r#""ttl":"1h""#)
}

fn conversation(app: &App, pauses: &[u64]) {
    let mut agent = under_way(app, Api::Messages);
    for pause in pauses {
        app.wait(*pause);
        app.go_on(&mut agent);
    }
}

#[test]
fn long_pauses_bring_an_hour_for_main_conversations_alone_and_short_ones_never_do() {
    for (pause, lengthens) in [(3000, true), (20, false)] {
        let app = app_for(Api::Messages, "auto");
        (0..3).for_each(|_| conversation(&app, &[pause; 4]));
        under_way(&app, Api::Messages);
        assert_eq!(asked_for_an_hour(&app), lengthens);

        let mut subagent = app.agent(Api::Messages);
        subagent.headers.push(("x-claude-code-agent-id", "a1".to_owned()));
        app.go_on(&mut subagent);
        assert!(!asked_for_an_hour(&app));
    }
}

#[test]
fn the_ledger_charges_the_dearer_writes_and_credits_the_misses_that_they_spared() {
    for pauses in [&[10, 1000, 3000, 5000, 400][..], &[10, 20]] {
        let (_, on, saved) = both_ways(Api::Messages, |app| {
            app.set_caching(json!({"lifetime": "1h", "pings": 0}));
            conversation(app, pauses);
        });
        assert_has!(on, {"pings": {"count": 0}, "longer_cache": {"count": pauses.len() + 2, "usd": on["net_all_in_usd"]}});
        let net = usd(&on["net_all_in_usd"]);
        assert!(
            (saved > 0.0) == (pauses.len() > 2) && (saved - 0.02..saved + 1e-6).contains(&net),
            "{net} for {saved}"
        );
    }
}

#[test]
fn a_choice_holds_while_the_cache_does() {
    let app = app_for(Api::Messages, "on");
    let mut agent = under_way(&app, Api::Messages);
    app.set_caching(json!({"lifetime": "1h", "pings": 0}));
    app.go_on(&mut agent);
    assert!(!asked_for_an_hour(&app));
    app.wait(4000);
    app.go_on(&mut agent);
    assert!(asked_for_an_hour(&app));
}

#[test]
fn all_of_a_requests_marks_are_lengthened_and_a_refusal_brings_the_call_as_it_came() {
    let app = app_for(Api::Messages, "on");
    app.set_caching(json!({"lifetime": "1h"}));
    let mut agent = app.agent(Api::Messages);
    agent.extra.insert("system".to_owned(), json!([{"type": "text", "text": "Be careful.", "cache_control": {"type": "ephemeral", "ttl": "5m"}}]));
    app.go_on(&mut agent);
    assert_eq!(app.mock.last().body.to_string().matches(r#""ttl":"1h""#).count(), 2);

    app.mock.will(Raw::error(400, "cache_control.ttl: Extra inputs are not permitted"));
    for _ in 0..2 {
        let sent = agent.body();
        app.go_on(&mut agent);
        assert_eq!(app.mock.last().body, sent);
    }
}

#[test]
fn marks_stay_as_they_are_for_a_login_another_profile_or_on_request() {
    type Change = fn(&App, &mut Agent);
    let changes: [Change; 3] = [
        |app, _| app.set_caching(json!({"lifetime": "agent"})),
        |app, _| app.set_profile("generic"),
        |app, agent| {
            app.change_provider(|provider| provider.passthrough = true);
            agent.headers = vec![
                ("x-proxium-key", KEY.to_owned()),
                ("authorization", "Bearer sk-ant-oat01-login".to_owned()),
            ];
        },
    ];
    for change in changes {
        let app = app_for(Api::Messages, "on");
        app.set_caching(json!({"lifetime": "1h"}));
        let mut agent = app.agent(Api::Messages);
        change(&app, &mut agent);
        agent.send();
        assert_eq!(app.mock.last().body, agent.body());
    }
}

#[test]
fn a_lengthened_cache_is_pinged_by_the_hour() {
    let app = app_for(Api::Messages, "on");
    app.set_caching(json!({"lifetime": "1h", "pings": 1}));
    conversation(&app, &[5000]);
    assert_eq!(pings(&app), 1);
    assert_has!(app.caching(), {"misses": {}, "kept": {"count": 1}});
}
