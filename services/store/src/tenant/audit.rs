//! The audit log. A tenant can add to it, and never change it.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

use crate::{Period, Project, Result, Tenant};

#[derive(Debug)]
pub struct NewAuditEntry<'a> {
    pub actor: &'a str,
    pub face: &'a str,
    pub operation: &'a str,
    pub project: Option<&'a Project>,
    pub subject: &'a str,
    pub before: Value,
    pub after: Value,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct AuditEntry {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub actor: String,
    /// `console`, `mcp`, `api` or `cli`.
    pub face: String,
    pub operation: String,
    pub project: Option<String>,
    pub subject: String,
    pub before: Value,
    pub after: Value,
}

#[derive(Debug)]
pub struct AuditFilter<'a> {
    pub period: Option<Period>,
    pub operation: Option<&'a str>,
    pub project: Option<&'a str>,
    /// These three are parts of a text, in any case.
    pub actor: Option<&'a str>,
    pub subject: Option<&'a str>,
    pub search: Option<&'a str>,
}

impl Tenant {
    pub async fn audit(&mut self, entry: NewAuditEntry<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO audit_log (id, org_id, actor, face, operation, project, subject, before, after, project_id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            Uuid::now_v7(),
            self.org.0,
            entry.actor,
            entry.face,
            entry.operation,
            entry.project.map(|project| project.name.as_str()),
            entry.subject,
            entry.before,
            entry.after,
entry.project.map(|project| project.id.0),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Newest first, from after `cursor`.
    pub async fn audit_log(
        &mut self,
        filter: &AuditFilter<'_>,
        cursor: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<AuditEntry>> {
        let entries = sqlx::query_as!(
            AuditEntry,
            "SELECT id, at, actor, face, operation, project, subject, before, after
             FROM audit_log
             WHERE org_id = $1 AND id < $2 AND ($4::timestamptz IS NULL OR (at >= $4 AND at < $5))
               AND ($6::text IS NULL OR operation = $6) AND strpos(lower(concat_ws(' ', actor, operation, subject)), lower($10)) > 0
               AND ($7::text IS NULL OR coalesce(
                   project_id = (SELECT id FROM projects WHERE org_id = $1 AND lower($7) IN (name, id::text)), project = lower($7)))
               AND strpos(lower(actor), lower($8)) > 0 AND strpos(lower(subject), lower($9)) > 0
             ORDER BY id DESC LIMIT $3",
            self.org.0,
            cursor.unwrap_or(Uuid::max()),
            limit,
            filter.period.map(|period| period.start),
            filter.period.map(|period| period.end),
            filter.operation,
            filter.project,
            filter.actor.unwrap_or_default(),
            filter.subject.unwrap_or_default(),
filter.search.unwrap_or_default(),
        );
        Ok(entries.fetch_all(&mut *self.tx).await?)
    }
}
