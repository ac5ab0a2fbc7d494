//! When an edit is worth the cache rewrite that it causes.

use crate::ledger::{Price, Usage};

/// The calls that an edit is expected to benefit.
const HORIZON: u64 = 10;

/// A mark that is not applied yet.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub removed_tokens: u64,
    /// The cached tokens that an edit of this output throws away, its own among them.
    pub following_tokens: u64,
    /// It is on an output that the model had only just seen, and a cached prefix is within the lookback.
    pub fresh: bool,
}

/// `marks` are in the order of their outputs. Returns the place of the first to apply now, with all after it.
pub fn first_that_pays(marks: &[Waiting], price: &Price, cache_is_warm: bool) -> Option<usize> {
    let read = |tokens: u64| price.cost(Usage { cache_read: tokens, ..Usage::default() }).0;
    let mut removed: u64 = marks.iter().map(|mark| mark.removed_tokens).sum();
    marks.iter().position(|mark| {
        let rewritten = mark.following_tokens.saturating_sub(removed);
        let pays = read(removed * HORIZON) >= price.cost_of_new(rewritten).0 - read(rewritten);
        removed -= mark.removed_tokens;
        mark.fresh || !cache_is_warm || pays
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_marks_wait_until_together_they_pay() {
        let old =
            |following_tokens| Waiting { removed_tokens: 1150, following_tokens, fresh: false };
        let first = |marks: &[Waiting], warm| first_that_pays(marks, &Price::relative(None), warm);
        // Ten reads of 1,150 tokens pay for rewriting 1,000.
        assert_eq!(first(&[old(2150)], true), Some(0));
        assert_eq!(first(&[old(2151)], true), None);
        assert_eq!(first(&[old(2151)], false), Some(0));
        assert_eq!(first(&[old(4300), old(3000)], true), Some(0));
        assert_eq!(first(&[old(9000), Waiting { fresh: true, ..old(5000) }], true), Some(1));
    }
}
