//! The autopilot's loss cap, and the holdout's arms.

use proxium_engine::holdout::Unit;
use proxium_engine::ledger::Metric;

use proxium_engine::units::BasisPoints;
use proxium_simulator::{Api, Move, Script, Seen};
use serde_json::json;

use crate::harness::*;

fn on_autopilot() -> App {
    let app = App::new();
    app.set_autopilot(json!({"mode": "on"}));
    app
}

/// It searches, reads twice and ends.
fn model(plans: bool) -> impl Fn(&Seen) -> Script {
    move |seen| match seen.results().len() {
        0 if plans && seen.is_instructed() => grep().planning(json!([reading("a.rs")])).into(),
        0 => grep().into(),
        1 => read("a.rs").into(),
        2 => read("b.rs").into(),
        _ => Move::says("Done.").into(),
    }
}

/// Returns how many calls were skipped.
fn converse(app: &App) -> usize {
    let mut agent = app.agent(Api::Chat);
    agent.system = "Be careful. ".repeat(3000);
    let mut skips = 0;
    loop {
        let heard = agent.ask();
        skips += usize::from(heard.was_skipped());
        if heard.calls.is_empty() {
            return skips;
        }
        agent.give(&[&format!("a.rs\n{}", listing("file", 25))]);
    }
}

#[test]
fn a_model_that_never_plans_or_marks_costs_each_saver_its_cap_and_one_conversation_at_most() {
    for has_price in [true, false] {
        let app = on_autopilot();
        has_price.then(|| app.set_price());
        // With the fill gate out of the way, only the cap can stop the instruction.
        app.set(json!({"min_fill_bp": 0}));
        app.set_autopilot(json!({"max_loss_bp": 20}));
        app.mock.behaves(model(false));
        converse(&app);
        let losses = || app.state().losses;
        let first = losses();
        for _ in 0..60 {
            converse(&app);
            for saver in ["plan_reuse", "pruning"] {
                let most = losses().spend(0).share(20, 10_000) + first.loss(saver, 0);
                assert!(
                    first.loss(saver, 0).0 > 0 && losses().loss(saver, 0) <= most,
                    "{saver}, priced: {has_price}"
                );
            }
        }
        let instructed = app
            .mock
            .provider
            .seen()
            .iter()
            .filter(|seen| seen.is_instructed() && seen.results().is_empty())
            .count();
        assert!((2..30).contains(&instructed), "it is tried again as spend grows: {instructed}");
    }
}

#[test]
fn the_capped_loss_is_what_the_provider_really_billed_more() {
    let bill = |app: App| {
        app.set_price();
        app.set(json!({"min_fill_bp": 0}));
        app.mock.behaves(model(false));
        for _ in 0..60 {
            converse(&app);
        }
        app.totals().money(Metric::Spend).usd()
    };
    let extra = bill(on_autopilot()) / bill(App::new()) - 1.0;
    // The cap is checked as a conversation starts, so one of the sixty can pass it.
    assert!(
        extra > 0.0 && extra < 0.03,
        "two savers, 1% each, and the conversation under way: {extra}"
    );
}

#[test]
fn a_model_that_starts_planning_later_is_found_and_reaches_skips() {
    let app = on_autopilot();
    app.set_price();
    app.set(json!({"min_samples": 10, "fill_window": 10, "fill_retry": 30}));
    app.mock.behaves(model(false));
    assert_eq!((0..30).map(|_| converse(&app)).sum::<usize>(), 0);
    app.mock.behaves(model(true));
    assert!((0..400).any(|_| converse(&app) > 0));
    for _ in 0..150 {
        converse(&app);
    }
    assert_has!(app.statuses()[0], {"saver": "plan_reuse", "state": "saving"});
}

#[test]
fn a_running_conversation_keeps_its_savers_and_a_new_one_starts_without_the_paused() {
    let app = on_autopilot();
    app.set_price();
    app.set_autopilot(json!({"max_loss_bp": 0}));
    let mut running = app.planned(Api::Chat);
    app.go_on(&mut running);
    assert!(app.mock.last().is_instructed());
    app.mock.assert_grew(2);
    app.agent(Api::Chat).send();
    assert!(!app.mock.last().is_instructed());
    assert_has!(app.statuses()[0], {"state": "paused"});

    app.wait(31 * 86_400);
    app.agent(Api::Chat).send();
    assert!(app.mock.last().is_instructed(), "the loss has left the 30 days");
}

#[test]
fn a_conversation_from_before_the_autopilot_keeps_a_saver_that_is_past_its_cap() {
    let app = App::in_mode("shadow");
    app.set_price();
    let mut running = app.planned(Api::Chat);
    app.set_autopilot(json!({"mode": "on", "max_loss_bp": 0}));
    app.go_on(&mut running);
    assert!(app.mock.last().is_instructed());
    assert_has!(app.statuses()[0], {"state": "paused"});
}

#[test]
fn only_an_agent_that_reads_through_its_shell_gets_wide_plans_and_no_thinking_is_dropped() {
    let app = on_autopilot();
    app.set_autopilot(json!({"max_loss_bp": 10_000}));
    app.set_pruning(json!({"drop_thinking": true}));
    for (tools, is_wide) in [(&["exec_command"][..], true), (&["exec_command", "read"], false)] {
        let mut agent = app.agent(Api::Messages);
        agent.model = "claude-opus-5-5".to_owned();
        agent.tools.clear();
        tools.iter().for_each(|tool| agent.offer(tool, &["cmd"]));
        agent.send();
        assert_eq!(app.last_record().facts.plan.settings.wide, is_wide);
        assert!(app.mock.last().is_instructed() && !app.mock.last().contains("proxium_prune"));
    }
}

#[test]
fn a_conversation_keeps_its_arm_whatever_becomes_of_the_share() {
    let app = App::in_mode("shadow");
    let mut agents = Vec::new();
    for share in [0, 5000] {
        app.set_holdout(share);
        for _ in 0..20 {
            let agent = app.planned(Api::Chat);
            let unit = app.last_record().facts.unit;
            assert_eq!(app.mock.last().is_instructed(), unit.is_none_or(|unit| !unit.is_held_out));
            assert_eq!(unit.is_some(), share > 0);
            agents.push((agent, unit, app.mock.last().is_instructed()));
        }
    }
    assert!(agents.iter().any(|(.., is_instructed)| !is_instructed));
    for share in [0, 100, 5000] {
        app.set_holdout(share);
        for (agent, unit, is_instructed) in &mut agents {
            app.go_on(agent);
            assert_eq!(
                (app.last_record().facts.unit, app.mock.last().is_instructed()),
                (*unit, *is_instructed)
            );
        }
    }
}

#[test]
fn sessions_are_held_out_at_the_share_and_differently_in_each_project() {
    let held_out = |project: u128| -> Vec<u32> {
        let is_held_out = |session: &u32| {
            Unit::of_session(project, "app", &session.to_le_bytes(), BasisPoints(1000)).is_held_out
        };
        (0..20_000).filter(is_held_out).collect()
    };
    assert!((1900..2100).contains(&held_out(1).len()) && held_out(1) != held_out(2));
}
