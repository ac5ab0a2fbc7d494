//! A bound on work whose size an outsider chooses. Work is paid for before it is done, so the bound holds for any input.

use std::cell::Cell;

#[derive(Debug)]
pub(crate) struct Budget {
    left: Cell<usize>,
}

impl Budget {
    pub(crate) fn of(units: usize) -> Self {
        Self { left: Cell::new(units) }
    }

    /// `None` if the work must not be done. After that, no other work is allowed either.
    pub(crate) fn spend(&self, units: usize) -> Option<()> {
        let left = self.left.get().checked_sub(units.max(1));
        self.left.set(left.unwrap_or(0));
        left.map(drop)
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.left.get() == 0
    }
}
