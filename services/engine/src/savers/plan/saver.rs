//! Plan reuse, as a saver.

use super::{Metric, Mode, Pass, Settings, State, net_all_in};
use crate::cache::{Editor, PromptCache};
use crate::ledger::Counts;
use crate::savers::{self, Incoming, Potential, Saver};
use crate::units::Money;

pub struct PlanReuse;

crate::register_saver!(PlanReuse);

pub(super) const EDITOR: Editor = Editor(PlanReuse::ORDER);

impl Saver for PlanReuse {
    const NAME: &'static str = "plan_reuse";
    const TITLE: &'static str = "Plan reuse";
    const DESCRIPTION: &'static str =
        "The model writes its next read ahead, and Proxium answers with it and calls no model.";
    const ORDER: u8 = 10;
    const MODES: &'static [&'static str] = &["off", "shadow", "skip", "auto"];

    type Settings = Settings;
    type State = State;

    fn is_on(settings: &Settings) -> bool {
        settings.mode != Mode::Off
    }

    fn turned_off(settings: Settings) -> Settings {
        Settings { mode: Mode::Off, ..settings }
    }

    fn begin(
        state: State,
        settings: Settings,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Box<dyn savers::Pass> {
        Box::new(Pass::begin(state, settings, incoming, cache))
    }

    fn net(counts: &Counts) -> Money {
        net_all_in(counts)
    }

    fn assumed_net(counts: &Counts) -> Money {
        counts.money(Metric::AssumedNet)
    }

    fn potential(counts: &Counts) -> Option<Potential> {
        Some(Potential::Ceiling(
            counts.money(Metric::Ceiling).max(counts.money(Metric::WideCeiling)),
        ))
    }
}
