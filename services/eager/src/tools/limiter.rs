//! How many calls one server gets at a time: halved on a throttle, and raised by one for each round without one.

use tokio::sync::{Mutex, watch};

pub(super) struct Limiter {
    /// Keeps waiting calls in order.
    line: Mutex<()>,
    state: watch::Sender<State>,
}

struct State {
    limit: f64,
    /// A call holds the number of one of these.
    free: Vec<usize>,
    most: usize,
    /// How often the limit has been halved.
    cuts: u64,
}

pub(super) struct Permit<'l> {
    limiter: &'l Limiter,
    pub(super) slot: usize,
    cuts: u64,
}

impl Limiter {
    pub(super) fn new(most: usize) -> Self {
        let state = State { limit: most as f64, free: (0..most).rev().collect(), most, cuts: 0 };
        Self { line: Mutex::new(()), state: watch::Sender::new(state) }
    }

    pub(super) async fn acquire(&self) -> Permit<'_> {
        let _first_in_line = self.line.lock().await;
        drop(
            self.state
                .subscribe()
                .wait_for(|state| state.most - state.free.len() < state.limit as usize)
                .await,
        );
        let mut slot = 0;
        let mut cuts = 0;
        self.state
            .send_modify(|state| (slot, cuts) = (state.free.pop().unwrap_or_default(), state.cuts));
        Permit { limiter: self, slot, cuts }
    }
}

impl Permit<'_> {
    pub(super) fn end(self, was_throttled: bool) {
        self.limiter.state.send_modify(|state| match was_throttled {
            // Calls that started before the last cut say nothing about the limit since.
            _ if self.cuts != state.cuts => {}
            true => (state.limit, state.cuts) = ((state.limit / 2.0).max(1.0), state.cuts + 1),
            false => state.limit = (state.limit + 1.0 / state.limit).min(state.most as f64),
        });
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.limiter.state.send_modify(|state| state.free.push(self.slot));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_burst_of_throttles_halves_the_limit_once_and_it_climbs_back() {
        let limiter = Limiter::new(8);
        let round = |was_throttled: bool| {
            let permits: Vec<_> = std::iter::from_fn(|| limiter.acquire().now_or_never()).collect();
            permits.into_iter().map(|permit| permit.end(was_throttled)).count()
        };
        assert_eq!([true; 5].map(round), [8, 4, 2, 1, 1]);
        assert_eq!([false; 10].map(round), [1, 2, 2, 3, 4, 5, 6, 7, 7, 8]);
    }
}
