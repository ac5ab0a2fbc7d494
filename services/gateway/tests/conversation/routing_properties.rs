//! Random routes through random faults, before and after the first byte.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proxium_backend::RequestLog;
use proxium_engine::ledger::{Metric, Usage};
use proxium_engine::units::Money;
use proxium_simulator::{Api, Bill, End, Move, Raw};
use serde_json::json;

use crate::harness::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Line(Line),
    Status(u16),
    ErrorInStream,
    WebPage,
}

const HEALTHY: Fault = Fault::Line(Line::Good);

fn any_fault() -> impl Strategy<Value = Fault> {
    let keep = prop::sample::select(vec![Keep::Nothing, Keep::FirstOutput]);
    let end = prop::sample::select(vec![End::Clean, End::Cut]);
    prop_oneof![
        4 => Just(HEALTHY),
        1 => prop::sample::select(vec![Line::NoConnection, Line::Silent, Line::Breaks(Keep::FirstOutput, End::Hang)]).prop_map(Fault::Line),
        2 => (keep, end).prop_map(|(keep, end)| Fault::Line(Line::Breaks(keep, end))),
        2 => prop::sample::select(vec![402, 404, 429, 500, 503, 529]).prop_map(Fault::Status),
        1 => Just(Fault::ErrorInStream),
        1 => Just(Fault::WebPage),
    ]
}

fn arrange(mock: &Mock, fault: Fault, agent: &Agent) {
    mock.set_line(if let Fault::Line(line) = fault { line } else { Line::Good });
    match fault {
        Fault::Line(_) => mock.always(Move::says("Done.")),
        Fault::Status(status) => mock.always(Raw::error(status, "no")),
        Fault::ErrorInStream if agent.stream => mock.always(failing_stream(agent.api)),
        Fault::ErrorInStream => mock
            .always(Raw::json(200, json!({"type": "error", "error": {"message": "Overloaded"}}))),
        Fault::WebPage => mock.always(Raw {
            headers: vec![("content-type", "text/html".to_owned())],
            ..Raw::json(200, "<html>")
        }),
    }
}

fn usage_between(before: Bill, after: Bill) -> Usage {
    Usage {
        input: after.input - before.input,
        cache_read: after.cache_read - before.cache_read,
        cache_write: after.cache_write - before.cache_write,
        cache_write_1h: after.cache_write_1h - before.cache_write_1h,
        output: after.output - before.output,
    }
}

/// Makes one call, and checks what it added to the log.
fn call(app: &App, agent: &mut Agent, faults: &[Fault]) {
    for (mock, fault) in app.mocks.iter().zip(faults) {
        arrange(mock, *fault, agent);
    }
    let before = app.mocks.each_ref().map(|mock| (mock.provider.billed(), mock.calls()));
    let logged_before = app.records().len();
    let heard = agent.send();
    let log: Vec<RequestLog> =
        app.records().into_iter().skip(logged_before).map(|record| record.request).collect();

    let own: Vec<&RequestLog> = log.iter().filter(|request| !request.fell_back).collect();
    assert!(
        own.len() == 1 && heard.headers["x-proxium-request-id"] == own[0].id.to_string(),
        "{log:#?}"
    );
    for (mock, (bill, calls)) in app.mocks.iter().zip(before) {
        let billed = usage_between(bill, mock.provider.billed());
        let attempts: Vec<&RequestLog> =
            log.iter().filter(|request| request.provider == mock.name).collect();
        assert!((mock.calls() - calls..=1).contains(&attempts.len()), "{log:#?}");
        for attempt in attempts {
            let is_fair_estimate =
                attempt.estimated && billed.context() > 0 && attempt.usage.context() > 0;
            assert!(attempt.usage == billed || is_fair_estimate, "{attempt:#?} for {billed:?}");
        }
    }

    // Once the agent has some output, the call cannot move.
    let answered_by =
        faults[app.mocks.iter().position(|mock| mock.name == own[0].provider).unwrap()];
    let had_output =
        agent.stream && matches!(answered_by, Fault::Line(Line::Breaks(Keep::FirstOutput, _)));
    if faults.contains(&HEALTHY) && !had_output {
        assert!(
            answered_by == HEALTHY && own[0].status == 200 && heard.text == "Done.",
            "{log:#?}"
        );
        agent.keep(&heard);
        agent.say("Go on.");
    } else {
        assert!(own[0].status >= 400, "{log:#?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_books_equal_the_bill_or_are_estimates_nothing_is_booked_twice_and_a_healthy_target_is_reached(
        api in prop::sample::select(Api::ALL.to_vec()),
        stream in any::<bool>(),
        mode in prop::sample::select(vec!["off", "shadow"]),
        weights in prop::collection::vec(0..3_u16, 1..=3),
        calls in prop::collection::vec(([any_fault(), any_fault(), any_fault()], 0..40_u64), 1..12),
    ) {
        let app = App::in_mode(mode);
        app.set_price();
        app.route(&weights);
        let mut agent = app.agent(api);
        agent.stream = stream;
        for (faults, pause) in &calls {
            call(&app, &mut agent, &faults[..weights.len()]);
            app.wait(*pause);
        }
        let records = app.records();
        let ids: HashSet<_> = records.iter().map(|record| record.request.id).collect();
        let cost: Money = records.iter().map(|record| price().cost(record.request.usage)).sum();
        assert_eq!((ids.len(), app.totals().get(Metric::Requests)), (records.len(), calls.len() as i64));
        assert_eq!(app.totals().money(Metric::Spend), cost);
    }
}
