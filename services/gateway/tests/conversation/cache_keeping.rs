//! Why calls miss the cache, how many pings a pause gets, and the ledger against the simulator's bills.

use std::time::Duration;

use proxium_backend::StoredKey;
use proxium_engine::ledger::Metric;
use proxium_engine::warm;
use proxium_simulator::{Api, Bill, Move, Raw};
use serde_json::{Value, json};

use crate::harness::*;

/// The cache lasts 5 minutes, in both formats.
pub(crate) fn app_for(api: Api, mode: &str) -> App {
    let app = App::new();
    app.set_price();
    app.set_profile(if api == Api::Messages { "anthropic" } else { "openai" });
    app.set_caching(json!({"mode": mode}));
    app.change_provider(|provider| provider.cache_lifetime_seconds = Some(300));
    app.mock.provider.set_cache_lifetime(Duration::from_secs(300));
    app
}

/// It has just had an answer, to a system prompt of 3,000 tokens and a result of 10,000.
pub(crate) fn under_way(app: &App, api: Api) -> Agent {
    let mut agent = app.agent(api);
    agent.system = "Be careful. ".repeat(1000);
    app.step(&mut agent, read("big.log"));
    agent.give(&[&listing("big", 400)]);
    app.go_on(&mut agent);
    agent
}

pub(crate) fn usd(figure: &Value) -> f64 {
    figure.as_f64().unwrap()
}

pub(crate) fn spend(app: &App) -> f64 {
    app.totals().money(Metric::Spend).usd()
}

pub(crate) fn pings(app: &App) -> usize {
    app.mock.provider.seen().iter().filter(|seen| seen.is_ping()).count()
}

/// The reports with the mode off and on, and the difference of the bills.
pub(crate) fn both_ways(api: Api, run: impl Fn(&App)) -> (Value, Value, f64) {
    let [off, on] = ["off", "on"].map(|mode| app_for(api, mode));
    run(&off);
    run(&on);
    (off.caching(), on.caching(), spend(&off) - spend(&on))
}

#[test]
fn a_miss_gets_the_first_cause_that_fits_and_its_cost_above_the_read_price() {
    type Change = fn(&App, &mut Agent);
    let changes: [(&str, Change); 8] = [
        ("expired", |app, agent| {
            app.wait(300);
            agent.model = "other".to_owned();
        }),
        ("target_changed", |app, _| {
            app.pod.change(|project| project.providers[0].2 = StoredKey::Present("sk-other".into()))
        }),
        ("model_changed", |_, agent| agent.model = "other".to_owned()),
        ("tools_changed", |_, agent| agent.offer("new", &["a"])),
        ("system_changed", |_, agent| agent.system.push('!')),
        ("settings_changed", |_, agent| {
            drop(agent.extra.insert("speed".to_owned(), "fast".into()))
        }),
        ("history_changed", |_, agent| {
            agent.history[2]["content"][0]["content"] = "cleared".into()
        }),
        ("unexplained", |app, _| app.wait(299)),
    ];
    for (cause, change) in changes {
        let app = app_for(Api::Messages, "off");
        let mut agent = under_way(&app, Api::Messages);
        assert_eq!(app.caching()["misses"], json!({}));
        let left = app.mock.provider.billed().cache_write;
        change(&app, &mut agent);
        let bill = Bill { cache_read: 1000, cache_write: left, ..Bill::default() };
        app.step(&mut agent, Move { bill: Some(bill), ..Move::says("Done.") });
        let report = app.caching();
        assert_has!(report["misses"][cause], {"count": 1, "tokens": left - 1000});
        assert!(
            (usd(&report["misses"][cause]["usd"]) - (left - 1000) as f64 * 11.5e-6).abs() < 1e-8
        );
        assert!(report["advice"][0].as_str().unwrap().contains(cause), "{report}");
    }
}

