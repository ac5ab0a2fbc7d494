//! Gateway keys. Only their hashes are kept.

use chrono::{DateTime, Utc};
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use crate::{KEY_PREFIX, Project, Result, Tenant, digest, random_token};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum KeyKind {
    #[default]
    Given,
    Own,
    SignIn,
}

#[derive(Clone, Debug, Default)]
pub struct KeyLimits {
    pub kind: KeyKind,
    pub expires_at: Option<DateTime<Utc>>,
    pub source: Option<String>,
    pub owner: Option<Uuid>,
    pub models: Vec<String>,
    pub requests_per_minute: Option<i32>,
    pub monthly_budget: Option<Money>,
    pub budget_is_soft: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GatewayKey {
    pub id: Uuid,
    pub name: String,
    /// Given by an admin, made by its owner, or standing behind an agent's sign-in.
    pub kind: KeyKind,
    /// The key's last four characters.
    pub hint: String,
    pub source: Option<String>,
    pub requests_per_minute: Option<i32>,
    pub monthly_budget_usd: Option<f64>,
    /// Calls are refused once the budget is spent. A soft one only gives alerts.
    pub hard: bool,
    /// The address of the member who owns it.
    pub person: Option<String>,
    #[serde(skip)]
    pub owner: Option<Uuid>,
    /// Globs. With none, it may ask for any model.
    pub models: Vec<String>,
    /// In this calendar month, in UTC.
    pub spent_usd: f64,
    /// What its calls with no known price count against the budget beside that, at a cautious rate.
    pub assumed_usd: f64,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
}

impl GatewayKey {
    pub fn limits(&self) -> KeyLimits {
        KeyLimits {
            kind: self.kind,
            expires_at: self.expires_at,
            source: self.source.clone(),
            owner: self.owner,
            models: self.models.clone(),
            requests_per_minute: self.requests_per_minute,
            monthly_budget: self.monthly_budget_usd.map(Money::from_usd),
            budget_is_soft: !self.hard,
        }
    }

    /// What a person sets, without what calls change.
    pub fn settings(&self) -> serde_json::Value {
        serde_json::json!({
            "name": self.name, "person": self.person, "models": self.models, "requests_per_minute": self.requests_per_minute,
            "monthly_budget_usd": self.monthly_budget_usd, "hard": self.hard,
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }

    pub fn is_spent(&self) -> bool {
        self.monthly_budget_usd.is_some_and(|budget| self.spent_usd + self.assumed_usd >= budget)
    }
}

impl Tenant {
    pub async fn is_live_key(&mut self, key: &str) -> Result<bool> {
        let found = sqlx::query_scalar!(
            "SELECT id FROM gateway_keys WHERE hash = $1 AND revoked_at IS NULL",
            &digest(key)[..]
        );
        Ok(found.fetch_optional(&mut *self.tx).await?.is_some())
    }

    /// Returns the key's id, and the key itself.
    pub async fn create_key(
        &mut self,
        project: &Project,
        name: &str,
        limits: &KeyLimits,
    ) -> Result<(Uuid, String)> {
        let id = Uuid::now_v7();
        let key = random_token(KEY_PREFIX);
        sqlx::query!(
            "INSERT INTO gateway_keys (id, project_id, name, hash, hint, source, kind, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            id,
            project.id.0,
            name,
            &digest(&key)[..],
            &key[key.len() - 4..],
            limits.source,
            limits.kind as _,
            limits.expires_at,
        )
        .execute(&mut *self.tx)
        .await?;
        self.update_key(project, id, name, limits).await?;
        Ok((id, key))
    }

    /// Its app stays as it was.
    pub async fn update_key(
        &mut self,
        project: &Project,
        id: Uuid,
        name: &str,
        limits: &KeyLimits,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE gateway_keys SET name = $3, member_id = $4, models = $5, requests_per_minute = $6, monthly_budget = $7, budget_is_hard = $8
             WHERE project_id = $1 AND id = $2",
            project.id.0,
            id,
            name,
            limits.owner,
            &limits.models,
            limits.requests_per_minute,
            limits.monthly_budget.map(|budget| budget.0),
            !limits.budget_is_soft,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Gives the key a new secret, which is returned. Its limits and its spend stay, even if it was revoked.
    pub async fn replace_key(&mut self, project: &Project, id: Uuid) -> Result<String> {
        let key = random_token(KEY_PREFIX);
        sqlx::query!(
            "UPDATE gateway_keys SET hash = $3, hint = $4, revoked_at = NULL WHERE project_id = $1 AND id = $2",
            project.id.0,
            id,
            &digest(&key)[..],
            &key[key.len() - 4..],
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(key)
    }

    /// Revokes a member's keys in all projects but these. Returns how many that was.
    pub async fn revoke_keys_of(&mut self, member: Uuid, except_in: &[Uuid]) -> Result<u64> {
        let revoking = sqlx::query!(
            "UPDATE gateway_keys SET revoked_at = now() WHERE member_id = $1 AND revoked_at IS NULL AND project_id <> ALL($2)",
            member,
            except_in,
        );
        Ok(revoking.execute(&mut *self.tx).await?.rows_affected())
    }

    pub async fn count_live_keys(&mut self, project: &Project) -> Result<usize> {
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM gateway_keys
               WHERE project_id = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())"#,
            project.id.0,
        );
        Ok(count.fetch_one(&mut *self.tx).await? as usize)
    }

    /// All, or only the key with this id or the keys of the member with it. Live keys come first.
    pub async fn keys(&mut self, project: &Project, only: Option<Uuid>) -> Result<Vec<GatewayKey>> {
        let keys = sqlx::query_as!(
            GatewayKey,
            r#"SELECT k.id, k.name, k.kind AS "kind: KeyKind", k.hint, k.source, k.requests_per_minute,
                      (k.monthly_budget / 1e9)::float8 AS monthly_budget_usd,
                      (coalesce(s.priced, 0) / 1e9)::float8 AS "spent_usd!", (coalesce(s.assumed, 0) / 1e9)::float8 AS "assumed_usd!",
                      k.created_at, k.expires_at, k.revoked_at, k.budget_is_hard AS hard, m.email AS "person?", k.member_id AS owner, k.models
               FROM gateway_keys k LEFT JOIN members m ON m.id = k.member_id,
                    LATERAL (SELECT sum(priced) AS priced, sum(assumed) AS assumed FROM daily_spend
                             WHERE payer = k.id::text AND day >= this_month() AND day < this_month() + interval '1 month') s
               WHERE k.project_id = $1 AND ($2::uuid IS NULL OR $2 IN (k.id, k.member_id))
               ORDER BY k.revoked_at IS NOT NULL, k.id"#,
            project.id.0,
            only,
        );
        Ok(keys.fetch_all(&mut *self.tx).await?)
    }

    pub async fn revoke_key(&mut self, project: &Project, id: Uuid) -> Result<()> {
        sqlx::query!("UPDATE gateway_keys SET revoked_at = coalesce(revoked_at, now()) WHERE project_id = $1 AND id = $2", project.id.0, id)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
