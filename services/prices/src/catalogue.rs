//! Rates from the genai-prices catalogue. It gives totals, so each rate is read from a call made of one kind of token.

use std::sync::LazyLock;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};
use proxium_engine::ledger::Price;
use proxium_engine::units::Money;

/// The catalogue's data, which `scripts/refresh-prices.py` writes. A test checks that it loads.
const DATA: &str = include_str!("../data/catalogue.json");

static CATALOGUE: LazyLock<Option<Calculator>> = LazyLock::new(|| Calculator::from_json(DATA).ok());

/// Some model's rates rise past each of these sizes of context. A test finds any that the catalogue gains.
pub(crate) const TIER_EDGES: [u64; 7] =
    [32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000];

/// All that one model costs, for one size of context and one service tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rates {
    pub(crate) price: Price,
    /// For a million tokens, where it differs from other output.
    pub(crate) reasoning: Option<Money>,
    pub(crate) per_request: Money,
    pub(crate) per_web_search: Money,
    pub(crate) per_file_search: Money,
}

/// The names of Anthropic's and OpenAI's models.
pub(crate) fn makers_models() -> impl Iterator<Item = &'static str> {
    let sellers = CATALOGUE.iter().flat_map(Calculator::providers);
    let makers = sellers.filter(|seller| ["anthropic", "openai"].contains(&seller.id()));
    makers.flat_map(|maker| maker.models().map(|model| model.id()))
}

/// The largest context that has the same rates as this one, for every model.
pub(crate) fn tier_of(context_tokens: u64) -> u64 {
    TIER_EDGES.into_iter().find(|edge| context_tokens <= *edge).unwrap_or(1_000_000)
}

/// With no `provider`, the model's maker. A model that costs nothing for tokens has none.
pub(crate) fn rates(
    provider: Option<&str>,
    model: &str,
    context_tokens: u64,
    service_tier: &str,
) -> Option<Rates> {
    let catalogue = CATALOGUE.as_ref()?;
    let tokens = context_tokens as f64;
    let with = |kinds: &[UsageKey]| -> Option<PriceCalculation> {
        let usage: Usage = kinds
            .iter()
            .cloned()
            .chain([UsageKey::INPUT_TOKENS])
            .map(|kind| (kind, tokens))
            .collect();
        let mut request = PriceRequest::new(model, &usage);
        request.provider_id = provider;
        request
            .price_context
            .extend((!service_tier.is_empty()).then_some(("service_tier", service_tier)));
        catalogue.calculate(&request).ok()
    };
    let per_million = |usd: f64| Money::from_usd(usd / tokens * 1e6);
    let input_rate = |kinds: &[UsageKey]| Some(per_million(with(kinds)?.input_price));
    let output_rate = |kinds: &[UsageKey]| Some(per_million(with(kinds)?.output_price));
    let plain = with(&[])?;
    let fee = |kind: UsageKey| {
        Some(Money::from_usd((with(&[kind])?.total_price - plain.total_price) / tokens))
    };
    let price = Price {
        input: per_million(plain.input_price),
        cache_read: input_rate(&[UsageKey::CACHE_READ_TOKENS])?,
        cache_write: input_rate(&[UsageKey::CACHE_WRITE_TOKENS])?,
        cache_write_1h: input_rate(&[
            UsageKey::CACHE_WRITE_TOKENS,
            UsageKey::CACHE_WRITE_1H_TOKENS,
        ])?,
        output: output_rate(&[UsageKey::OUTPUT_TOKENS])?,
    };
    let reasoning = output_rate(&[UsageKey::OUTPUT_TOKENS, UsageKey::OUTPUT_REASONING_TOKENS]);
    let rates = Rates {
        price,
        reasoning: reasoning.filter(|rate| *rate != price.output),
        per_request: Money::from_usd(plain.total_price - plain.input_price),
        per_web_search: fee(UsageKey::WEB_SEARCHES)?,
        per_file_search: fee(UsageKey::STORAGE_SEARCHES)?,
    };
    (price != Price::default()).then_some(rates)
}

