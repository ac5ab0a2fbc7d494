//! The budgets of the organisation, its projects, its teams and its people.

use chrono::{DateTime, Utc};
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use strum::Display;
use uuid::Uuid;

use crate::{BudgetPeriod, Result, Tenant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum BudgetScope {
    Organisation,
    Project,
    Team,
    Person,
}

/// Whom a budget is for. A person's with no `member` is everyone's default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Payer {
    pub project: Option<Uuid>,
    pub team: Option<String>,
    pub member: Option<Uuid>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Budget {
    #[serde(skip)]
    pub payer: Payer,
    pub scope: BudgetScope,
    /// Of the organisation, project or team; a person's address; or `*` for everyone's default.
    pub name: String,
    pub period: BudgetPeriod,
    /// For each period.
    pub usd: f64,
    /// What that comes to in a month, taken as 30 days.
    pub monthly_usd: f64,
    /// Calls are refused once it is spent. A soft one only gives alerts.
    pub hard: bool,
    /// In this period. Everyone's default has no spend of its own.
    pub spent_usd: f64,
    /// What calls with no known price count against it beside that, at a cautious rate.
    pub assumed_usd: f64,
    pub left_usd: f64,
    pub renews_at: DateTime<Utc>,
}

impl Budget {
    /// What a person sets, without what calls change.
    pub fn settings(&self) -> serde_json::Value {
        serde_json::json!({"scope": self.scope, "period": self.period, "usd": self.usd, "hard": self.hard})
    }
}

impl Tenant {
    /// Those that were set, and the default as it applies to `member`.
    pub async fn budgets(&mut self, member: Option<Uuid>) -> Result<Vec<Budget>> {
        let rows = sqlx::query!(
            r#"SELECT b.project_id, b.team, b.member_id, to_jsonb(scope) AS "scope!: Json<BudgetScope>",
                      coalesce(p.name, m.email, b.team, CASE scope WHEN 'person' THEN '*' ELSE o.name END) AS "name!",
                      to_jsonb(period) AS "period!: Json<BudgetPeriod>", amount AS "amount!", is_hard AS "is_hard!",
                      priced AS "priced!", assumed AS "assumed!"
               FROM budgets_in_force b JOIN organisations o ON o.id = b.org_id
                    LEFT JOIN projects p ON p.id = b.project_id LEFT JOIN members m ON m.id = b.member_id
               WHERE b.org_id = $1 AND scope <> 'key' AND (NOT is_default OR b.member_id = $2)
               ORDER BY array_position(ARRAY['organisation', 'project', 'team', 'person'], scope), 5, period"#,
            self.org.0,
            member,
        );
        let budgets = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| {
            let (amount, period) = (Money(row.amount), row.period.0);
            let days = match period {
                BudgetPeriod::Day => 1,
                BudgetPeriod::Week => 7,
                BudgetPeriod::Month => 30,
            };
            Budget {
                payer: Payer { project: row.project_id, team: row.team, member: row.member_id },
                scope: row.scope.0,
                name: row.name,
                period,
                usd: amount.usd(),
                monthly_usd: amount.share(30, days).usd(),
                hard: row.is_hard,
                spent_usd: Money(row.priced).usd(),
                assumed_usd: Money(row.assumed).usd(),
                left_usd: Money((row.amount - row.priced - row.assumed).max(0)).usd(),
                renews_at: period.renews_at(Utc::now()),
            }
        });
        Ok(budgets.collect())
    }

    pub async fn set_budget(
        &mut self,
        (scope, payer): (BudgetScope, &Payer),
        period: BudgetPeriod,
        amount: Money,
        is_hard: bool,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO budgets (org_id, scope, project_id, team, member_id, period, monthly, is_hard)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (payer_id, period) DO UPDATE SET monthly = excluded.monthly, is_hard = excluded.is_hard",
            self.org.0,
            scope.to_string(),
            payer.project,
            payer.team,
            payer.member,
            period.to_string(),
            amount.0,
            is_hard,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn delete_budget(&mut self, budget: &Budget) -> Result<()> {
        sqlx::query!(
            "DELETE FROM budgets WHERE org_id = $1 AND scope = $2 AND period = $3
               AND (project_id, team, member_id) IS NOT DISTINCT FROM ($4::uuid, $5::text, $6::uuid)",
            self.org.0,
            budget.scope.to_string(),
            budget.period.to_string(),
            budget.payer.project,
            budget.payer.team,
            budget.payer.member,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
