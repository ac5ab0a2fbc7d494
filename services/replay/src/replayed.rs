//! What each step of one run cost, and would have cost with each saver. It needs no other run, so any thread can do it.

use proxium_engine::ledger::{Price, Priced};
use proxium_engine::plan::Injection;
use proxium_engine::units::Money;
use proxium_engine::window::WINDOWS;

use crate::bill::{self, Features};
use crate::window::{self, UnderWindow};
use crate::{Pricing, Reach, Run, Selection, skippable_steps};

pub(crate) struct Replayed {
    /// `None` for a step with no known price.
    pub(crate) listed: Vec<Option<Priced>>,
    /// With nothing on, with plans, with wide plans, with pruning, and with the last two together.
    costs: [Vec<Money>; 5],
    pub(crate) waits: Vec<Money>,
    pub(crate) windows: Vec<[UnderWindow; WINDOWS.len()]>,
}

impl Replayed {
    /// `None` if no step is selected.
    pub(crate) fn of(run: &Run, pricing: &Pricing, selection: Selection) -> Option<Self> {
        if !run.steps.iter().any(|step| selection.has(step)) {
            return None;
        }
        let listed: Vec<Option<Priced>> = run.steps.iter().map(|step| pricing.of(step)).collect();
        let relative = Price::relative(None);
        let prices: Vec<Price> =
            listed.iter().map(|priced| priced.map_or(relative, |priced| priced.price)).collect();

        let skips = skippable_steps(run);
        let plain_skips = skips(Reach::Plain);
        let wide_skips = skips(Reach::Wide);
        let injections = [false, true].map(|wide| Injection { wide, ..Injection::default() });
        let plain = Some((&injections[0], &plain_skips[..]));
        let wide = Some((&injections[1], &wide_skips[..]));
        let costs = [(None, false), (plain, false), (wide, false), (None, true), (wide, true)]
            .map(|(plans, pruning)| bill::each_step(run, &prices, Features { plans, pruning }));
        Some(Self {
            listed,
            costs,
            waits: crate::waits::each_step(run, &prices),
            windows: window::each_step(run, &prices),
        })
    }

    pub(crate) fn costs_of_step(&self, at: usize) -> [Money; 5] {
        self.costs.each_ref().map(|costs| costs[at])
    }
}
