//! The time that a server surely spent on each call.
//!
//! A server may take its calls one at a time without saying so, and from outside its queue looks
//! like work. So a call is credited only with the time since the server's previous answer, to
//! whichever plan that went.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The calls that one process or address has been sent.
#[derive(Default)]
pub(super) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    last_answer: Option<Instant>,
    /// When the latest abandoned call was sent, while the server may still be working on it.
    abandoned: Option<Instant>,
}

/// A call that has been sent. Dropping it unanswered abandons it.
pub(super) struct Ticket<'q> {
    queue: &'q Queue,
    sent: Instant,
    is_answered: bool,
}

impl Queue {
    pub(super) fn enter(&self, now: Instant) -> Ticket<'_> {
        Ticket { queue: self, sent: now, is_answered: false }
    }
}

impl Ticket<'_> {
    /// Records the answer, and returns the time that the call is credited with.
    pub(super) fn answer(mut self, now: Instant) -> Duration {
        self.is_answered = true;
        let mut state = self.queue.0.lock();
        let began = state.last_answer.map_or(self.sent, |last| last.max(self.sent));
        state.last_answer = state.last_answer.max(Some(now));
        let Some(abandoned) = state.abandoned else { return now.saturating_duration_since(began) };
        if self.sent >= abandoned {
            state.abandoned = None;
        }
        Duration::ZERO
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            let mut state = self.queue.0.lock();
            state.abandoned = state.abandoned.max(Some(self.sent));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_behind_another_call_is_not_credited() {
        let (queue, start) = (Queue::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let [first, second, third] = [0, 0, 1].map(|sent| queue.enter(at(sent)));
        let credited = [first.answer(at(2)), second.answer(at(5)), third.answer(at(6))];
        assert_eq!(credited.map(|time| time.as_secs()), [2, 3, 1]);
        assert_eq!(queue.enter(at(10)).answer(at(14)).as_secs(), 4);
    }

    #[test]
    fn a_call_behind_an_abandoned_one_is_credited_with_nothing() {
        let (queue, start) = (Queue::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        drop(queue.enter(at(0)));
        let [behind, next] = [1, 1].map(|sent| queue.enter(at(sent)));
        let credited = [behind.answer(at(9)), next.answer(at(11))];
        assert_eq!(credited.map(|time| time.as_secs()), [0, 2]);
    }
}
