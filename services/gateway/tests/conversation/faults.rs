//! Answers that are cut, a journal that is away or damaged, and a saver that panics.

use proxium_engine::cache::PromptCache;
use proxium_engine::ledger::Metric;
use proxium_engine::savers::{Answered, Incoming, Pass, Saver, SaverSettings, Settled};
use proxium_engine::{prune, register_saver};
use proxium_simulator::{Api, End};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::harness::*;

#[test]
fn an_answer_in_one_piece_that_is_cut_is_estimated_and_counts_as_spend() {
    for api in Api::ALL {
        let app = App::new();
        app.set_price();
        app.mock.set_line(Line::Breaks(Keep::FirstOutput, End::Cut));
        let mut agent = app.agent(api);
        agent.stream = false;
        agent.system = "word ".repeat(80_000);
        assert_eq!(agent.send().status, 502);
        let spend = app.totals().money(Metric::Spend).usd();
        assert!(app.last_record().request.estimated && (0.95..1.3).contains(&spend), "{spend}");
    }
}

#[test]
fn a_pruned_history_goes_on_while_the_journal_is_away_and_another_pod_takes_every_other_turn() {
    let app = App::pruning();
    let mut agent = app.pruned(Api::Messages);
    app.go_on(&mut agent);
    let mut other = app.pod.gateway();
    app.pod.replace();
    app.go_on(&mut agent);
    app.set_journal_away(true);
    for turn in 0..30 {
        other = app.pod.swap(other);
        assert!(app.go_on(&mut agent)[0].starts_with("[pruned"), "turn {turn}");
    }
}

#[test]
fn the_rewrite_of_a_call_that_went_without_its_journal_is_charged_to_pruning() {
    let app = App::pruning();
    app.set_price();
    let mut agent = app.pruned(Api::Messages);
    for _ in 0..25 {
        app.go_on(&mut agent);
    }
    app.pod.replace();
    app.set_journal_away(true);
    assert!(!app.go_on(&mut agent)[0].starts_with("[pruned"));
    let record = app.last_record();
    let charged = -prune::net_all_in(&record.facts.counts).usd();
    let above_reading = record.request.usage.cache_write as f64 * 11.5e-6;
    assert!(
        charged > 0.8 * above_reading && charged <= record.request.cost.unwrap().usd(),
        "{charged} of {above_reading}"
    );
}

#[test]
fn a_row_of_the_journal_that_cannot_be_read_shows_in_the_metrics() {
    let app = App::skipping();
    let agent = app.planned(Api::Chat);
    app.pod.backend.tables().journal.values_mut().for_each(|row| row.bytes.clear());
    app.pod.replace();
    assert_eq!(agent.send().text, "Done.");
    assert!(app.pod.gateway().metrics().contains("proxium_unreadable_journal_total 1"));
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
struct Panicking {
    at_the_start: bool,
    at_the_end: bool,
}

register_saver!(Panicking);

impl SaverSettings for Panicking {
    const NAME: &'static str = "panicking";
}

impl Saver for Panicking {
    const NAME: &'static str = "panicking";
    const TITLE: &'static str = "Panicking";
    const DESCRIPTION: &'static str = "It panics.";
    const ORDER: u8 = 200;
    type Settings = Self;
    type State = ();

    fn is_on(settings: &Self) -> bool {
        settings.at_the_start || settings.at_the_end
    }

    fn begin((): (), settings: Self, _: &Incoming<'_>, _: &mut PromptCache) -> Box<dyn Pass> {
        assert!(!settings.at_the_start);
        Box::new(settings)
    }
}

impl Pass for Panicking {
    fn settle(self: Box<Self>, _: &Answered<'_>, _: &mut Settled) {
        assert!(!self.at_the_end);
    }
}

#[test]
fn a_panic_ends_only_its_own_call_which_is_booked_once() {
    let app = App::new();
    app.set_price();
    for (at_the_start, at_the_end, status) in
        [(true, false, 500), (false, true, 200), (false, false, 200)]
    {
        app.change_settings::<Panicking>(
            json!({"at_the_start": at_the_start, "at_the_end": at_the_end}),
        );
        assert_eq!(
            (app.agent(Api::Chat).send().status, app.last_record().request.status),
            (status, status)
        );
    }
    assert_eq!([Metric::Requests, Metric::Priced].map(|metric| app.totals().get(metric)), [3, 2]);
}