#[test]
fn a_miss_that_a_saver_caused_costs_what_that_saver_is_charged() {
    let app = app_for(Api::Messages, "off");
    let mut agent = under_way(&app, Api::Messages);
    app.set(json!({"mode": "shadow"}));
    app.go_on(&mut agent);
    let charged = app.report()["net_all_in"]["cache_rewrite_usd"].take();
    assert!(usd(&charged) > 0.1);
    assert_has!(app.caching()["misses"]["proxium_edit"], {"count": 1, "usd": charged});
}

#[test]
fn the_ledger_and_the_forecast_equal_the_difference_of_the_bills() {
    for api in [Api::Messages, Api::Responses] {
        let (off, on, saved) = both_ways(api, |app| {
            app.set_caching(json!({"pings": 3, "lifetime": "agent"}));
            let mut agent = under_way(app, api);
            for pause in [10, 260, 310, 700, 1000, 5000, 400] {
                app.wait(pause);
                app.go_on(&mut agent);
            }
            app.wait(5000);
        });
        assert_has!(on, {"kept": {"count": 4}, "pings": {"count": 14, "failed": 0}, "misses": {"expired": {"count": 1}}, "forecast_usd": 0});
        assert_has!(off, {"pings": {"count": 0}, "misses": {"expired": {"count": 5}}, "net_all_in_usd": 0});
        for figure in [&on["net_all_in_usd"], &off["forecast_usd"]] {
            assert!(
                saved > 0.2 && (0.98 * saved..saved + 1e-6).contains(&usd(figure)),
                "{figure} for {saved}"
            );
        }
    }
}

#[test]
fn what_would_have_stayed_warm_anyway_is_not_credited() {
    let beside_a_busy_conversation = |app: &App| {
        let (mut paused, mut busy) = (under_way(app, Api::Messages), under_way(app, Api::Messages));
        for _ in 0..4 {
            app.wait(100);
            app.go_on(&mut busy);
        }
        app.go_on(&mut paused);
    };
    let with_a_retry = |app: &App| {
        let mut agent = under_way(app, Api::Messages);
        app.wait(400);
        agent.send();
        app.go_on(&mut agent);
    };
    for run in [&beside_a_busy_conversation as &dyn Fn(&App), &with_a_retry] {
        let (_, on, saved) = both_ways(Api::Messages, run);
        assert!(
            (0.85 * saved..saved + 1e-6).contains(&usd(&on["net_all_in_usd"])),
            "{on} for {saved}"
        );
    }
}

#[test]
fn a_side_call_leaves_the_pings_going_and_a_cache_that_it_renewed_is_not_credited() {
    let app = app_for(Api::Messages, "on");
    let mut agent = under_way(&app, Api::Messages);
    app.wait(200);
    let mut fork = agent.clone();
    let mut history = fork.body()["messages"].take();
    history.as_array_mut().unwrap().push(json!({"role": "user", "content": "Suggest a prompt."}));
    fork.extra.insert("messages".to_owned(), history);
    fork.send();
    app.wait(200);
    assert!(pings(&app) == 1 && !app.mock.last().contains("Suggest a prompt."));
    app.go_on(&mut agent);
    assert_has!(app.caching(), {"kept": {"count": 0}, "misses": {}});
}

#[test]
fn a_cache_that_often_outlives_its_lifetime_scales_the_credit() {
    let credit_after_unpinged_pauses = |count: usize| {
        let app = app_for(Api::Responses, "off");
        app.mock.provider.set_cache_lifetime(Duration::from_secs(600));
        let mut agent = under_way(&app, Api::Responses);
        for pause in [400, 700].into_iter().cycle().take(count) {
            app.wait(pause);
            app.go_on(&mut agent);
        }
        app.set_caching(json!({"mode": "on", "pings": 1}));
        for pause in [0, 400] {
            app.wait(pause);
            app.go_on(&mut agent);
        }
        usd(&app.caching()["kept"]["usd"])
    };
    let share = credit_after_unpinged_pauses(6) / credit_after_unpinged_pauses(0);
    assert!((0.48..0.54).contains(&share), "{share}");
}

