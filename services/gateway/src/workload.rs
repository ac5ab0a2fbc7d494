//! All tenants' streams share the serving thread, so long work moves to another.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Going through this many bytes takes a few milliseconds, whatever they hold.
const LIGHT_BYTES: usize = 1 << 20;
/// The same for a request's JSON values. Many small ones cost more than their bytes say.
const LIGHT_VALUES: usize = 50_000;

#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub(crate) bytes: usize,
    pub(crate) values: usize,
}

impl Workload {
    pub(crate) fn of(bytes: usize) -> Self {
        Self { bytes, values: 0 }
    }

    pub(crate) fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let is_heavy = self.bytes > LIGHT_BYTES || self.values > LIGHT_VALUES;
        if is_heavy && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
            tokio::task::block_in_place(work)
        } else {
            work()
        }
    }
}
