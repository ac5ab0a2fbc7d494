//! List prices, from the genai-prices catalogue.

use std::time::Duration;

use genai_prices::{PriceRequest, Usage, UsageKey};
use moka::sync::Cache;
use proxium_engine::Profile;
use proxium_engine::ledger::Price;
use proxium_engine::units::Money;

/// Some rates rise with the context's size, always at a multiple of this.
const TIER_TOKENS: u64 = 8000;
/// Models newer than the catalogue, each with a listed one whose prices their maker says they share.
const SAME_PRICES: [(&str, &str); 1] = [("claude-opus-5-6", "claude-opus-5-5")];

pub struct Catalogue(Cache<(Profile, String, u64), Option<Price>>);

impl Default for Catalogue {
    fn default() -> Self {
        // Some prices follow the time of day.
        Self(Cache::builder().max_capacity(4096).time_to_live(Duration::from_secs(300)).build())
    }
}

impl Catalogue {
    /// The rates for a call with this much input. An unknown model has none, and is never taken as free.
    pub fn price(&self, profile: Profile, model: &str, context_tokens: u64) -> Option<Price> {
        let tokens = context_tokens.max(1).next_multiple_of(TIER_TOKENS);
        self.0.get_with((profile, model.to_owned(), tokens), || {
            let twin = SAME_PRICES.iter().find(|(newer, _)| *newer == model).map(|(_, listed)| *listed);
            [model].into_iter().chain(twin).find_map(|model| rates(profile, model, tokens as f64))
        })
    }
}

/// The catalogue gives totals, not rates, so each rate is read from a call made of one kind of token.
fn rates(profile: Profile, model: &str, tokens: f64) -> Option<Price> {
    let provider = match profile {
        Profile::Generic => None,
        Profile::Gemini => Some("google".to_owned()),
        Profile::Kimi => Some("moonshotai".to_owned()),
        other => Some(other.to_string()),
    };
    let rate = |kinds: &[UsageKey]| {
        let usage: Usage =
            kinds.iter().cloned().chain([UsageKey::INPUT_TOKENS]).map(|kind| (kind, tokens)).collect();
        let mut request = PriceRequest::new(model, &usage);
        request.provider_id = provider.as_deref();
        let priced = genai_prices::calculate(&request).ok()?;
        let total =
            if kinds.contains(&UsageKey::OUTPUT_TOKENS) { priced.output_price } else { priced.input_price };
        Some(Money::from_usd(total / tokens * 1e6))
    };
    Some(Price {
        input: rate(&[])?,
        cache_read: rate(&[UsageKey::CACHE_READ_TOKENS])?,
        cache_write: rate(&[UsageKey::CACHE_WRITE_TOKENS])?,
        cache_write_1h: rate(&[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS])?,
        output: rate(&[UsageKey::OUTPUT_TOKENS])?,
    })
    .filter(|price| *price != Price::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usd(model: &str, context: u64) -> Option<[f64; 5]> {
        let price = Catalogue::default().price(Profile::Generic, model, context)?;
        Some(
            [price.input, price.cache_read, price.cache_write, price.cache_write_1h, price.output]
                .map(Money::usd),
        )
    }

    #[test]
    fn a_known_model_has_a_rate_for_reads_and_for_both_kinds_of_write() {
        assert_eq!(usd("claude-opus-4-5", 1000), Some([5.0, 0.5, 6.25, 10.0, 25.0]));
    }

    #[test]
    fn claude_codes_default_model_has_a_price() {
        assert_eq!(usd("claude-opus-5-6", 1000), Some([4.0, 0.2, 5.0, 8.0, 20.0]));
    }

    #[test]
    fn rates_rise_past_a_tier() {
        assert_eq!(usd("gemini-2.5-pro", 200_000).unwrap()[0], 1.25);
        assert_eq!(usd("gemini-2.5-pro", 200_001).unwrap()[0], 2.5);
    }

    #[test]
    fn an_unknown_model_is_unpriced() {
        assert_eq!(usd("no-such-model", 1000), None);
    }
}
