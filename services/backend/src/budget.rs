//! Budgets, and whom they are for.

use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveTime, Utc, Weekday};
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whatever a budget can be for: an organisation, a project, a team, a person or a key. The store spells it.
pub type Payer = String;

/// In UTC. A week starts on Monday.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum BudgetPeriod {
    Day,
    Week,
    #[default]
    Month,
}

impl BudgetPeriod {
    /// The first day of the period that has this day.
    pub fn start(self, day: NaiveDate) -> NaiveDate {
        match self {
            Self::Day => day,
            Self::Week => day.week(Weekday::Mon).first_day(),
            Self::Month => day.with_day(1).unwrap_or(day),
        }
    }

    pub fn renews_at(self, now: DateTime<Utc>) -> DateTime<Utc> {
        let start = self.start(now.date_naive());
        let next = match self {
            Self::Day => start + Days::new(1),
            Self::Week => start + Days::new(7),
            Self::Month => start + Months::new(1),
        };
        next.and_time(NaiveTime::MIN).and_utc()
    }

    pub fn adjective(self) -> &'static str {
        match self {
            Self::Day => "daily",
            Self::Week => "weekly",
            Self::Month => "monthly",
        }
    }
}

/// A budget that refuses calls once it is spent.
#[derive(Clone, Debug)]
pub struct HardBudget {
    pub payer: Payer,
    /// The kind of payer, such as `team`.
    pub scope: String,
    pub period: BudgetPeriod,
    pub amount: Money,
    /// The first day of the period that `spent` is for. Calls with no price are in it at a cautious rate.
    pub starts: NaiveDate,
    pub spent: Money,
}

impl HardBudget {
    pub fn is_spent(&self, today: NaiveDate) -> bool {
        let spent = if self.period.start(today) > self.starts { Money(0) } else { self.spent };
        spent >= self.amount
    }

    /// A call counts in the period in which it began.
    pub fn add(&mut self, cost: Money, began: NaiveDate) {
        let starts = self.period.start(began);
        if starts > self.starts {
            (self.starts, self.spent) = (starts, cost);
        } else if starts == self.starts {
            self.spent = self.spent + cost;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_renews_with_its_period_and_a_late_call_counts_for_the_one_before() {
        let day = |text: &str| text.parse::<NaiveDate>().unwrap();
        for (period, last, next) in [
            (BudgetPeriod::Day, "2026-12-30", "2026-12-31"),
            (BudgetPeriod::Week, "2027-01-03", "2027-01-04"),
            (BudgetPeriod::Month, "2026-12-31", "2027-01-01"),
        ] {
            let starts = period.start(day("2026-12-30"));
            let (payer, scope) = Default::default();
            let mut budget =
                HardBudget { payer, scope, period, amount: Money(2), starts, spent: Money(2) };
            assert!(budget.is_spent(day(last)) && !budget.is_spent(day(next)));
            budget.add(Money(1), day(next));
            budget.add(Money(5), day(last));
            assert_eq!(budget.spent, Money(1));
            assert_eq!(
                period.renews_at("2026-12-30T12:00:00Z".parse().unwrap()).date_naive(),
                day(next)
            );
        }
    }
}