#[test]
fn an_app_whose_conversations_never_return_soon_gets_no_pings_and_one_with_long_pauses_gets_more() {
    let app = app_for(Api::Messages, "on");
    let pings_after_the_end = || {
        let before = pings(&app);
        under_way(&app, Api::Messages);
        app.wait(7200);
        pings(&app) - before
    };
    let counts: Vec<usize> = (0..8).map(|_| pings_after_the_end()).collect();
    assert!(counts[0] > 0 && counts[5..] == [0, 0, 0], "{counts:?}");
    let mut agent = under_way(&app, Api::Messages);
    for _ in 0..12 {
        app.wait(1200);
        app.go_on(&mut agent);
    }
    let before = app.caching()["kept"]["count"].as_u64().unwrap();
    app.wait(1200);
    app.go_on(&mut agent);
    assert_eq!(app.caching()["kept"]["count"], before + 1);
}

#[test]
fn what_cannot_be_pinged_is_not_and_the_advice_says_why() {
    type Change = fn(&App, &mut Agent);
    let changes: [(&str, Change); 6] = [
        ("subscription login", |app, agent| {
            app.change_provider(|provider| provider.passthrough = true);
            agent.headers = vec![
                ("x-proxium-key", KEY.to_owned()),
                ("authorization", "Bearer sk-ant-oat01-login".to_owned()),
            ];
        }),
        ("left alone for a while", |app, agent| {
            app.mock.provider.answer_pings_with(Raw::error(400, "no"));
            for _ in 0..3 {
                app.wait(290);
                app.go_on(agent);
            }
        }),
        ("has no price", |app, _| app.remove_prices()),
        ("give it that profile", |app, _| app.set_profile("generic")),
        ("fixed thinking", |_, agent| {
            drop(agent.extra.insert("thinking".to_owned(), json!({"type": "enabled"})))
        }),
        ("forced tool", |_, agent| {
            drop(agent.extra.insert("tool_choice".to_owned(), json!({"type": "any"})))
        }),
    ];
    for (words, change) in changes {
        let app = app_for(Api::Messages, "on");
        let mut agent = under_way(&app, Api::Messages);
        change(&app, &mut agent);
        let before = pings(&app);
        app.go_on(&mut agent);
        app.wait(600);
        assert!(
            pings(&app) == before && app.caching()["advice"].to_string().contains(words),
            "{}",
            app.caching()
        );
    }
}

#[test]
fn an_unpriced_claude_or_gpt_model_is_pinged_and_its_dollars_stay_unknown() {
    for (api, model) in [(Api::Messages, "claude-opus-99"), (Api::Responses, "gpt-99")] {
        let [off, on] = ["off", "on"].map(|mode| {
            let app = app_for(api, mode);
            app.remove_prices();
            let mut agent = app.agent(api);
            agent.model = model.to_owned();
            agent.system = "Be careful. ".repeat(1000);
            app.step(&mut agent, read("big.log"));
            agent.give(&[&listing("big", 400)]);
            app.go_on(&mut agent);
            app.wait(400);
            app.go_on(&mut agent);
            app
        });
        let report = on.caching();
        assert_has!(report, {"pings": {"count": 1, "failed": 0}, "kept": {"count": 1}});
        assert!(report["net_all_in_usd"].is_null(), "{report}");
        for metric in [warm::Metric::KeptMoney, warm::Metric::PingMoney, warm::Metric::Forecast] {
            assert_eq!((off.totals().get(metric), on.totals().get(metric)), (0, 0), "{metric:?}");
        }
        // The loss cap reads this: what the cautious rate makes of the difference of the bills.
        let saved = off.totals().get(Metric::AssumedSpend) - on.totals().get(Metric::AssumedSpend);
        let net = on.totals().get(warm::Metric::AssumedNet);
        assert!(saved > 0 && (net - saved).abs() < saved / 20, "{net} for {saved}");
    }
}

