//! One run under each window.

use proxium_engine::ledger::{Price, Usage};
use proxium_engine::units::Money;
use proxium_engine::window::{self, Assumptions, IDLE_MS, Shortened, WINDOWS};

use crate::Run;

/// One step under one window.
#[derive(Clone, Copy)]
pub(crate) struct UnderWindow {
    pub(crate) usage: Usage,
    /// On usual assumptions, on harsh ones, and on usual ones with a compaction whenever the agent is idle.
    pub(crate) saved: [Money; 3],
}

/// For each step, in the order of [`WINDOWS`].
pub(crate) fn each_step(run: &Run, prices: &[Price]) -> Vec<[UnderWindow; WINDOWS.len()]> {
    let start = run.steps.first().map_or(0, |first| first.usage().context());
    let is_cached_for_an_hour = run.steps.iter().any(|step| step.usage().cache_write_1h > 0);
    let mut runs = [[Shortened::default(); 3]; WINDOWS.len()];
    let mut steps = Vec::new();
    for (at, (recorded, price)) in run.steps.iter().zip(prices).enumerate() {
        let last = at.checked_sub(1).map(|last| &run.steps[last]);
        let pause_ms = last.and_then(|last| Some(recorded.time_ms()? - last.time_ms()?));
        let before = last.map_or(0, |last| last.usage().context());
        let step =
            window::Step { usage: recorded.usage(), price: *price, before, start, was_idle: false };
        let idle =
            window::Step { was_idle: is_cached_for_an_hour && pause_ms >= Some(IDLE_MS), ..step };
        steps.push(std::array::from_fn(|place| {
            let window = WINDOWS[place].into();
            let [usual, harsh, compacting] = &mut runs[place];
            let (usage, saved) = usual.follow(&step, window, Assumptions::USUAL);
            let (_, at_worst) = harsh.follow(&step, window, Assumptions::HARSH);
            let (_, when_idle_too) = compacting.follow(&idle, window, Assumptions::USUAL);
            UnderWindow { usage, saved: [saved, at_worst, when_idle_too] }
        }));
    }
    steps
}
