//! The all-in figures, against the true difference in the simulator's bill.

use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_engine::prune;
use proxium_engine::savers::{AppSettings, ProjectSettings};
use proxium_reports::prune::PruneReport;
use proxium_reports::{Books, Controls};
use proxium_simulator::{Api, Move, Seen};
use serde_json::{Value, json};

use crate::harness::*;

const STEPS: usize = 24;

type Model = fn(&Seen) -> Move;

/// Runs one conversation in which every `every`th result is large. Returns both reports.
fn run(
    api: Api,
    (set, mode): (fn(&App, Value), &str),
    every: usize,
    model: Model,
) -> (Value, Value) {
    let app = App::new();
    app.set_price();
    app.mock.behaves(move |seen| match seen.results().len() {
        STEPS => Move::says("Done.").into(),
        _ => model(seen).into(),
    });
    app.set(json!({"min_samples": 1}));
    set(&app, json!({"mode": mode}));
    let mut agent = app.agent(api);
    agent.system = "Be careful. ".repeat(5000);
    for step in 0..=STEPS {
        assert_eq!(agent.ask().status, 200);
        agent.give(&[&if step % every == 0 { listing("big", 200) } else { "a line".to_owned() }]);
    }
    (app.report(), app.ledger())
}

fn next_read(seen: &Seen) -> Move {
    Move::calls([read(&format!("file{}", seen.results().len()))])
}

fn marking_after(delay: usize, seen: &Seen) -> Move {
    let due = seen.results().len().checked_sub(1 + delay).filter(|step| step % 4 == 0);
    let mark = due.and_then(|step| Some(format!("PRUNE: {}", seen.listed().get(step / 4)?)));
    Move { text: mark.unwrap_or_default(), ..next_read(seen) }
}

fn usd(figure: &Value) -> f64 {
    figure.as_f64().unwrap()
}

