//! Counts a batch of calls against the budgets. The month is the database's, since a pod's clock may be wrong.

use std::collections::BTreeMap;

use proxium_engine::units::Money;
use sqlx::PgConnection;
use uuid::Uuid;

use super::Record;
use crate::Result;

/// By project and key.
#[derive(Default)]
pub(super) struct Spent(BTreeMap<(Uuid, Uuid), KeySpend>);

#[derive(Default)]
struct KeySpend {
    priced: Money,
    assumed: Money,
}

impl Spent {
    pub(super) fn add(&mut self, Record { project, key, request, .. }: &Record) {
        let priced = request.cost.unwrap_or_default();
        if priced + request.assumed_cost() > Money(0) {
            let spend = self.0.entry((project.0, *key)).or_default();
            spend.priced = spend.priced + priced;
            spend.assumed = spend.assumed + request.assumed_cost();
        }
    }

    /// Returns the projects in which a hard budget is now used up.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<Vec<Uuid>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let (projects, keys): (Vec<_>, Vec<_>) = self.0.keys().copied().collect();
        let (priced, assumed): (Vec<_>, Vec<_>) =
            self.0.values().map(|spend| (spend.priced.0, spend.assumed.0)).collect();
        let mut exhausted = sqlx::query_scalar!(
            "WITH added AS (
                 INSERT INTO key_spend AS s (project_id, key_id, spend, assumed, month)
                 SELECT *, this_month() FROM unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::bigint[])
                 ON CONFLICT (key_id, month) DO UPDATE
                 SET spend = least(s.spend + excluded.spend, 1e18), assumed = least(s.assumed + excluded.assumed, 1e18)
                 RETURNING key_id, spend + assumed AS counted)
             SELECT k.project_id FROM added JOIN gateway_keys k ON k.id = added.key_id
             WHERE k.budget_is_hard AND added.counted >= k.monthly_budget",
            &projects,
            &keys,
            &priced,
            &assumed,
        )
        .fetch_all(&mut *connection)
        .await?;
        // Every pod locks the budgets in the same order.
        let shared = sqlx::query_scalar!(
            "WITH given AS (
                 SELECT payer, sum(priced + assumed) AS amount
                 FROM unnest($1::uuid[], $2::bigint[], $3::bigint[]) AS g (key_id, priced, assumed)
                 JOIN gateway_keys k ON k.id = g.key_id JOIN projects p ON p.id = k.project_id,
                 unnest(ARRAY[p.org_id, p.id, k.member_id]) AS payer GROUP BY payer),
             locked AS (SELECT id, amount FROM budgets JOIN given ON payer = id ORDER BY id FOR NO KEY UPDATE OF budgets),
             added AS (
                 UPDATE budgets b SET month = this_month(), spent = least(CASE WHEN month = this_month() THEN spent ELSE 0 END + amount, 1e18)
                 FROM locked WHERE b.id = locked.id RETURNING b.*)
             SELECT DISTINCT p.id FROM added JOIN projects p ON p.org_id = added.org_id AND coalesce(added.project_id, p.id) = p.id
             WHERE is_hard AND spent >= monthly",
            &keys,
            &priced,
            &assumed,
        );
        exhausted.extend(shared.fetch_all(connection).await?);
        Ok(exhausted)
    }
}
