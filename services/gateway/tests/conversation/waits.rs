//! The gateway polls a silent command in the model's place.

use proxium_simulator::{Api, Call, Move};
use serde_json::json;

use crate::harness::*;

const SILENT: &str = "Chunk ID: a1\nWall time: 5.0009 seconds\nProcess running with session ID 7\nOriginal token count: 0\nOutput:\n";

fn poll() -> Call {
    Call::new("write_stdin", json!({"session_id": 7, "chars": "", "yield_time_ms": 8000}))
}

/// Its model has just polled, and will always poll again.
fn polling(app: &App) -> Agent {
    app.set_price();
    app.mock.behaves(|_| poll().into());
    let mut agent = app.agent(Api::Responses);
    agent.offer("write_stdin", &["session_id"]);
    agent.offer("wait", &["cell_id"]);
    agent.ask();
    agent
}

/// Of 20 new conversations.
fn skips_after(app: &App, prepare: impl Fn(&mut Agent)) -> usize {
    let is_skipped = |_: &usize| {
        let mut agent = polling(app);
        prepare(&mut agent);
        agent.ask().was_skipped()
    };
    (0..20).filter(is_skipped).count()
}

#[test]
fn a_silent_command_is_polled_as_the_model_did_and_for_a_minute_at_most() {
    let app = App::in_mode("auto");
    let mut agent = polling(&app);
    let mut row = String::new();
    for _ in 0..150 {
        agent.give(&[SILENT]);
        let heard = agent.ask();
        assert_eq!(heard.calls[0].args, poll().args);
        row.push(if heard.was_skipped() { 's' } else { ' ' });
    }
    assert_eq!(row.split(' ').map(str::len).max(), Some(11), "{row}");
    let report = app.report();
    assert_has!(report["waits"], {"count": row.matches('s').count(), "usd": report["net_all_in"]["usd"]});
    assert!(
        app.mock.calls() < 40
            && !app.mock.last().is_instructed()
            && report["waits"]["usd"].as_f64() > Some(0.0)
    );
    app.mock.assert_grew(5);
}

#[test]
fn output_an_end_the_user_or_another_mode_brings_the_model() {
    let app = App::in_mode("skip");
    assert!(skips_after(&app, |agent| agent.give(&[SILENT])) > 10);
    assert!(
        skips_after(&app, |agent| agent
            .give(&["Script running with cell ID 3\nWall time 2.0 seconds\nOutput:\n"]))
            > 10
    );
    let changes: [fn(&mut Agent); 4] = [
        |agent| agent.give(&[&format!("{SILENT}ready")]),
        |agent| agent.give(&[&SILENT.replace("running with session ID 7", "exited with code 0")]),
        |agent| {
            agent.give(&[SILENT]);
            agent.history.push(json!({"role": "developer", "content": "<command_sessions>none</command_sessions>"}));
        },
        |agent| {
            agent.give(&[SILENT]);
            agent.say("Stop.");
        },
    ];
    assert!(changes.into_iter().all(|change| skips_after(&app, change) == 0));
    assert!(
        ["off", "shadow"]
            .iter()
            .all(|mode| skips_after(&App::in_mode(mode), |agent| agent.give(&[SILENT])) == 0)
    );
}

#[test]
fn it_stops_for_a_model_that_would_not_have_waited() {
    let app = App::in_mode("shadow");
    let mut agent = polling(&app);
    agent.give(&[SILENT]);
    app.step(&mut agent, Move::says("The server is up."));
    app.set(json!({"mode": "skip"}));
    let mut agent = polling(&app);
    for _ in 0..3 {
        agent.give(&[SILENT]);
        assert!(!agent.ask().was_skipped());
    }
    assert!(skips_after(&app, |agent| agent.give(&[SILENT])) > 10);
}

#[test]
fn a_poll_that_would_end_after_the_minute_is_left_to_the_model() {
    let app = App::in_mode("skip");
    let long = Call::new("write_stdin", json!({"session_id": 7, "yield_time_ms": 300_000}));
    let skips = skips_after(&app, |agent| {
        agent.give(&["ready"]);
        app.step(agent, long.clone());
        agent.give(&[SILENT]);
    });
    assert_eq!(skips, 0);
}

#[test]
fn polls_that_only_put_off_the_models_first_earn_nothing() {
    let app = App::in_mode("skip");
    for _ in 0..20 {
        let mut agent = polling(&app);
        agent.give(&["ready"]);
        app.step(&mut agent, Call::new("exec_command", json!({"cmd": "make"})));
        agent.give(&[SILENT]);
        while agent.ask().was_skipped() {
            agent.give(&[SILENT]);
        }
    }
    let waits = &app.report()["waits"];
    assert!(waits["count"].as_u64() > Some(20) && waits["usd"].as_f64() <= Some(0.0), "{waits}");
}
