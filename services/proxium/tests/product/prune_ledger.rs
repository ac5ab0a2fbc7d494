//! The all-in figures, against the true difference in the simulator's bill.

use proxium_simulator::{Api, Move, Provider, Seen};
use serde_json::{Value, json};

use crate::support::*;

const STEPS: usize = 24;

type Model = fn(&Seen) -> Move;

/// Runs one conversation in which every `every`th result is large. Returns both reports.
async fn run(api: Api, (operation, mode): (&str, &str), every: usize, model: Model) -> (Value, Value) {
    let app = App::new().await;
    app.set_price().await;
    let provider = Provider::forgetful(move |seen| match seen.results().len() {
        STEPS => Move::says("Done.").into(),
        _ => model(seen).into(),
    });
    let provider = provider.await.unwrap();
    app.add_provider("mock", &provider, json!({})).await;
    app.set(json!({"min_samples": 1})).await;
    app.op(operation, json!({"source": "*", "mode": mode})).await;
    let mut agent = app.agent(api);
    agent.system = "Be careful. ".repeat(5000);
    for step in 0..=STEPS {
        assert_eq!(agent.ask().await.unwrap().status, 200);
        agent.give(&[&if step % every == 0 { listing("big", 200) } else { "a line".to_owned() }]);
    }
    (app.report().await, app.ledger().await)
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

#[tokio::test]
async fn prunings_net_is_within_five_percent_of_the_bill_for_early_late_and_no_marks() {
    let models: [(&str, Model); 3] = [
        ("early", |seen| marking_after(0, seen)),
        ("late", |seen| marking_after(3, seen)),
        ("none", next_read),
    ];
    for api in Api::ALL {
        let (without, _) = run(api, ("set_pruning", "off"), 4, next_read).await;
        for (name, model) in models {
            let (with, ledger) = run(api, ("set_pruning", "on"), 4, model).await;
            let truth = usd(&without["spend"]["usd"]) - usd(&with["spend"]["usd"]);
            // Input costs $10 a million.
            for claimed in [usd(&ledger["net_all_in_usd"]), usd(&ledger["net_all_in"]) / 1e5] {
                assert!((claimed / truth - 1.0).abs() < 0.05, "{api:?}, {name}: {claimed} for {truth}");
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

#[tokio::test]
async fn plan_reuses_net_is_within_five_percent_of_the_bill_and_never_above_it() {
    let planning = |seen: &Seen| {
        let step = seen.results().len();
        let plan = json!([{"tool": "read", "args": {"path": format!("file{}", step + 1)}, "guard": {"min_lines": 1}}]);
        let call = read(&format!("file{step}"));
        Move::calls([if seen.is_instructed() && step.is_multiple_of(2) { call.planning(plan) } else { call }])
    };
    for api in Api::ALL {
        let (without, _) = run(api, ("set_plan_reuse", "off"), 2, planning).await;
        let (with, _) = run(api, ("set_plan_reuse", "skip"), 2, planning).await;
        let (truth, claimed) =
            (usd(&without["spend"]["usd"]) - usd(&with["spend"]["usd"]), usd(&with["net_all_in"]["usd"]));
        assert!(
            with["skips"] == 11 && claimed <= truth && claimed > 0.95 * truth,
            "{api:?}: {claimed} for {truth}"
        );
    }
}

#[tokio::test]
async fn each_mark_has_its_line_and_a_fetch_again_is_charged() {
    let app = App::pruning().await;
    let mut agent = app.pruned(Api::Chat).await;
    app.go_on(&mut agent).await;
    app.step(&mut agent, read("big.log")).await;
    agent.give(&[&listing("big", 100)]);
    let before = app.ledger().await;
    // 2,500 tokens less a placeholder of 22, twice, at a tenth.
    assert_has!(before, {
        "marks": [{"mode": "prune", "turn": 2, "removed_tokens": 2478, "original_tokens": 2500, "benefiting_turns": 2, "saved": 495}],
        "saved": 495, "refetch_cost": 0, "net_all_in_usd": null,
    });
    app.mark(&mut agent, "PRUNE: ID").await;
    let after = app.ledger().await;
    assert_has!(after["marks"][1], {"applied": false, "benefiting_turns": 0, "saved": 0});
    assert!(after["refetch_cost"].as_i64().unwrap() > 3125, "{after}");
}

#[tokio::test]
async fn the_overview_adds_prunings_net_to_plan_reuses() {
    let app = App::pruning().await;
    app.set_price().await;
    app.set(json!({"mode": "shadow"})).await;
    app.go_on(&mut app.pruned(Api::Chat).await).await;
    let total = app.op("read_overview", json!({})).await["total"].take();
    let parts = [usd(&app.report().await["net_all_in"]["usd"]), usd(&app.ledger().await["net_all_in_usd"])];
    assert!(
        parts.iter().all(|part| *part != 0.0)
            && (usd(&total["net_all_in_usd"]) - parts[0] - parts[1]).abs() < 1e-9
    );
}

#[tokio::test]
async fn marks_on_every_step_never_push_the_cached_prefix_out_of_the_lookback() {
    let marking = |seen: &Seen| Move {
        text: seen.listed().pop().map(|id| format!("PRUNE: {id}")).unwrap_or_default(),
        ..next_read(seen)
    };
    for api in Api::ALL {
        let app = App::pruning().await;
        let provider = Provider::forgetful(move |seen| marking(seen).into()).await.unwrap();
        app.add_provider("mock", &provider, json!({})).await;
        let mut agent = app.agent(api);
        agent.say(&"A long task. ".repeat(20_000));
        for _ in 0..STEPS {
            agent.ask().await.unwrap();
            agent.give(&[&listing("big", 200)]);
        }
        // One rewrite of the task alone would cost 75,000.
        let ledger = app.ledger().await;
        assert!(
            usd(&ledger["cache_rewrite_cost"]) < 30_000.0 && usd(&ledger["net_all_in"]) > 50_000.0,
            "{ledger}"
        );
    }
}
