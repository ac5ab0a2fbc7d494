//! The one pricer, for the gateway, the local router and replay.

mod catalogue;
mod file;
mod list;
mod names;
mod successors;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use moka::sync::Cache;
use proxium_engine::Profile;
use proxium_engine::ledger::{Price, Priced, Usage};
use proxium_engine::model::{Capabilities, Family};
use proxium_engine::units::Money;
use proxium_engine::wire::Metered;

use self::catalogue::{Rates, tier_of};
pub use self::file::{BadPriceFile, read_price_file};
use self::names::{FAST_SUFFIX, Name};
pub use self::successors::PricedCall;

/// Anthropic's surcharges, and OpenAI's for a 12-hour write against a 30-minute one. The catalogue has none of them.
const FAST_MODE: f64 = 2.0;
const US_ONLY: f64 = 1.1;
const WRITE_FOR_12_HOURS: f64 = 2.0;
/// No call costs a million dollars, and sums of such costs cannot overflow.
const MAX_COST: Money = Money(1_000_000_000_000_000);

pub struct Pricer {
    from_file: BTreeMap<String, Price>,
    /// By profile, model, tier of context, and service tier.
    listed: Cache<(Profile, String, u64, String), Option<Rates>>,
}

/// Who served a call, under which names.
#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub profile: Profile,
    /// Whether the provider [`is_regional`]. For Bedrock, the model's name tells.
    pub is_regional: bool,
    /// The model's names, the most exact first.
    pub models: &'a [&'a str],
    /// A route's name, which only a price of one's own can be for.
    pub alias: &'a str,
    /// The project's prices, by model in lower case.
    pub own: &'a BTreeMap<String, Price>,
}

impl Served<'_> {
    /// Whether one of the model's names asks for Claude's fast mode.
    fn has_fast_name(&self) -> bool {
        self.models.iter().any(|model| Name::of(&model.to_lowercase()).is_fast)
    }

    /// The factor for staying in one region. OpenAI charges it only from GPT-5.4 on.
    fn regional_surcharge(&self) -> f64 {
        let is_exempt = self.profile == Profile::OpenAi
            && !self
                .models
                .iter()
                .map(|model| Capabilities::of(model))
                .any(|model| model.family == Family::Gpt && model.version >= Some((5, 4)));
        if self.is_regional && !is_exempt { list::REGIONAL } else { 1.0 }
    }
}

/// Whether a provider keeps its calls in one region, and charges more for that.
pub fn is_regional(profile: Profile, base_url: &str, region: Option<&str>) -> bool {
    if profile == Profile::Vertex {
        return region != Some("global");
    }
    let address = base_url.split_once("://").map_or(base_url, |(_, address)| address);
    let host = address.split(['/', ':']).next().unwrap_or_default();
    host.ends_with(".api.openai.com") || host == "us.api.x.ai"
}

impl Default for Pricer {
    fn default() -> Self {
        Self::new(BTreeMap::new())
    }
}

impl Pricer {
    pub fn new(from_file: BTreeMap<String, Price>) -> Self {
        // Some prices follow the time of day.
        Self {
            from_file,
            listed: Cache::builder()
                .max_capacity(4096)
                .time_to_live(Duration::from_secs(60))
                .build(),
        }
    }

    /// A call that has any part with no price has none, and is never taken as free.
    pub fn price(&self, served: Served<'_>, metered: &Metered) -> Option<Priced> {
        let rates = self.rates(served, metered, metered.usage);
        // Other servers write a cost of zero when they do not know it.
        let stated =
            metered.stated_cost.filter(|cost| cost.0 > 0 || served.profile == Profile::OpenRouter);
        if let Some(cost) = stated.map(|cost| cost.min(MAX_COST)) {
            let price =
                rates.map_or_else(|| rates_that_give(cost, metered.usage), |rates| rates.price);
            return Some(Priced { price, cost });
        }
        let rates = rates?;
        let mut cost = if metered.is_free_refusal { Money(0) } else { cost_at(&rates, metered) };
        for iteration in &metered.iterations {
            let other = Served { models: &[&iteration.model], alias: "", ..served };
            let served = if iteration.model.is_empty() { served } else { other };
            cost = cost + self.rates(served, metered, iteration.usage)?.price.cost(iteration.usage);
        }
        Some(Priced { price: rates.price, cost: cost.min(MAX_COST) })
    }