#[cfg(test)]
mod tests {
    use proxium_engine::wire::{self, Metered};
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn calculate(provider: &str, model: &str, usage: &Usage, tier: &str) -> Option<f64> {
        let request = PriceRequest::new(model, usage).with_provider_id(provider);
        Some(
            CATALOGUE
                .as_ref()?
                .calculate(&request.with_price_context("service_tier", tier))
                .ok()?
                .total_price,
        )
    }

    /// Both sides of each size past which this model's input costs another rate. It does not use `TIER_EDGES`.
    fn around_edges(rate_at: &impl Fn(u64) -> i64, low: u64, high: u64) -> Vec<u64> {
        let middle = low.midpoint(high);
        match high - low {
            _ if rate_at(low) == rate_at(high) => Vec::new(),
            1 => vec![low, high],
            _ => [around_edges(rate_at, low, middle), around_edges(rate_at, middle, high)].concat(),
        }
    }

    fn random_call(random: &mut StdRng, context: u64) -> (Metered, Usage) {
        let cache_read = random.random_range(0..=context);
        let written = random.random_range(0..=context - cache_read);
        let cache_write_1h = random.random_range(0..=written);
        let output = random.random_range(0..50_000);
        let input = context - cache_read - written;
        let metered = Metered {
            usage: wire::Usage {
                input,
                cache_read,
                cache_write: written - cache_write_1h,
                cache_write_1h,
                output,
            },
            reasoning: random.random_range(0..=output),
            web_searches: random.random_range(0..3),
            file_searches: random.random_range(0..3),
            ..Metered::default()
        };
        let counts = [
            (UsageKey::INPUT_TOKENS, context),
            (UsageKey::CACHE_READ_TOKENS, cache_read),
            (UsageKey::CACHE_WRITE_TOKENS, written),
            (UsageKey::CACHE_WRITE_1H_TOKENS, cache_write_1h),
            (UsageKey::OUTPUT_TOKENS, output),
            (UsageKey::OUTPUT_REASONING_TOKENS, metered.reasoning),
            (UsageKey::WEB_SEARCHES, metered.web_searches),
            (UsageKey::STORAGE_SEARCHES, metered.file_searches),
        ];
        (metered, counts.into_iter().map(|(kind, count)| (kind, count as f64)).collect())
    }

    #[test]
    fn every_model_costs_what_the_catalogue_says_on_both_sides_of_each_edge() {
        let random = &mut StdRng::seed_from_u64(1);
        let (mut compared, mut edges) = (0, 0);
        let catalogue = Calculator::from_json(DATA).unwrap();
        for seller in catalogue.providers() {
            for (provider, model) in seller.models().map(|model| (seller.id(), model.id())) {
                let input_cost = |tokens: u64| {
                    calculate(
                        provider,
                        model,
                        &[(UsageKey::INPUT_TOKENS, tokens as f64)].into_iter().collect(),
                        "",
                    )
                };
                let Some(fixed) = input_cost(0) else { continue };
                let rate_at = |tokens: u64| {
                    ((input_cost(tokens).unwrap() - fixed) / tokens as f64 * 1e12).round() as i64
                };
                let around = around_edges(&rate_at, 1000, 2_000_000);
                edges += around.len() / 2;
                for context in around.into_iter().chain([random.random_range(1..600_000)]) {
                    let tier = ["", "flex", "priority"][random.random_range(0..3)];
                    let (metered, usage) = random_call(random, context);
                    let expected = calculate(provider, model, &usage, tier).unwrap();
                    // Some models are free, or are priced by the second or the image.
                    let Some(rates) = rates(Some(provider), model, tier_of(context), tier) else {
                        continue;
                    };
                    let cost = crate::cost_at(&rates, &metered).usd();
                    assert!(
                        (cost - expected).abs() < 1e-7,
                        "{provider} {model} {context}: {cost}, {expected}"
                    );
                    compared += 1;
                }
            }
        }
        assert!(compared > 1200 && edges > 100, "{compared} calls, {edges} edges");
    }
}
