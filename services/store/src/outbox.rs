//! The outbox of alerts, as workers see it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{Result, Store, Webhook};

/// No other worker tries an alert for this long after one has taken it.
const LEASE_SECONDS: f64 = 60.0;
const BATCH: i64 = 100;
/// So that one receiver that hangs cannot fill a batch.
const BATCH_OF_ONE_RECEIVER: i64 = 20;

pub struct DueAlert {
    pub id: Uuid,
    pub kind: String,
    pub text: String,
    pub created_at: DateTime<Utc>,
    /// This one included.
    pub attempts: i32,
    /// `None` if it was encrypted under a retired secret.
    pub webhook: Option<Webhook>,
}

impl Store {
    /// Adds an alert for each threshold that a budget has reached, once for each month and size of the budget.
    pub async fn raise_budget_alerts(&self) -> Result<()> {
        sqlx::query!(
            "WITH watched AS (
                 SELECT b.id, b.org_id, monthly, spent, is_hard,
                        CASE scope WHEN 'organisation' THEN 'The organisation ' || o.name
                                   WHEN 'project' THEN 'The project ' || p.name ELSE m.email END AS whose
                 FROM budgets b JOIN organisations o ON o.id = b.org_id
                 LEFT JOIN projects p ON p.id = b.project_id LEFT JOIN members m ON m.id = b.member_id
                 WHERE month = this_month()
                 UNION ALL
                 SELECT k.id, p.org_id, monthly_budget, spend + assumed, budget_is_hard, format('The key %s in %s', k.name, p.name)
                 FROM gateway_keys k JOIN projects p ON p.id = k.project_id JOIN key_spend s ON (s.key_id, s.month) = (k.id, this_month())
                 WHERE monthly_budget IS NOT NULL AND revoked_at IS NULL)
             INSERT INTO alerts (org_id, event, kind, text)
             SELECT org_id, format('budget %s %s %s %s', id, this_month(), monthly, threshold), 'budget',
                    format('%s has reached %s%% of its monthly budget: $%s of $%s.%s', whose, threshold, round(spent / 1e9, 2),
                           round(monthly / 1e9, 2), CASE WHEN is_hard AND spent >= monthly THEN ' Its calls are refused.' END)
             FROM watched JOIN webhooks USING (org_id), unnest(thresholds) AS threshold
             WHERE spent > 0 AND spent * 100.0 >= monthly::numeric * threshold ORDER BY 1, 2
             ON CONFLICT DO NOTHING"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn take_due_alerts(&self) -> Result<Vec<DueAlert>> {
        let rows = sqlx::query!(
            "UPDATE alerts a SET attempts = attempts + 1, due_at = now() + make_interval(secs => $1) FROM webhooks w
             WHERE w.org_id = a.org_id AND a.id IN (
                 SELECT due.id FROM webhooks receiver, LATERAL (
                     SELECT id, due_at FROM alerts WHERE org_id = receiver.org_id AND due_at <= now()
                     ORDER BY due_at LIMIT $3 FOR UPDATE SKIP LOCKED) due
                 ORDER BY due.due_at LIMIT $2)
             RETURNING a.id, a.org_id, kind, text, created_at, attempts, sealed",
            LEASE_SECONDS,
            BATCH, BATCH_OF_ONE_RECEIVER,
        );
        let alerts = rows.fetch_all(&self.pool).await?.into_iter().map(|row| DueAlert {
            webhook: self
                .secret
                .open(row.org_id, &row.sealed)
                .and_then(|json| serde_json::from_slice(&json).ok()),
            id: row.id,
            kind: row.kind,
            text: row.text,
            created_at: row.created_at,
            attempts: row.attempts,
        });
        Ok(alerts.collect())
    }

    pub async fn mark_alert_sent(&self, id: Uuid) -> Result<()> {
        sqlx::query!(
            "UPDATE alerts SET due_at = NULL, sent_at = now(), failure = NULL WHERE id = $1",
            id
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// With no `retry_in`, it is given up.
    pub async fn mark_alert_failed(
        &self,
        id: Uuid,
        failure: &str,
        retry_in: Option<Duration>,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE alerts SET failure = $2, due_at = now() + make_interval(secs => $3) WHERE id = $1",
            id,
            failure,
            retry_in.map(|wait| wait.as_secs_f64()),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
