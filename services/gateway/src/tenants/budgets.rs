//! The hard budgets, as the pod last knew them, with its own calls since.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use parking_lot::RwLock;
use proxium_backend::{HardBudget, Payer, Record};

#[derive(Default)]
pub(crate) struct Budgets(RwLock<HashMap<Payer, Vec<HardBudget>>>);

impl Budgets {
    /// `loaded` are all the budgets of these payers, or of every payer.
    pub(super) fn replace(&self, only: Option<&[Payer]>, loaded: Vec<HardBudget>) {
        let mut all = self.0.write();
        match only {
            Some(payers) => payers.iter().for_each(|payer| drop(all.remove(payer))),
            None => all.clear(),
        }
        for budget in loaded {
            all.entry(budget.payer.clone()).or_default().push(budget);
        }
    }

    pub(crate) fn limits(&self, payer: &Payer) -> bool {
        self.0.read().contains_key(payer)
    }

    pub(crate) fn first_spent(&self, payers: &[Payer], now: DateTime<Utc>) -> Option<HardBudget> {
        let all = self.0.read();
        let mut own = payers.iter().filter_map(|payer| all.get(payer)).flatten();
        own.find(|budget| budget.is_spent(now.date_naive())).cloned()
    }

    /// Counts a call at once, so that a budget holds while the database is away. Returns whether any has counted it.
    pub(crate) fn count(&self, Record { key, request, .. }: &Record) -> bool {
        let cost = request.cost.unwrap_or_default() + request.assumed_cost();
        if cost.0 == 0 || !key.payers.iter().any(|payer| self.limits(payer)) {
            return false;
        }
        let mut all = self.0.write();
        for payer in &key.payers {
            for budget in all.get_mut(payer).into_iter().flatten() {
                budget.add(cost, request.started_at.date_naive());
            }
        }
        true
    }
}
