//! All tenants' streams share the serving thread, so long work moves to another.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Going through this many bytes takes a few milliseconds, whatever they hold.
const LIGHT_BYTES: usize = 1 << 20;
/// The same for a request, whose work goes more by its JSON values than by its bytes. A million tokens fit, since
/// moving each long call to another thread doubles a pod's memory: every thread has a heap of its own.
const LIGHT_REQUEST_BYTES: usize = 5 << 20;
const LIGHT_REQUEST_VALUES: usize = 50_000;

#[derive(Clone, Copy)]
pub(crate) struct Workload {
    is_heavy: bool,
}

impl Workload {
    pub(crate) fn of(bytes: usize) -> Self {
        Self { is_heavy: bytes > LIGHT_BYTES }
    }

    pub(crate) fn of_request(bytes: usize, values: usize) -> Self {
        Self { is_heavy: bytes > LIGHT_REQUEST_BYTES || values > LIGHT_REQUEST_VALUES }
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self { is_heavy: self.is_heavy || other.is_heavy }
    }

    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        if self.is_heavy && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
            tokio::task::block_in_place(work)
        } else {
            work()
        }
    }
}
