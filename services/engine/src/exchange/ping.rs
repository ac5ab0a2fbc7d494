//! A ping, from its answer to its entry in the books.

use super::{Outcome, Settle, Settlement};
use crate::savers::autopilot::Cap;
use crate::savers::holdout::Unit;
use crate::savers::{Facts, warm};
use crate::wire::{Answer, Cutter, Echo, Ending, Format, Hold, Metered, Relay, Usage};

#[derive(Clone, Debug)]
pub struct Ping {
    pub format: Format,
    pub conversation: u128,
    pub unit: Option<Unit>,
    /// The model that answered the call that is sent again, and that call's context.
    pub model: String,
    pub context_tokens: u64,
    pub cap: Cap,
    pub now_ms: i64,
}

impl Settle for Ping {
    fn relay(&self) -> Relay {
        Relay::new(self.format, Hold::Nothing, Cutter::new(Echo::default()))
    }

    fn estimate(&self, answer: &Answer) -> Option<Metered> {
        if answer.usage().context() > 0 || matches!(answer.ending, Ending::Failed(_)) {
            return None;
        }
        Some(Usage { cache_read: self.context_tokens, ..Usage::default() }.into())
    }

    fn settle(self, outcome: &Outcome) -> Settlement {
        let mut bill = Settlement::of_bill(outcome, &self.model);
        let has_worked = warm::ping_worked(outcome.answer.usage());
        warm::count_ping(&mut bill.facts.counts, bill.cost.unwrap_or_default(), has_worked);
        let facts =
            Facts { at_ms: self.now_ms, unit: self.unit, cap: Some(self.cap), ..bill.facts };
        Settlement { conversation: self.conversation, facts, ..bill }
    }
}
