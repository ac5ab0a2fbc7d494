//! Where a provider can pick a cached prefix up: only at the end of an earlier request, and not too far back.

use crate::units::Money;
use crate::wire::Usage;

/// Providers look this many blocks back for a cached prefix. Past that, an edit rewrites the whole history.
const LOOKBACK_BLOCKS: usize = 20;

/// The end of an earlier request, as a place in the present one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpoint {
    pub tokens: u64,
    pub blocks: usize,
    /// False if that request was skipped, or something before its end has been edited since.
    pub is_cached: bool,
}

/// The tokens that a request of `blocks` can still read, if it is edited after the last of these checkpoints.
pub fn surviving_tokens(checkpoints: &[Checkpoint], blocks: usize) -> Option<u64> {
    let mut in_reach =
        checkpoints.iter().rev().take_while(|point| blocks - point.blocks < LOOKBACK_BLOCKS);
    in_reach.find(|point| point.is_cached).map(|point| point.tokens)
}

/// The input of a request of `sent` tokens that finds `cached` of them. Up to `plain` tokens follow its last cache
/// mark. The rest is written for the lifetimes that `example` was, or is plain input if that has no writes.
pub fn billed_input(sent: u64, cached: u64, plain: u64, example: Usage) -> Usage {
    let cache_read = cached.min(sent);
    let new = sent - cache_read;
    let example_writes = example.cache_write + example.cache_write_1h;
    let written = if example_writes == 0 { 0 } else { new.saturating_sub(plain) };
    let cache_write_1h =
        Money(written.cast_signed()).share(example.cache_write_1h, example_writes).0.unsigned_abs();
    Usage {
        input: new - written,
        cache_read,
        cache_write: written - cache_write_1h,
        cache_write_1h,
        output: 0,
    }
}
