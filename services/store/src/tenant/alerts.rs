//! The organisation's webhook, and the alerts that it was sent.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Tenant};

/// Both are secrets, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub url: String,
    pub secret: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AlertSettings {
    /// Of the webhook's address. The rest is not shown again.
    pub host: String,
    /// In percent of a budget.
    pub thresholds: Vec<i32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Alert {
    /// `budget`, `gate_closed`, `saver_loses`, `harm` or `sign_on`.
    pub kind: String,
    pub text: String,
    pub created_at: DateTime<Utc>,
    pub sent_at: Option<DateTime<Utc>>,
    /// Why the last attempt failed.
    pub failure: Option<String>,
    /// Null once it is sent, or given up.
    pub next_attempt_at: Option<DateTime<Utc>>,
}

impl Tenant {
    /// The webhook is missing if it was encrypted under a retired secret.
    pub async fn alert_settings(&mut self) -> Result<Option<(AlertSettings, Option<Webhook>)>> {
        let row = sqlx::query!(
            "SELECT host, thresholds, sealed FROM webhooks WHERE org_id = $1",
            self.org.0
        );
        Ok(row.fetch_optional(&mut *self.tx).await?.map(|row| {
            let webhook = self
                .secret
                .open(self.org, &row.sealed)
                .and_then(|json| serde_json::from_slice(&json).ok());
            (AlertSettings { host: row.host, thresholds: row.thresholds }, webhook)
        }))
    }

    pub async fn set_alerts(&mut self, settings: &AlertSettings, webhook: &Webhook) -> Result<()> {
        sqlx::query!(
            "INSERT INTO webhooks (org_id, host, thresholds, sealed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (org_id) DO UPDATE SET host = $2, thresholds = $3, sealed = $4",
            self.org.0,
            settings.host,
            &settings.thresholds,
            self.secret.seal(self.org, serde_json::json!(webhook).to_string().as_bytes()),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Alerts that were still to be sent are given up.
    pub async fn delete_alerts(&mut self) -> Result<()> {
        sqlx::query!("WITH waiting AS (UPDATE alerts SET due_at = NULL WHERE org_id = $1 AND due_at IS NOT NULL)
             DELETE FROM webhooks WHERE org_id = $1", self.org.0)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Puts an alert into the outbox, if a webhook is set. An `event` is told only once.
    pub async fn raise_alert(&mut self, event: &str, kind: &str, text: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO alerts (org_id, event, kind, text) SELECT org_id, $2, $3, $4 FROM webhooks WHERE org_id = $1
             ON CONFLICT DO NOTHING",
            self.org.0,
            event,
            kind,
            text,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Newest first.
    pub async fn alerts(&mut self, limit: i64) -> Result<Vec<Alert>> {
        let alerts = sqlx::query_as!(
            Alert,
            "SELECT kind, text, created_at, sent_at, failure, due_at AS next_attempt_at FROM alerts
             WHERE org_id = $1 ORDER BY created_at DESC, event LIMIT $2",
            self.org.0,
            limit,
        );
        Ok(alerts.fetch_all(&mut *self.tx).await?)
    }
}
