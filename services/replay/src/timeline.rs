//! What cache keeping would have netted. The gateway's own policy goes through the pauses in the order of time, so it
//! knows only the past.

use proxium_engine::ledger::Price;
use proxium_engine::units::Money;
use proxium_engine::warm::{Learned, Pause};

#[derive(Default)]
pub(crate) struct Timeline(Vec<TimedPause>);

pub(crate) struct TimedPause {
    pub(crate) pause: Pause,
    pub(crate) began_ms: i64,
    /// Its length, and the tokens that had expired by then.
    pub(crate) ended: Option<(i64, u64)>,
    /// The pause before it in the timeline is the last of the same conversation.
    pub(crate) follows_on: bool,
    /// What its call wrote to the cache, if the call's marks could have been lengthened.
    pub(crate) written: Option<u64>,
    pub(crate) price: Price,
}

impl Timeline {
    pub(crate) fn push(&mut self, pause: TimedPause) {
        self.0.push(pause);
    }

    pub(crate) fn net(&self) -> Money {
        // At the same moment, a pause begins before it ends, and ends before the next one begins.
        let mut events: Vec<(i64, usize, bool)> = Vec::new();
        for (place, timed) in self.0.iter().enumerate() {
            events.push((timed.began_ms, place, false));
            events.extend(
                timed
                    .ended
                    .map(|(length_ms, _)| (timed.began_ms.saturating_add(length_ms), place, true)),
            );
        }
        events.sort_unstable();

        let mut pauses: Vec<Pause> = self.0.iter().map(|timed| timed.pause).collect();
        let mut learned = Learned::default();
        let mut net = Money(0);
        for (_, place, is_end) in events {
            let timed = &self.0[place];
            if let Some((length_ms, expired_tokens)) = timed.ended.filter(|_| is_end) {
                learned.end(&pauses[place], length_ms, expired_tokens);
                net = net + pauses[place].as_chosen().forecast_at_end(length_ms, expired_tokens);
                continue;
            }
            let mut pause = timed.pause;
            if let Some(written) = timed.written {
                let lengthens = self
                    .choice_that_holds(place, &pauses)
                    .unwrap_or_else(|| learned.lengthens(pause.kind));
                pause = pause.with_choice(lengthens, &timed.price);
                net = net - timed.price.premium(if lengthens { written } else { 0 });
            }
            pause.pings = learned.pings_for(&pause);
            learned.begin(&pause, timed.written.unwrap_or(0));
            net = net + pause.forecast_at_start();
            pauses[place] = pause;
        }
        net
    }

    /// A conversation keeps its lifetime while its cache holds.
    fn choice_that_holds(&self, place: usize, pauses: &[Pause]) -> Option<bool> {
        let before = place.checked_sub(1).filter(|_| self.0[place].follows_on)?;
        let (length_ms, _) = self.0[before].ended?;
        pauses[before].as_chosen().covers(length_ms).then_some(pauses[before].is_lengthened)
    }
}
