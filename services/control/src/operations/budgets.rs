//! Budgets for the organisation, a project or a person. A key has its own.

use proxium_engine::units::Money;
use proxium_pages::show::Dollars;
use proxium_store::{Budget, BudgetScope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::members::member_at;
use super::{Removed, not_found};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// List the budgets of the organisation, its projects and its people, with this month's spend. A token or role that is
/// limited to some projects sees only theirs.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListBudgets {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Budgets {
    pub(crate) budgets: Vec<Budget>,
}

impl Operation for ListBudgets {
    const NAME: &'static str = "list_budgets";
    const ACCESS: Access = Access::READ;
    type Output = Budgets;

    async fn run(self, cx: &mut Context<'_>) -> Result<Budgets> {
        let mut budgets = cx.tenant.budgets().await?;
        let is_own = |payer: Uuid| {
            payer == cx.who.member || cx.projects.iter().any(|project| project.id.0 == payer)
        };
        budgets.retain(|budget| !cx.who.is_limited_to_projects() || is_own(budget.payer));
        Ok(Budgets { budgets })
    }

    fn summary(list: &Budgets) -> String {
        format!("Budgets: {}.", list.budgets.len())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Payer {
    /// A person's budget covers the keys that they own, in all projects.
    scope: BudgetScope,
    /// With the scope `person`: a member's address.
    #[schemars(length(min = 1, max = 254))]
    person: Option<String>,
}

impl Payer {
    async fn id(&self, cx: &mut Context<'_>) -> Result<Uuid> {
        if self.scope != BudgetScope::Project {
            cx.needs_whole_organisation("change a budget that reaches beyond them")?;
            cx.changes_every_project = true;
        }
        match (self.scope, &self.person) {
            (BudgetScope::Person, Some(person)) => Ok(member_at(cx, person).await?.id),
            (BudgetScope::Person, None) => {
                Err(Error::invalid("person", "is needed for a person's budget"))
            }
            (_, Some(_)) => Err(Error::invalid("person", "is only for a person's budget")),
            (BudgetScope::Project, None) => Ok(cx.project.id.0),
            (BudgetScope::Organisation, None) => Ok(cx.who.org.0),
        }
    }
}

async fn budget_of(payer: Uuid, cx: &mut Context<'_>) -> Result<Option<Budget>> {
    Ok(cx.tenant.budgets().await?.into_iter().find(|budget| budget.payer == payer))
}

/// Set a budget for each calendar month, in UTC. All pods share it, and this month's spend so far counts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetBudget {
    #[serde(flatten)]
    payer: Payer,
    #[schemars(range(min = 0, max = 1_000_000_000))]
    monthly_usd: f64,
    /// Whether calls are refused once it is spent. A soft one only gives alerts. Default: true.
    hard: Option<bool>,
}

impl Operation for SetBudget {
    const NAME: &'static str = "set_budget";
    const ACCESS: Access = Access::REPLACE;
    type Output = Budget;

    async fn run(self, cx: &mut Context<'_>) -> Result<Budget> {
        let payer = self.payer.id(cx).await?;
        let before = budget_of(payer, cx).await?;
        cx.tenant
            .set_budget(
                self.payer.scope,
                payer,
                Money::from_usd(self.monthly_usd),
                self.hard.unwrap_or(true),
            )
            .await?;
        let after = budget_of(payer, cx).await?.ok_or_else(|| not_found("budget", "scope"))?;
        if after.hard && after.spent_usd >= after.monthly_usd {
            cx.require_confirmation(format!(
                "{} has spent {} this month, so its calls are refused at once.",
                after.name,
                after.spent_usd.dollars()
            ));
        }
        cx.changed(&after.name, before.map(|budget| budget.settings()), after.settings());
        Ok(after)
    }

    fn summary(budget: &Budget) -> String {
        let kind = if budget.hard { "hard" } else { "soft" };
        format!(
            "{} has a {kind} budget of {} a month, and has spent {}.",
            budget.name,
            budget.monthly_usd.dollars(),
            budget.spent_usd.dollars()
        )
    }
}

/// Delete a budget.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteBudget {
    #[serde(flatten)]
    payer: Payer,
}

impl Operation for DeleteBudget {
    const NAME: &'static str = "delete_budget";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let payer = self.payer.id(cx).await?;
        let before = budget_of(payer, cx).await?.ok_or_else(|| not_found("budget", "scope"))?;
        cx.tenant.delete_budget(payer).await?;
        cx.changed(&before.name, before.settings(), ());
        Ok(Removed { removed: before.name })
    }

    fn summary(gone: &Removed) -> String {
        format!("The budget of {} is deleted.", gone.removed)
    }
}
