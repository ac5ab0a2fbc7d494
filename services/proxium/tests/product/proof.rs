//! The autopilot and the holdout, on real processes.

use futures_util::StreamExt;
use nix::sys::signal::Signal;
use proxium_simulator::{Agent, Api, Move, Provider, Seen};
use serde_json::{Value, json};

use crate::support::*;

/// Runs conversations under an even holdout until there is a verdict. An instructed model takes `extra` more steps.
async fn measure(extra: usize) -> (App, Value) {
    let app = App::skipping().await;
    app.set_price().await;
    let model = move |seen: &Seen| match (seen.results().len(), seen.is_instructed()) {
        (0, true) => grep().planning(json!([reading("a.rs")])).into(),
        (0, false) => grep().into(),
        (1, _) => read("a.rs").into(),
        (step, true) if step < 2 + extra => read(&format!("{step}.rs")).into(),
        _ => Move::says("Done.").into(),
    };
    let provider = Provider::forgetful(model).await.unwrap();
    app.add_provider("mock", &provider, json!({})).await;
    app.op("set_holdout", json!({"source": "*", "share_bp": 5000})).await;
    let converse = async |_| {
        let mut agent = app.agent(Api::Chat);
        agent.stream = false;
        agent.system = "Be careful. ".repeat(5000);
        while !agent.ask().await.unwrap().calls.is_empty() {
            agent.give(&["a.rs"]);
        }
    };
    for _ in 0..30 {
        futures_util::stream::iter(0..24).for_each_concurrent(8, converse).await;
        let proof = app.op("read_proof", json!({})).await;
        if proof["verdict"] != "unclear" {
            return (app, proof);
        }
        let fewest = ["holdout", "treated"]
            .map(|arm| proof[arm]["conversations"].as_u64().unwrap())
            .into_iter()
            .min();
        assert_eq!(proof["saving"].is_null(), fewest < Some(100));
    }
    panic!("no verdict");
}

#[tokio::test]
async fn a_model_that_plans_well_is_measured_as_saving() {
    let (app, proof) = measure(0).await;
    assert!(proof["verdict"] == "saves" && proof["saving"]["low"].as_f64() > Some(0.0), "{proof}");
    let spend = app.op("read_spend", json!({})).await["total"]["spend_usd"].as_f64().unwrap();
    let in_arms: f64 =
        ["holdout", "treated"].iter().map(|arm| proof[arm]["usd"].as_f64().unwrap()).sum();
    assert!(
        (spend - in_arms).abs() < 1e-6,
        "every priced call is in one arm: {spend} and {in_arms}"
    );
    let page = app.owner_session().await.get("/proof").await.text;
    assert!(
        page.contains("Proxium saves about") && page.contains("Where the truth very likely is")
    );
}

#[tokio::test]
async fn a_model_that_takes_extra_steps_is_measured_as_losing_although_its_ledger_is_positive() {
    let (app, proof) = measure(2).await;
    assert!(proof["verdict"] == "loses" && proof["ledger_share"].as_f64() > Some(0.0), "{proof}");
    assert!(app.report().await["net_all_in"]["usd"].as_f64() > Some(0.0));
    assert_has!(proof, {"holdout": {"mean_calls": 3}, "treated": {"mean_calls": 5}});
}

fn in_session(app: &App, pod: &Process, session: usize) -> Agent {
    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    agent.headers.push((
        ["x-claude-code-session-id", "session-id", "x-session-id"][session % 3],
        session.to_string(),
    ));
    agent
}

/// Begins a new conversation in each session, as a subagent or a compaction does. Returns which got the savers.
async fn treated(app: &App, pod: &Process, sessions: std::ops::Range<usize>) -> Vec<bool> {
    let mut treated = Vec::new();
    for session in sessions {
        assert_eq!(in_session(app, pod, session).send().await.unwrap().status, 200);
        treated.push(app.mock.last().is_instructed());
    }
    treated
}

#[tokio::test]
async fn no_session_changes_its_arm_with_the_share_a_restart_or_an_outage() {
    let mut fleet = Fleet::new(3, &["--database-wait", "2"]);
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow"})).await;
    app.set_price().await;
    fleet.settle().await;
    assert_eq!(treated(&app, &fleet.pods[0], 0..10).await, [true; 10]);
    app.report_of(10).await;
    app.op("set_holdout", json!({"source": "*", "share_bp": 5000})).await;
    fleet.settle().await;
    let arms = treated(&app, &fleet.pods[1], 0..40).await;
    assert!(arms[..10] == [true; 10] && arms.contains(&false));
    app.report_of(50).await;

    fleet.database.stop();
    assert_eq!(
        treated(&app, &fleet.pods[2], 10..14).await,
        arms[10..14],
        "a pod that has never seen them"
    );
    fleet.database.start();
    app.report_of(54).await;

    app.op("set_holdout", json!({"source": "*", "inherit": true})).await;
    fleet.pods[1].stop(Signal::SIGTERM);
    let restarted = Process::start(&mut fleet.database.command(&["gateway"]));
    assert_eq!(treated(&app, &restarted, 0..40).await, arms);
    app.report_of(94).await;
    let held_out = arms.iter().filter(|is_treated| !**is_treated).count();
    assert_has!(app.op("read_proof", json!({})).await,
        {"holdout": {"conversations": held_out}, "treated": {"conversations": 30 - held_out}, "saving": null, "verdict": "unclear"});
}