#[test]
fn prunings_net_is_within_five_percent_of_the_bill_for_early_late_and_no_marks() {
    let models: [(&str, Model); 3] = [
        ("early", |seen| marking_after(0, seen)),
        ("late", |seen| marking_after(3, seen)),
        ("none", next_read),
    ];
    for api in Api::ALL {
        let (without, _) = run(api, (App::set_pruning, "off"), 4, next_read);
        for (name, model) in models {
            let (with, ledger) = run(api, (App::set_pruning, "on"), 4, model);
            let truth = usd(&without["spend"]["usd"]) - usd(&with["spend"]["usd"]);
            // Input costs $10 a million.
            for claimed in [usd(&ledger["net_all_in_usd"]), usd(&ledger["net_all_in"]) / 1e5] {
                assert!(
                    (claimed / truth - 1.0).abs() < 0.05,
                    "{api:?}, {name}: {claimed} for {truth}"
                );
            }
            assert_eq!(ledger["advice"].to_string().contains("loses money"), truth < 0.0);
            assert!(
                ledger["marks"].to_string().contains(r#""applied":true"#) == (name != "none"),
                "{ledger}"
            );
            assert!(name == "late" || (truth > 0.0) == (name == "early"));
        }
    }
}

#[test]
fn plan_reuses_net_is_within_five_percent_of_the_bill_and_never_above_it() {
    let planning = |seen: &Seen| {
        let step = seen.results().len();
        let plan = json!([{"tool": "read", "args": {"path": format!("file{}", step + 1)}, "guard": {"min_lines": 1}}]);
        let call = read(&format!("file{step}"));
        Move::calls([if seen.is_instructed() && step.is_multiple_of(2) {
            call.planning(plan)
        } else {
            call
        }])
    };
    for api in Api::ALL {
        let (without, _) = run(api, (App::set, "off"), 2, planning);
        let (with, _) = run(api, (App::set, "skip"), 2, planning);
        let (truth, claimed) = (
            usd(&without["spend"]["usd"]) - usd(&with["spend"]["usd"]),
            usd(&with["net_all_in"]["usd"]),
        );
        assert!(
            with["skips"] == 11 && claimed <= truth && claimed > 0.95 * truth,
            "{api:?}: {claimed} for {truth}"
        );
    }
}

#[test]
fn each_mark_has_its_line_and_a_fetch_again_is_charged() {
    let app = App::pruning();
    let mut agent = app.pruned(Api::Chat);
    app.go_on(&mut agent);
    app.step(&mut agent, read("big.log"));
    agent.give(&[&listing("big", 100)]);
    let before = app.ledger();
    // 2,500 tokens less a placeholder of 22, twice, at a tenth.
    assert_has!(before, {
        "marks": [{"mode": "prune", "turn": 2, "removed_tokens": 2478, "original_tokens": 2500, "benefiting_turns": 2, "saved": 495}],
        "saved": 495, "refetch_cost": 0, "net_all_in_usd": null,
    });
    app.mark(&mut agent, "PRUNE: ID");
    let after = app.ledger();
    assert_has!(after["marks"][1], {"applied": false, "benefiting_turns": 0, "saved": 0});
    assert!(after["refetch_cost"].as_i64().unwrap() > 3125, "{after}");
}

#[test]
fn marks_on_every_step_never_push_the_cached_prefix_out_of_the_lookback() {
    let marking = |seen: &Seen| Move {
        text: seen.listed().pop().map(|id| format!("PRUNE: {id}")).unwrap_or_default(),
        ..next_read(seen)
    };
    for api in Api::ALL {
        let app = App::pruning();
        app.mock.behaves(move |seen| marking(seen).into());
        let mut agent = app.agent(api);
        agent.say(&"A long task. ".repeat(20_000));
        for _ in 0..STEPS {
            agent.ask();
            agent.give(&[&listing("big", 200)]);
        }
        // One rewrite of the task alone would cost 75,000.
        let ledger = app.ledger();
        assert!(
            usd(&ledger["cache_rewrite_cost"]) < 30_000.0 && usd(&ledger["net_all_in"]) > 50_000.0,
            "{ledger}"
        );
    }
}

#[test]
fn a_rewrite_that_both_savers_cause_is_charged_once() {
    let app = App::pruning();
    app.set_price();
    let mut agent = app.pruned(Api::Chat);
    app.set(json!({"mode": "shadow"}));
    let before = app.mock.provider.billed().cache_write;
    app.go_on(&mut agent);
    let written = (app.mock.provider.billed().cache_write - before) as f64;
    let by_plans = usd(&app.report()["net_all_in"]["cache_rewrite_usd"]);
    assert!(0.0 < by_plans && by_plans <= written * 11.5e-6, "{by_plans} for {written} tokens");
    assert_has!(app.ledger(), {"cache_rewrite_cost": 0, "marks": [{"applied": true}]});
}

#[test]
fn a_loss_in_money_is_a_loss_whatever_the_tokens_of_cheaper_models_say() {
    let mut counts = Counts::default();
    counts.add(prune::Metric::Calls, 2);
    counts.add(prune::Metric::Saved, 3_600_000);
    counts.add(prune::Metric::Money, -2_000_000);
    let on = prune::Settings { mode: prune::Mode::On, ..prune::Settings::default() };
    let app = Series { app: "app".to_owned(), scope: Scope::App, name: String::new() };
    let report = PruneReport::new(&Books {
        settings: &ProjectSettings::for_every_app(&AppSettings::default().with(on)),
        states: &[(app.app.clone(), Default::default())].into(),
        recent: &[(app.app.clone(), counts.clone())].into(),
        sums: &[(app, counts)].into(),
        window_ms: 0..0,
        controls: Controls::Settings,
    });
    assert!(report.totals.net_all_in == 3600 && report.totals.balance() < 0.0);
    assert!(report.advice[0].contains("loses money"));
}
