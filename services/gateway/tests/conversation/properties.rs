//! Random conversations through all savers, while settings change, calls are repeated and the journal goes away.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proxium_engine::ledger::{self, Usage};
use proxium_engine::{plan, prune};
use proxium_simulator::{Api, Heard, Move, Raw, Script, Seen};
use serde_json::{Value, json};

use crate::harness::*;

#[derive(Clone, Debug)]
enum Event {
    Step(Step),
    SetPlanReuse(Value),
    SetPruning(Value),
    SetCaching(bool),
    Pause,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    plans: bool,
    marks: bool,
    thinks: bool,
    has_large_result: bool,
    /// The agent throws the first answer away.
    is_retried: bool,
    is_on_another_pod: bool,
    is_journal_away: bool,
    refusal: Option<&'static str>,
}

fn any_event() -> impl Strategy<Value = Event> {
    let sometimes = prop::bool::weighted;
    let refusal =
        prop::sample::select(vec!["Invalid schema", "Invalid signature", "stream_options", "No."]);
    let troubles = (sometimes(0.15), sometimes(0.08), prop::option::weighted(0.08, refusal));
    let step = (any::<[bool; 5]>(), troubles).prop_map(
        |(choices, (is_retried, is_journal_away, refusal))| {
            let [plans, marks, thinks, has_large_result, is_on_another_pod] = choices;
            Event::Step(Step {
                plans,
                marks,
                thinks,
                has_large_result,
                is_retried,
                is_on_another_pod,
                is_journal_away,
                refusal,
            })
        },
    );
    let mode = prop::sample::select(vec!["off", "shadow", "skip", "skip"]);
    prop_oneof![
        12 => step,
        1 => (mode, any::<[bool; 2]>())
            .prop_map(|(mode, [wide, keep])| Event::SetPlanReuse(json!({"mode": mode, "wide": wide, "keep_plans": keep}))),
        1 => (sometimes(0.7), any::<bool>()).prop_map(|(on, drop_thinking)| {
            Event::SetPruning(json!({"mode": if on { "on" } else { "off" }, "drop_thinking": drop_thinking}))
        }),
        1 => any::<bool>().prop_map(Event::SetCaching),
        1 => Just(Event::Pause),
    ]
}

/// It plans only when it is asked to, and marks only what it was shown.
fn model(step: Step, seen: &Seen) -> Script {
    let call = if step.plans && seen.is_instructed() {
        read("a.rs").planning(json!([reading("a.rs")]))
    } else {
        read("a.rs")
    };
    let mark = seen.listed().pop().filter(|_| step.marks).map(|id| format!("PRUNE: {id}"));
    Move {
        text: format!("Next.\n{}", mark.unwrap_or_default()),
        thinks: step.thinks,
        ..Move::calls([call])
    }
    .into()
}

struct Run {
    app: App,
    agent: Agent,
    /// What the provider got for the last answer that the agent kept.
    last_seen: Option<Arc<Seen>>,
    /// Since then, something has happened that lets the injection or pruning's argument change.
    may_change_tools: bool,
    /// The last real call went without the journal.
    was_guessing: bool,
    /// The provider has refused to report a stream's usage.
    lacks_usage: bool,
}

impl Run {
    fn new(app: App, api: Api) -> Self {
        Self {
            agent: app.agent(api),
            app,
            last_seen: None,
            may_change_tools: false,
            was_guessing: false,
            lacks_usage: false,
        }
    }

    fn step(&mut self, step: Step) {
        self.app.mock.behaves(move |seen| model(step, seen));
        self.app.set_journal_away(step.is_journal_away);
        if step.is_on_another_pod || step.is_journal_away {
            self.app.pod.replace();
        }
        if step.is_retried {
            self.send();
        }
        if let Some(refusal) = step.refusal {
            self.app.mock.will(Raw::error(400, refusal));
            self.lacks_usage |= refusal == "stream_options";
        }
        let heard = self.send();
        if heard.status != 200 {
            return;
        }
        if !heard.was_skipped() {
            self.check_view(step);
        }
        self.agent.keep(&heard);
        self.agent.give(&[&listing("a.rs", if step.has_large_result { 25 } else { 1 })]);
    }

