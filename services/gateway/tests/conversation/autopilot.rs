//! The autopilot's loss cap, and the holdout's arms.

use proxium_engine::holdout::Unit;
use proxium_engine::ledger::Metric;
use proxium_engine::savers::Ceilings;
use proxium_engine::units::{BasisPoints, Money};
use proxium_simulator::{Api, Call, Move, Script, Seen};
use serde_json::{Value, json};

use crate::harness::*;

/// Its savers have started.
fn on_autopilot(cap: Value) -> App {
    let app = App::new();
    app.set_autopilot(cap);
    app.pod.change(|project| {
        let watch = &mut project.apps.entry("default".to_owned()).or_default().watch;
        // A ceiling so high that no test's traffic stops them.
        let [cost, ceiling] = [100.0, 90.0].map(Money::from_usd);
        watch.seen =
            Ceilings { answers: 200, cost, plans: ceiling, wide_plans: ceiling, pruning: ceiling };
        (watch.runs_plans, watch.runs_pruning) = (true, true);
    });
    app
}

fn with_no_allowance(max_loss_bp: u16) -> App {
    on_autopilot(json!({"max_loss_bp": max_loss_bp, "allowance_usd": 0}))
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
fn a_model_that_never_plans_or_marks_costs_the_cap_and_one_conversation_at_most() {
    for has_price in [true, false] {
        let app = with_no_allowance(20);
        has_price.then(|| app.set_price());
        // With the fill gate out of the way, only the cap can stop the instruction.
        app.set(json!({"min_fill_bp": 0}));

        app.mock.behaves(model(false));
        converse(&app);
        let loss = || {
            ["plan_reuse", "pruning"]
                .map(|saver| app.state().losses.loss(saver, 0))
                .into_iter()
                .sum::<Money>()
        };
        let of_one_conversation = loss();
        assert!(of_one_conversation.0 > 0);
        for _ in 0..60 {
            converse(&app);
            assert!(
                loss() <= app.state().losses.spend(0).share(20, 10_000) + of_one_conversation,
                "{has_price}"
            );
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
    let extra = bill(with_no_allowance(100)) / bill(App::new()) - 1.0;
    // The cap is checked as a conversation starts, so one of the sixty can pass it.
    assert!(
        extra > 0.0 && extra < 0.015,
        "1% for all savers, and the conversation under way: {extra}"
    );
}

#[test]
fn a_model_that_starts_planning_later_is_found_and_reaches_skips() {
    let app = on_autopilot(json!({}));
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
    let app = with_no_allowance(0);
    app.set_price();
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
fn a_conversation_from_before_the_autopilot_keeps_its_instruction() {
    let app = App::in_mode("shadow");
    app.set_price();
    let mut running = app.planned(Api::Chat);
    app.set_autopilot(json!({}));
    app.go_on(&mut running);
    assert!(app.mock.last().is_instructed());
    assert_has!(app.statuses()[0], {"state": "watching"});
}

#[test]
fn one_savers_gain_hides_no_loss_and_the_pause_is_one_story_with_its_dollars() {
    let app = on_autopilot(json!({"allowance_usd": 0.01, "max_loss_bp": 1}));
    app.set_price();
    app.set(json!({"min_fill_bp": 0}));
    app.set_profile("anthropic");
    let mut unmarked = app.agent(Api::Messages);
    unmarked.marks_cache = false;
    unmarked.system = "Be careful. ".repeat(3000);
    app.step(&mut unmarked, grep().planning(json!([reading("a.rs")])));
    unmarked.give(&["a.rs"]);
    (0..20).for_each(|_| drop(app.go_on(&mut unmarked)));

    let savings = app.savings();
    assert!(
        savings["net_all_in_usd"].as_f64() > Some(1.0) && savings["loss_usd"].as_f64() > Some(0.01)
    );
    assert_has!(savings["savers"][0], {"state": "paused", "in_force": "auto"});
    assert_has!(savings["savers"][2], {"state": "saving"});
    let sentence = savings["savers"][0]["sentence"].to_string();
    assert!(
        sentence.contains("where $0.01 is allowed") && sentence.contains("has reached $"),
        "{sentence}"
    );
    assert_has!(app.report(), {"advice": [], "pairs": [{"opens_in_seconds": null,
        "story": "Plan reuse is paused by the cap, so new conversations give no samples."}]});
}

#[test]
fn pings_for_a_dead_conversation_fit_the_allowance_and_stop_past_the_cap() {
    for (allowance_usd, pings, state) in [(5.0, 7, "learning"), (0.0, 1, "paused")] {
        let app = App::new();
        app.set_autopilot(json!({"allowance_usd": allowance_usd}));
        app.set_caching(json!({"pings": 7}));
        app.set_profile("anthropic");
        app.set_price();
        let mut agent = app.agent(Api::Messages);
        agent.system = "Be careful. ".repeat(30_000);
        app.go_on(&mut agent);
        app.wait(3600);
        assert_has!(
            json!([app.caching()["pings"]["count"], app.statuses()[2]["state"]]),
            [pings, state]
        );
    }
}

#[test]
fn off_is_off_for_a_conversation_under_way() {
    let app = on_autopilot(json!({}));
    app.set(json!({"min_samples": 1}));
    app.set_profile("anthropic");
    app.set_price();
    app.sample(true);
    let mut agent = app.agent(Api::Messages);
    agent.system = "Be careful. ".repeat(3000);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")])));
    agent.give(&[&format!("a.rs\n{}", listing("file", 50))]);

    let off = json!({"mode": "off"});
    app.set(off.clone());
    app.set_pruning(off.clone());
    app.set_caching(off);
    app.wait(3600);
    assert!(!agent.send().was_skipped());
    assert_eq!(app.mock.last().body, agent.body());
    assert_has!(app.caching(), {"pings": {"count": 0}});
    assert!(
        app.statuses()
            .as_array()
            .unwrap()
            .iter()
            .all(|saver| saver["state"] == "off" || saver["saver"] == "panicking")
    );
}

#[test]
fn unless_a_person_chose_wide_plans_git_never_skips() {
    for (wide, command, skips) in
        [(false, "cat a.rs", true), (false, "git diff", false), (true, "git diff", true)]
    {
        let app = on_autopilot(json!({}));
        app.set(json!({"min_samples": 1, "wide": wide}));
        let shell = |command: &str| Call::new("exec_command", json!({"cmd": command}));
        let plan = json!([{"tool": "exec_command", "args": {"cmd": command}, "guard": {"contains": "a.rs"}}]);
        let was_skipped = [0, 1].map(|_| {
            let mut agent = app.agent(Api::Responses);
            agent.tools.clear();
            agent.offer("exec_command", &["cmd"]);
            app.step(&mut agent, shell("ls").planning(plan.clone()));
            agent.give(&["a.rs"]);
            app.step(&mut agent, shell(command)).was_skipped()
        });
        assert_eq!(was_skipped, [false, skips], "{command}");
    }
}

#[test]
fn only_an_agent_that_reads_through_its_shell_gets_wide_plans_and_a_chosen_drop_thinking_holds() {
    let app = on_autopilot(json!({}));
    app.set_pruning(json!({"drop_thinking": true}));
    for (tools, is_wide) in [(&["exec_command"][..], true), (&["exec_command", "read"], false)] {
        let mut agent = app.agent(Api::Messages);
        agent.model = "claude-opus-5-5".to_owned();
        agent.tools.clear();
        tools.iter().for_each(|tool| agent.offer(tool, &["cmd"]));
        agent.send();
        assert_eq!(app.last_record().facts.plan.settings.wide, is_wide);
        assert!(app.mock.last().is_instructed() && app.mock.last().contains("proxium_prune"));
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