    fn rates(&self, served: Served<'_>, terms: &Metered, usage: Usage) -> Option<Rates> {
        let tier = terms.service_tier.as_str();
        let listed = |tier: &str| self.listed(served, usage.context(), tier);
        // The tier's rates and the standard ones. For a tier that it lacks, the catalogue gives the latter.
        let tier_rates = if tier.is_empty() {
            None
        } else {
            listed(tier).zip(listed("")).filter(|(on_tier, standard)| on_tier != standard)
        };
        let mut is_fast = terms.is_fast || served.has_fast_name();
        let (rates, surcharge) = match (self.own_price(served), tier_rates) {
            (Some((name, price)), _) => {
                // A price that was set for a fast name has the surcharge in it.
                is_fast = is_fast && !Name::of(&name).is_fast;
                let surcharge = tier_rates.map_or(usual_surcharge(tier), |(on_tier, standard)| {
                    on_tier.price.output.usd() / standard.price.output.usd().max(f64::MIN_POSITIVE)
                });
                let has_fees = terms.web_searches + terms.file_searches > 0;
                let fees = has_fees.then(|| listed("")).flatten().unwrap_or_default();
                (Rates { price, reasoning: None, ..fees }, surcharge)
            }
            (None, Some((on_tier, _))) => (on_tier, served.regional_surcharge()),
            (None, None) => (listed("")?, usual_surcharge(tier) * served.regional_surcharge()),
        };
        let surcharge = surcharge
            * if is_fast { FAST_MODE } else { 1.0 }
            * if terms.is_us_only { US_ONLY } else { 1.0 };
        Some(Rates { price: rates.price.times(surcharge, surcharge), ..rates })
    }

    /// The project's or the file's price, with the name that it was set for.
    fn own_price(&self, served: Served<'_>) -> Option<(String, Price)> {
        let mut tables =
            [served.own, &self.from_file].into_iter().filter(|table| !table.is_empty());
        tables.find_map(|table| {
            let spelled =
                || served.models.iter().chain([&served.alias]).map(|name| name.to_lowercase());
            let parsed = || spelled().map(|name| Name::of(&name));
            // An answer to a fast name can name the standard model, so fast names go first.
            let fast = parsed().filter(|name| name.is_fast).map(|name| name.model + FAST_SUFFIX);
            fast.chain(spelled()).chain(parsed().map(|name| name.model)).find_map(|name| {
                let price = *table.get(&name)?;
                Some((name, price))
            })
        })
    }

    fn listed(&self, served: Served<'_>, context_tokens: u64, service_tier: &str) -> Option<Rates> {
        let tokens = tier_of(context_tokens);
        let models = || served.models.iter().filter(|model| !model.is_empty());
        // Only the name that was sent says that it went to Bedrock, and in which region.
        models().filter(|model| model.contains("anthropic.")).chain(models()).find_map(|model| {
            let key = (served.profile, model.to_lowercase(), tokens, service_tier.to_owned());
            self.listed.get_with_by_ref(&key, || {
                list::listed(served.profile, &key.1, tokens, service_tier)
            })
        })
    }
}

/// What OpenAI's service tiers usually cost against the standard one, for a model whose rates on
/// that tier the catalogue lacks.
fn usual_surcharge(service_tier: &str) -> f64 {
    match service_tier {
        "flex" => 0.5,
        "priority" | "fast" => 2.0,
        "ultrafast" => 6.0,
        _ => 1.0,
    }
}

/// The cost of all but the iterations.
fn cost_at(rates: &Rates, metered: &Metered) -> Money {
    let tokens = |rate: Money, count: u64| rate.share(count, 1_000_000);
    let price = rates.price;
    let parts = [
        price.cost(metered.usage),
        tokens(price.cache_write.times(WRITE_FOR_12_HOURS - 1.0), metered.cache_write_12h),
        tokens(rates.reasoning.unwrap_or(price.output) - price.output, metered.reasoning),
        rates.per_request,
        rates.per_web_search.share(metered.web_searches, 1),
        rates.per_file_search.share(metered.file_searches, 1),
    ];
    parts.into_iter().sum()
}

/// The savers need rates. These have the usual proportions.
fn rates_that_give(cost: Money, usage: Usage) -> Price {
    let usual = Price::CAUTIOUS;
    let factor = cost.usd() / usual.cost(usage).usd().max(1e-9);
    usual.times(factor, factor)
}
