//! Cache keeping, as a saver.

use super::{Metric, Mode, Pass, Settings, State, net_all_in};
use crate::cache::PromptCache;
use crate::ledger::Counts;
use crate::savers::{self, Incoming, Potential, Saver};
use crate::units::Money;

pub struct CacheKeeping;

crate::register_saver!(CacheKeeping);

impl Saver for CacheKeeping {
    const NAME: &'static str = "caching";
    const TITLE: &'static str = "Cache keeping";
    const DESCRIPTION: &'static str = "A pause does not cost the whole context again.";
    const ORDER: u8 = 30;
    const MODES: &'static [&'static str] = &["off", "on", "auto"];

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
        Some(Potential::Forecast(counts.money(Metric::Forecast)))
    }
}
