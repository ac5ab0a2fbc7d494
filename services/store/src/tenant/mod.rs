//! One organisation's data.

mod alerts;
mod audit;
mod budgets;
mod conversations;
mod grants;
mod keys;
mod members;
mod plan_reuse;
mod prices;
mod projects;
mod proof;
mod providers;
mod pruning;
mod requests;
mod rollups;
mod routes;
mod settings;
mod spend;
mod sso;
mod tokens;

use std::sync::Arc;

use sqlx::{PgConnection, Postgres, Transaction};

pub use alerts::{Alert, AlertSettings, Webhook};
pub use audit::{AuditEntry, AuditFilter, NewAuditEntry};
pub use budgets::{Budget, BudgetScope, Payer};
pub use conversations::ConversationTotals;
pub use grants::Granted;
pub use keys::{GatewayKey, KeyKind, KeyLimits};
pub use members::{LinkPurpose, Member, Role};
pub use plan_reuse::Rescoring;
pub use projects::Project;
pub use proof::ArmRow;
pub use providers::{Provider, ProviderHealth};
pub(crate) use requests::first_id_at;
pub use requests::{LoggedRequest, RequestFilter, RequestOutcome, Sort};
pub use rollups::Rollup;
pub use spend::{Group, MAX_SPEND_ROWS, SpendQuery, SpendRow, SpendSums};
pub use sso::SsoConfig;
pub use tokens::{NewToken, Token, TokenKind};

use crate::{OrgId, Result, Secret, Store};

/// A transaction that can see and change one organisation only. Every query names its tenant, and
/// row-level security stops one that forgets. Dropping it undoes its changes.
pub struct Tenant {
    pub(crate) tx: Transaction<'static, Postgres>,
    pub(crate) org: OrgId,
    pub(crate) secret: Arc<Secret>,
}

impl Store {
    pub async fn tenant(&self, org: OrgId) -> Result<Tenant> {
        let mut tx = self.pool.begin().await?;
        // The default search path has "$user", which would name another schema under this role.
        sqlx::query!(
            "SELECT set_config('role', 'pg_database_owner', true) AS role, set_config('proxium.org', $1, true) AS org,
                    set_config('search_path', $2, true) AS schema, set_config('statement_timeout', '30s', true) AS time_limit",
            org.0.to_string(),
            &*self.schema,
        )
        .fetch_one(&mut *tx)
        .await?;
        Ok(Tenant { tx, org, secret: self.secret.clone() })
    }
}

impl Tenant {
    pub async fn create_organisation(&mut self, name: &str) -> Result<()> {
        sqlx::query!("INSERT INTO organisations (id, name) VALUES ($1, $2)", self.org.0, name)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn rename_organisation(&mut self, name: &str) -> Result<()> {
        sqlx::query!("UPDATE organisations SET name = $2 WHERE id = $1", self.org.0, name)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Waits for this organisation's other changes, so that each sees the one before.
    pub async fn lock_organisation(&mut self) -> Result<()> {
        sqlx::query!("SELECT id FROM organisations WHERE id = $1 FOR NO KEY UPDATE", self.org.0)
            .fetch_optional(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// The confined connection, for showing that the confinement holds.
    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.tx
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.tx.commit().await?)
    }
}
