//! A project's own prices.

use proxium_engine::ledger::Price;
use proxium_store::BudgetScope;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Removed, not_found, room_for_one_more};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

const MAX_PRICES: usize = 1000;

/// Set a model's price, in US dollars per million tokens. It wins over the built-in catalogue, and applies
/// to calls from now on.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SetPrice {
    #[schemars(length(min = 1, max = 128))]
    model: String,
    #[schemars(range(min = 0, max = 1_000_000))]
    input: f64,
    #[schemars(range(min = 0, max = 1_000_000))]
    cache_read: f64,
    #[schemars(range(min = 0, max = 1_000_000))]
    cache_write: f64,
    #[schemars(range(min = 0, max = 1_000_000))]
    output: f64,
    /// Default: twice `input`.
    #[schemars(range(min = 0, max = 1_000_000))]
    cache_write_1h: Option<f64>,
    /// Sets it in all of the organisation's projects, and in those that are made later. Default: as it was.
    everywhere: Option<bool>,
}

/// In US dollars per million tokens.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ModelPrice {
    pub(crate) model: String,
    pub(crate) input: f64,
    pub(crate) cache_read: f64,
    pub(crate) cache_write: f64,
    pub(crate) cache_write_1h: f64,
    pub(crate) output: f64,
    /// It is set for all of the organisation's projects.
    pub(crate) everywhere: bool,
}

impl ModelPrice {
    /// For a form: empty while it is the default, so that it goes on following `input`.
    pub(crate) fn own_cache_write_1h(&self) -> String {
        if self.cache_write_1h == 2.0 * self.input {
            String::new()
        } else {
            self.cache_write_1h.to_string()
        }
    }

    pub(super) fn new(model: String, (price, everywhere): (Price, bool)) -> Self {
        Self {
            model,
            input: price.input.usd(),
            cache_read: price.cache_read.usd(),
            cache_write: price.cache_write.usd(),
            cache_write_1h: price.cache_write_1h.usd(),
            output: price.output.usd(),
            everywhere,
        }
    }
}

impl Operation for SetPrice {
    const NAME: &'static str = "set_price";
    const ACCESS: Access = Access::REPLACE;
    type Output = ModelPrice;

    async fn run(self, cx: &mut Context<'_>) -> Result<ModelPrice> {
        check_shared_budgets(cx).await?;
        let model = self.model.to_lowercase();
        let price = Price::from_usd(
            self.input,
            self.cache_read,
            self.cache_write,
            self.output,
            self.cache_write_1h,
        );
        let mut others = cx.tenant.prices(&cx.project).await?;
        let before = others.remove(&model).map(|old| ModelPrice::new(model.clone(), old));
        room_for_one_more(others.len(), MAX_PRICES, "model", "prices")?;
        let everywhere =
            self.everywhere.unwrap_or(before.as_ref().is_some_and(|old| old.everywhere));
        if everywhere {
            check_other_projects(&model, price, cx).await?;
        }
        cx.tenant.set_price(&cx.project, &model, &price, everywhere).await?;
        let after = ModelPrice::new(model, (price, everywhere));
        cx.changed(&after.model, before, &after);
        Ok(after)
    }

    fn summary(price: &ModelPrice) -> String {
        format!(
            "{} costs ${} in and ${} out, per million tokens.",
            price.model, price.input, price.output
        )
    }
}

/// A project's prices decide how fast it spends a budget that it shares with others.
async fn check_shared_budgets(cx: &mut Context<'_>) -> Result<()> {
    if cx.tenant.budgets(None).await?.iter().any(|budget| budget.scope != BudgetScope::Project) {
        cx.needs_whole_organisation(
            "change a price while the organisation or a person has a budget",
        )?;
    }
    Ok(())
}

async fn check_other_projects(model: &str, price: Price, cx: &mut Context<'_>) -> Result<()> {
    cx.needs_whole_organisation("change a price for all projects")?;
    let mut differing = Vec::new();
    for project in cx.projects.iter().filter(|project| project.id != cx.project.id) {
        let mut others = cx.tenant.prices(project).await?;
        differing.extend(
            others
                .remove(model)
                .filter(|(own, is_shared)| *own != price && !is_shared)
                .map(|_| project.name.clone()),
        );
        room_for_one_more(others.len(), MAX_PRICES, "everywhere", "prices in a project")?;
    }
    if !differing.is_empty() {
        cx.require_confirmation(format!(
            "This replaces the price that {model} has in: {}.",
            differing.join(", ")
        ));
    }
    Ok(())
}

/// Delete a price, so that the catalogue's applies again. One that was set for all projects goes from all.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DeletePrice {
    #[schemars(length(min = 1, max = 128))]
    model: String,
}

impl Operation for DeletePrice {
    const NAME: &'static str = "delete_price";
    const ACCESS: Access = Access::REPLACE;
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        check_shared_budgets(cx).await?;
        let model = self.model.to_lowercase();
        let before = cx
            .tenant
            .prices(&cx.project)
            .await?
            .remove(&model)
            .ok_or_else(|| not_found("price", "model"))?;
        let before = ModelPrice::new(model.clone(), before);
        if before.everywhere {
            cx.needs_whole_organisation("change a price for all projects")?;
        }
        cx.tenant.delete_price(&cx.project, &model, before.everywhere).await?;
        cx.changed(&model, before, ());
        Ok(Removed { removed: model })
    }

    fn summary(gone: &Removed) -> String {
        format!("The price of {} is deleted.", gone.removed)
    }
}
