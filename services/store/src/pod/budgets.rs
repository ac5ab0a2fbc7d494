//! What each payer has spent, and the hard budgets.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use proxium_backend::{BudgetPeriod, Change, HardBudget, Payer};
use proxium_engine::units::Money;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Record, announce};
use crate::{Result, Store};

impl Store {
    pub(super) async fn hard_budgets(&self, only: Option<&[Payer]>) -> Result<Vec<HardBudget>> {
        let rows = sqlx::query!(
            r#"WITH selected AS (
                   SELECT * FROM budgets_in_force WHERE payer = ANY($1)
                   UNION ALL SELECT * FROM budgets_in_force WHERE $1 IS NULL
               )
               SELECT payer AS "payer!", scope AS "scope!", to_jsonb(period) AS "period!: Json<BudgetPeriod>",
                      amount AS "amount!", starts AS "starts!", priced + assumed AS "spent!"
               FROM selected WHERE is_hard"#,
            only,
        );
        let budgets = rows.fetch_all(&self.pool).await?.into_iter().map(|row| HardBudget {
            payer: row.payer,
            scope: row.scope,
            period: row.period.0,
            amount: Money(row.amount),
            starts: row.starts,
            spent: Money(row.spent),
        });
        Ok(budgets.collect())
    }
}

/// What a batch adds: for each payer and day, with its organisation, the priced and the assumed cost.
#[derive(Default)]
pub(super) struct Spent<'a>(BTreeMap<(&'a str, NaiveDate, Uuid), (Money, Money)>);

impl<'a> Spent<'a> {
    /// The record names its payers, so a call counts for its organisation even if its project has just gone.
    pub(super) fn add(&mut self, Record { organisation, key, request, .. }: &'a Record) {
        let (priced, assumed) = (request.cost.unwrap_or_default(), request.assumed_cost());
        for payer in key.payers.iter().filter(|_| priced + assumed > Money(0)) {
            let sums =
                self.0.entry((payer, request.started_at.date_naive(), organisation.0)).or_default();
            *sums = (sums.0 + priced, sums.1 + assumed);
        }
    }

    /// Every pod locks the rows in the same order. The others hear of each hard budget that is now used up.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (payers, days, organisations): (Vec<_>, Vec<_>, Vec<_>) =
            self.0.keys().copied().collect();
        let (priced, assumed): (Vec<_>, Vec<_>) =
            self.0.values().map(|(priced, assumed)| (priced.0, assumed.0)).collect();
        sqlx::query!(
            "INSERT INTO daily_spend AS s (org_id, payer, day, priced, assumed)
             SELECT * FROM unnest($1::uuid[], $2::text[], $3::date[], $4::bigint[], $5::bigint[])
             ON CONFLICT (payer, day) DO UPDATE
             SET priced = least(s.priced + excluded.priced, 1e18), assumed = least(s.assumed + excluded.assumed, 1e18)",
            &organisations,
            &payers as _,
            &days,
            &priced,
            &assumed,
        )
        .execute(&mut *connection)
        .await?;
        let used_up = sqlx::query_scalar!(
            r#"SELECT payer AS "payer!" FROM budgets_in_force WHERE payer = ANY($1) AND is_hard AND priced + assumed >= amount"#,
            &payers as _,
        );
        let used_up = used_up.fetch_all(&mut *connection).await?;
        announce(connection, used_up.into_iter().map(Change::Budget)).await
    }
}
