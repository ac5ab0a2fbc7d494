//! Budgets for the organisation, a project, a team or a person. A key has its own.

use proxium_engine::units::Money;
use proxium_pages::show::Dollars;
use proxium_store::{Budget, BudgetPeriod, BudgetScope, Payer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::members::member_at;
use super::paging::{Listed, Paging};
use super::{Removed, not_found, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

const EVERYONE: &str = "*";
const MAX_BUDGETS: usize = 20_000;

/// List the budgets of the organisation, its projects, its teams and its people, with what is left of each. A token
/// or role that is limited to some projects sees only theirs, and the role `member` only their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListBudgets {
    /// Only yours and your team's. Everyone's default then shows your spend.
    own: Option<bool>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Budgets {
    pub(crate) budgets: Vec<Budget>,
    pub(crate) next_cursor: Option<String>,
}

impl Listed for Budget {
    fn cursor(&self) -> String {
        format!("{} {} {}", self.scope, self.period, self.name)
    }

    fn names(&self) -> Vec<Option<&str>> {
        vec![Some(&self.name)]
    }
}

impl Operation for ListBudgets {
    const NAME: &'static str = "list_budgets";
    const ACCESS: Access = Access::READ_OWN;
    type Output = Budgets;

    async fn run(self, cx: &mut Context<'_>) -> Result<Budgets> {
        let me = cx.who.member;
        let only_own = self.own == Some(true) || cx.who.only_person().is_some();
        let mut budgets = cx.tenant.budgets(only_own.then_some(me)).await?;
        if only_own {
            let team = cx
                .tenant
                .members()
                .await?
                .into_iter()
                .find(|member| member.id == me)
                .and_then(|member| member.team);
            budgets.retain(|Budget { payer, .. }| {
                payer.member == Some(me) || (team.is_some() && payer.team == team)
            });
        } else if cx.who.is_limited_to_projects() {
            let is_seen = |id| cx.projects.iter().any(|project| project.id.0 == id);
            budgets.retain(|Budget { payer, .. }| {
                payer.member == Some(me) || payer.project.is_some_and(is_seen)
            });
        }
        Ok(Budgets { next_cursor: self.paging.cut(&mut budgets, cx.interface)?, budgets })
    }

    fn summary(list: &Budgets) -> String {
        format!("Budgets on this page: {}.", list.budgets.len())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Whose {
    /// A person's budget covers their keys and sign-ins, in all projects. A team's covers its members'.
    scope: BudgetScope,
    /// With the scope `person`: a member's address, or `*` for each person who has no budget of their own.
    #[schemars(length(min = 1, max = 254))]
    person: Option<String>,
    /// With the scope `team`: its name.
    #[schemars(length(min = 1, max = 128))]
    team: Option<String>,
}

impl Whose {
    async fn payer(&self, cx: &mut Context<'_>) -> Result<Payer> {
        if self.scope != BudgetScope::Project {
            cx.needs_whole_organisation("change a budget that reaches beyond them")?;
        }
        for (scope, given) in [(BudgetScope::Person, &self.person), (BudgetScope::Team, &self.team)]
        {
            if given.is_some() != (self.scope == scope) {
                let problem = if given.is_some() { "is only for" } else { "is needed for" };
                return Err(Error::invalid(
                    &scope.to_string(),
                    format!("{problem} a {scope}'s budget"),
                ));
            }
        }
        let member = match self.person.as_deref() {
            None | Some(EVERYONE) => None,
            Some(person) => Some(member_at(cx, person).await?.id),
        };
        let project = (self.scope == BudgetScope::Project).then_some(cx.project.id.0);
        Ok(Payer { project, team: self.team.clone(), member })
    }

    /// One for each period at most.
    async fn budgets(&self, payer: &Payer, cx: &mut Context<'_>) -> Result<Vec<Budget>> {
        let mut budgets = cx.tenant.budgets(None).await?;
        budgets.retain(|budget| budget.scope == self.scope && budget.payer == *payer);
        Ok(budgets)
    }
}

/// Set a budget for each day, week or month, in UTC. All pods share it, and the period's spend so far counts. A payer
/// can have one for each kind of period.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetBudget {
    #[serde(flatten)]
    whose: Whose,
    /// A week starts on Monday. Default: month.
    period: Option<BudgetPeriod>,
    #[schemars(range(min = 0, max = 1_000_000_000))]
    usd: Option<f64>,
    /// Another way to give a month's `usd`.
    #[schemars(range(min = 0, max = 1_000_000_000))]
    monthly_usd: Option<f64>,
    /// Whether calls are refused once it is spent. A soft one only gives alerts. Default: true.
    hard: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct BudgetInForce {
    #[serde(flatten)]
    budget: Budget,
    warnings: Vec<String>,
}

impl Operation for SetBudget {
    const NAME: &'static str = "set_budget";
    const ACCESS: Access = Access::REPLACE;
    type Output = BudgetInForce;

    async fn run(self, cx: &mut Context<'_>) -> Result<BudgetInForce> {
        let (whose, period) = (&self.whose, self.period.unwrap_or_default());
        let amount = match (self.usd, self.monthly_usd) {
            (Some(usd), None) => usd,
            (None, Some(usd)) if period == BudgetPeriod::Month => usd,
            (None, None) => {
                return Err(Error::invalid("usd", "is required: the amount for each period"));
            }
            _ => {
                return Err(Error::invalid(
                    "monthly_usd",
                    "cannot be given beside another amount or period; give only `usd`",
                ));
            }
        };
        let payer = whose.payer(cx).await?;
        let before =
            whose.budgets(&payer, cx).await?.into_iter().find(|budget| budget.period == period);
        let mut warnings = Vec::new();
        if let Some(team) = &payer.team {
            room_for_one_more(
                cx.tenant.budgets(None).await?.len(),
                MAX_BUDGETS,
                "team",
                "budgets",
            )?;
            if cx.tenant.members().await?.iter().all(|member| member.team != payer.team) {
                warnings.push(format!(
                    "Nobody is in a team named {team} yet, so this does nothing so far."
                ));
            }
        }
        cx.tenant
            .set_budget(
                (whose.scope, &payer),
                period,
                Money::from_usd(amount),
                self.hard.unwrap_or(true),
            )
            .await?;
        let after =
            whose.budgets(&payer, cx).await?.into_iter().find(|budget| budget.period == period);
        let budget = after.ok_or_else(|| not_found("budget", "scope"))?;
        if budget.hard && budget.left_usd == 0.0 {
            let spent = (budget.spent_usd + budget.assumed_usd).dollars();
            cx.require_confirmation(format!(
                "{} has spent {spent} this {period}, so its calls are refused at once.",
                budget.name
            ));
        }
        cx.changed(&budget.name, before.map(|before| before.settings()), budget.settings());
        Ok(BudgetInForce { budget, warnings })
    }

    fn summary(BudgetInForce { budget, warnings }: &BudgetInForce) -> String {
        let kind = if budget.hard { "hard" } else { "soft" };
        let size = format!("a {kind} budget of {} a {}", budget.usd.dollars(), budget.period);
        let said = match budget.name.as_str() {
            EVERYONE => format!("Each person with none of their own has {size}."),
            name => format!("{name} has {size}, and has spent {}.", budget.spent_usd.dollars()),
        };
        warnings.iter().fold(said, |said, warning| said + " " + warning)
    }
}

/// Delete a budget.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeleteBudget {
    #[serde(flatten)]
    whose: Whose,
    /// It is needed only if there are several.
    period: Option<BudgetPeriod>,
}

impl Operation for DeleteBudget {
    const NAME: &'static str = "delete_budget";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let payer = self.whose.payer(cx).await?;
        let mut found = self.whose.budgets(&payer, cx).await?;
        found.retain(|budget| self.period.is_none_or(|period| period == budget.period));
        if found.len() > 1 {
            return Err(Error::invalid("period", "is needed, since there are budgets for several"));
        }
        let before = found.pop().ok_or_else(|| not_found("budget", "scope"))?;
        cx.tenant.delete_budget(&before).await?;
        cx.changed(&before.name, before.settings(), ());
        Ok(Removed { removed: before.name })
    }

    fn summary(gone: &Removed) -> String {
        format!("The budget of {} is deleted.", gone.removed)
    }
}
