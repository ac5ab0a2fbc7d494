//! The budgets of the organisation, its projects and its people.

use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;
use uuid::Uuid;

use crate::pod::announce;
use crate::{BudgetScope, Result, Tenant};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Budget {
    #[serde(skip)]
    pub payer: Uuid,
    pub scope: BudgetScope,
    /// The organisation's or the project's name, or the person's address.
    pub name: String,
    pub monthly_usd: f64,
    /// Calls are refused once it is spent. A soft one only gives alerts.
    pub hard: bool,
    /// In this calendar month, in UTC. Calls with no known price count at a cautious rate.
    pub spent_usd: f64,
}

impl Budget {
    /// What a person sets, without what calls change.
    pub fn settings(&self) -> serde_json::Value {
        serde_json::json!({"scope": self.scope, "monthly_usd": self.monthly_usd, "hard": self.hard})
    }
}

impl Tenant {
    pub async fn budgets(&mut self) -> Result<Vec<Budget>> {
        let rows = sqlx::query!(
            r#"SELECT b.id, to_jsonb(scope) AS "scope!: Json<BudgetScope>", coalesce(p.name, m.email, o.name) AS "name!", monthly, is_hard,
                      CASE WHEN month = this_month() THEN spent ELSE 0 END AS "spent!"
               FROM budgets b JOIN organisations o ON o.id = b.org_id
               LEFT JOIN projects p ON p.id = b.project_id LEFT JOIN members m ON m.id = b.member_id
               WHERE b.org_id = $1 ORDER BY b.member_id IS NOT NULL, b.project_id IS NOT NULL, 3"#,
            self.org.0,
        );
        let budgets = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| Budget {
            payer: row.id,
            scope: row.scope.0,
            name: row.name,
            monthly_usd: Money(row.monthly).usd(),
            hard: row.is_hard,
            spent_usd: Money(row.spent).usd(),
        });
        Ok(budgets.collect())
    }

    /// `payer` is the id of the organisation, project or member. A new budget starts with this month's spend so far.
    pub async fn set_budget(
        &mut self,
        scope: BudgetScope,
        payer: Uuid,
        monthly: Money,
        is_hard: bool,
    ) -> Result<()> {
        sqlx::query!(
            r#"INSERT INTO budgets (id, org_id, project_id, member_id, scope, monthly, is_hard, month, spent)
               SELECT $1, $2, $3, $4, $5::jsonb #>> '{}', $6, $7, this_month(), least(coalesce(sum(cost + coalesce(assumed, 0)), 0), 1e18)
               FROM spend
               WHERE project_id = ANY(ARRAY(SELECT id FROM projects WHERE org_id = $2 AND coalesce($3, id) = id))
                 AND grain_seconds = 86400 AND bucket >= this_month()::timestamp AT TIME ZONE 'UTC'
                 AND ($4::uuid IS NULL OR person = (SELECT email FROM members WHERE id = $4))
               ON CONFLICT (id) DO UPDATE SET monthly = excluded.monthly, is_hard = excluded.is_hard"#,
            payer,
            self.org.0,
            (scope == BudgetScope::Project).then_some(payer),
            (scope == BudgetScope::Person).then_some(payer),
            Json(scope) as _,
            monthly.0,
            is_hard,
        )
        .execute(&mut *self.tx)
        .await?;
        self.announce_every_project().await
    }

    pub async fn delete_budget(&mut self, payer: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM budgets WHERE org_id = $1 AND id = $2", self.org.0, payer)
            .execute(&mut *self.tx)
            .await?;
        self.announce_every_project().await
    }

    /// The table has no trigger for this, since every call changes it.
    async fn announce_every_project(&mut self) -> Result<()> {
        let projects: Vec<Uuid> =
            self.projects().await?.iter().map(|project| project.id.0).collect();
        announce(&mut self.tx, &projects).await
    }
}