    fn send(&self) -> Heard {
        let before = self.app.mock.provider.billed();
        let heard = self.agent.send();
        for addition in ["proxium_", "Planning ahead", "PRUNE"] {
            assert!(!heard.raw.contains(addition), "the agent got {}", heard.raw);
        }
        // A token that is written, in place of being read, costs 11,500 billionths of a dollar more.
        let written =
            (self.app.mock.provider.billed().cache_write - before.cache_write).cast_signed();
        let counts = self.app.last_record().facts.counts;
        let charged =
            counts.get(plan::Metric::RewriteMoney) + 10 * counts.get(prune::Metric::Rewrite);
        assert!(charged <= 11_500 * written, "{charged} for {written} tokens");
        heard
    }

    fn check_view(&mut self, step: Step) {
        let seen = self.app.mock.last();
        assert!(!seen.is_ping());
        let is_repaired = !self.app.last_trace().repairs.is_empty();
        if let Some(before) = self.last_seen.replace(seen.clone()) {
            let placeholders = |seen: &Seen| seen.results().concat().matches("[pruned").count();
            let preamble = |seen: &Seen| {
                let system =
                    if seen.api == Api::Chat { &seen.history()[0] } else { &seen.body["system"] };
                json!([seen.body["tools"], system, seen.body["instructions"]])
            };
            let is_named_edit = is_repaired
                || placeholders(&seen) > placeholders(&before)
                || (self.may_change_tools && preamble(&seen) != preamble(&before));
            let is_guess = step.is_journal_away || self.was_guessing;
            assert!(
                seen.extends(&before) || is_named_edit || is_guess,
                "\n{}\nafter\n{}",
                seen.body,
                before.body
            );
        }
        self.was_guessing = step.is_journal_away;
        // A call without the journal leaves no entry, so the next one still has the change before it.
        self.may_change_tools &= step.is_journal_away;
    }

    fn check_books(&self) {
        let bill = self.app.mock.provider.billed();
        let usage = Usage {
            input: bill.input,
            cache_read: bill.cache_read,
            cache_write: bill.cache_write,
            cache_write_1h: bill.cache_write_1h,
            output: bill.output,
        };
        let totals = self.app.totals();
        if !self.lacks_usage {
            assert_eq!(totals.money(ledger::Metric::Spend), price().cost(usage));
        }
        let skips = json!(self.agent.history).to_string().matches("Pxm0").count() as i64;
        // Each skip's id is in the history with its call and with its result.
        assert!(
            totals.get(plan::Metric::DecidedSkips)
                <= totals.get(plan::Metric::Skips).min(skips / 2)
        );
        assert!(totals.get(plan::Metric::Skips) <= skips / 2);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_agent_sees_no_addition_the_providers_view_only_grows_and_no_cost_is_booked_twice(
        api in prop::sample::select(Api::ALL.to_vec()),
        profile in prop::sample::select(vec!["generic", "anthropic", "openai", "kimi"]),
        stream in any::<bool>(),
        events in prop::collection::vec(any_event(), 1..24),
    ) {
        let app = App::new();
        app.set_price();
        app.set_profile(profile);
        app.set(json!({"mode": "skip", "min_samples": 1, "min_fill_bp": 0, "max_regret_bp": 10_000}));
        app.set_pruning(json!({"mode": "on"}));
        let mut run = Run::new(app, api);
        run.agent.stream = stream;
        for event in events {
            run.may_change_tools |= !matches!(event, Event::Step(_));
            match event {
                Event::Step(step) => run.step(step),
                Event::SetPlanReuse(changes) => run.app.set(changes),
                Event::SetPruning(changes) => run.app.set_pruning(changes),
                Event::SetCaching(on) => run.app.set_caching(json!({"mode": if on { "on" } else { "off" }})),
                Event::Pause => run.app.wait(3600),
            }
        }
        run.check_books();
    }
}