#[test]
fn the_other_savers_do_not_take_a_pinged_cache_for_cold() {
    let app = app_for(Api::Messages, "on");
    let mut agent = under_way(&app, Api::Messages);
    app.wait(400);
    app.set(json!({"mode": "shadow"}));
    app.go_on(&mut agent);
    assert!(usd(&app.report()["net_all_in"]["cache_rewrite_usd"]) > 0.1);
    assert_has!(app.caching(), {"kept": {"count": 0}});
}

/// Steps of a client that sets no cache mark. Returns whether the last one had one when it arrived.
fn unmarked_step(app: &App, agent: &mut Agent) -> bool {
    let history = json!(agent.history);
    agent.extra.insert("messages".to_owned(), history);
    app.go_on(agent);
    app.mock.last().contains("cache_control")
}

#[test]
fn a_client_with_no_cache_marks_gets_one_once_it_continues_and_its_reads_are_credited_once() {
    let (_, on, saved) = both_ways(Api::Messages, |app| {
        let mut agent = app.agent(Api::Messages);
        agent.system = "Be careful. ".repeat(4000);
        assert!(!unmarked_step(app, &mut agent));
        for pause in [1, 1, 400, 1] {
            app.wait(pause);
            unmarked_step(app, &mut agent);
        }
    });
    assert_has!(on, {"marks": {"count": 4}, "kept": {"count": 1, "usd": 0}});
    assert!(saved > 0.2 && (usd(&on["net_all_in_usd"]) - saved).abs() < 1e-6, "{on} for {saved}");
}

#[test]
fn a_refused_cache_mark_is_left_out_from_then_on_and_a_clients_own_are_left_alone() {
    let app = app_for(Api::Messages, "on");
    under_way(&app, Api::Messages);
    assert!(app.mock.last().body["cache_control"].is_null());
    let mut agent = app.agent(Api::Messages);
    unmarked_step(&app, &mut agent);
    assert!(unmarked_step(&app, &mut agent));
    app.mock.will(Raw::error(400, "cache_control: Extra inputs are not permitted"));
    assert!(!unmarked_step(&app, &mut agent) && !unmarked_step(&app, &mut agent));
    assert_has!(app.report(), {"errors": 0, "repairs": {"marks": 1}});
}

#[test]
fn a_start_that_is_cached_for_an_hour_neither_delays_the_ping_nor_is_credited() {
    let app = app_for(Api::Messages, "on");
    app.change_provider(|provider| provider.cache_lifetime_seconds = None);
    let mut agent = app.agent(Api::Messages);
    agent.stream = false;
    let system = json!([{"type": "text", "text": "Be careful.", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]);
    agent.extra.insert("system".to_owned(), system);
    let billed = |bill: Bill| Move { bill: Some(bill), ..Move::says("Done.") };
    let read = Bill { cache_read: 30_000, ..Bill::default() };
    app.mock.provider.answer_pings_with(billed(read));
    let usage = json!({"cache_creation_input_tokens": 30_000, "cache_creation": {"ephemeral_1h_input_tokens": 20_000}});
    let answer = json!({"type": "message", "content": [{"type": "text", "text": "Hm."}], "stop_reason": "end_turn", "usage": usage});
    app.step(&mut agent, Raw::json(200, answer));
    app.wait(400);
    agent.say("Go on.");
    app.step(&mut agent, billed(read));
    assert_has!(app.caching(), {"pings": {"count": 1}, "kept": {"count": 1, "usd": 0.115}});
}

#[test]
fn a_client_that_marks_only_its_system_prompt_is_told_why_it_gets_no_pings() {
    let app = app_for(Api::Messages, "on");
    let mut agent = app.agent(Api::Messages);
    let system = json!([{"type": "text", "text": "Be careful. ".repeat(1000), "cache_control": {"type": "ephemeral"}}]);
    agent.extra.insert("system".to_owned(), system);
    unmarked_step(&app, &mut agent);
    unmarked_step(&app, &mut agent);
    app.wait(600);
    assert!(
        pings(&app) == 0 && app.caching()["advice"].to_string().contains("mark its last message")
    );
}
