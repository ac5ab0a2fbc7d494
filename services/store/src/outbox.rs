//! The outbox of alerts, as workers see it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{OrgId, Result, Store, Webhook};

/// No other worker tries an alert for this long after one has taken it.
const LEASE_SECONDS: f64 = 60.0;
const BATCH: i64 = 100;
/// So that one receiver that hangs cannot fill a batch.
const BATCH_OF_ONE_RECEIVER: i64 = 20;

pub struct DueAlert {
    pub id: Uuid,
    pub org: OrgId,
    pub kind: String,
    pub text: String,
    pub created_at: DateTime<Utc>,
    /// This one included.
    pub attempts: i32,
    /// `None` if it was encrypted under a retired secret.
    pub webhook: Option<Webhook>,
}

impl Store {
    /// Adds an alert for the highest threshold that each budget has reached, once for each period and size of it.
    pub async fn raise_budget_alerts(&self) -> Result<()> {
        sqlx::query!(
            "INSERT INTO alerts (org_id, event, kind, text)
             SELECT b.org_id, format('budget %s %s %s %s', payer, starts, amount, threshold), 'budget',
                    format('%s has reached %s%% of its %s budget: $%s of $%s.%s',
                           CASE scope WHEN 'organisation' THEN 'The organisation ' || o.name WHEN 'project' THEN 'The project ' || p.name
                                      WHEN 'team' THEN 'The team ' || b.team WHEN 'key' THEN format('The key %s in %s', k.name, p.name)
                                      ELSE m.email END,
                           threshold, replace(period, 'day', 'dai') || 'ly', round((priced + assumed) / 1e9, 2), round(amount / 1e9, 2),
                           CASE WHEN is_hard AND priced + assumed >= amount THEN ' Its calls are refused.' END)
             FROM budgets_in_force b JOIN webhooks USING (org_id) JOIN organisations o ON o.id = b.org_id
                  LEFT JOIN projects p ON p.id = b.project_id LEFT JOIN members m ON m.id = b.member_id
                  LEFT JOIN gateway_keys k ON k.id::text = payer AND k.monthly_budget IS NOT NULL,
                  LATERAL (SELECT max(each) FROM unnest(thresholds) AS each
                           WHERE (priced + assumed) * 100.0 >= amount::numeric * each) reached (threshold)
             WHERE priced + assumed > 0 AND threshold IS NOT NULL AND k.revoked_at IS NULL ORDER BY 1, 2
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
            org: OrgId(row.org_id),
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
