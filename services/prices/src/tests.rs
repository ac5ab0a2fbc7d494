//! Surcharges that depend on where a call went, and under which names.

use super::*;

static NO_PRICES: BTreeMap<String, Price> = BTreeMap::new();

fn served<'a>(profile: Profile, models: &'a [&'a str]) -> Served<'a> {
    Served { profile, is_regional: false, models, alias: "", own: &NO_PRICES }
}

/// A call with 100,000 tokens of input and 10,000 of output.
fn call() -> Metered {
    Usage { input: 100_000, output: 10_000, ..Usage::default() }.into()
}

fn on_tier(tier: &str) -> Metered {
    Metered { service_tier: tier.to_owned(), ..call() }
}

#[track_caller]
fn assert_usd(served: Served<'_>, metered: &Metered, expected: f64) {
    let usd = Pricer::default().price(served, metered).unwrap().cost.usd();
    assert!((usd - expected).abs() < 1e-6, "{:?}: {usd}, and not {expected}", served.models);
}

#[test]
fn a_tier_costs_the_catalogues_rates_or_else_its_usual_multiple() {
    assert_usd(served(Profile::OpenAi, &["gpt-6-astra"]), &call(), 1.5);
    assert_usd(served(Profile::OpenAi, &["gpt-6-astra"]), &on_tier("ultrafast"), 9.0);
    assert_usd(served(Profile::Azure, &["gpt-6-astra"]), &on_tier("priority"), 3.0);
    assert_usd(served(Profile::OpenAi, &["gpt-5.5"]), &on_tier("priority"), 2.0);
    // This model's rate for the tier depends on the date.
    let listed = catalogue::rates(None, "gpt-6.2-astra", 100_000, "ultrafast").unwrap();
    let expected = listed.price.cost(call().usage).usd();
    assert_usd(served(Profile::OpenAi, &["gpt-6.2-astra"]), &on_tier("ultrafast"), expected);
}

#[test]
fn fast_mode_doubles_the_price_once_whether_a_name_or_the_usage_tells_of_it() {
    for metered in [call(), Metered { is_fast: true, ..call() }] {
        assert_usd(served(Profile::Azure, &["claude-opus-5-5-fast"]), &metered, 1.2);
        let answered_and_sent = ["claude-opus-5-5", "claude-opus-5-5-fast"];
        assert_usd(served(Profile::Azure, &answered_and_sent), &metered, 1.2);
        assert_usd(served(Profile::OpenRouter, &["anthropic/claude-opus-5-fast"]), &metered, 1.5);
    }
    assert_usd(served(Profile::Azure, &["claude-opus-5-5", "claude-fast"]), &call(), 0.6);
}

#[test]
fn an_own_price_is_doubled_for_fast_mode_unless_it_was_set_for_the_fast_name() {
    let models = ["claude-opus-5-5", "claude-opus-5-5-fast"];
    let price = |input: f64| Price::from_usd(input, 0.0, 0.0, 0.0, None);
    let mut own = BTreeMap::from([(models[0].to_owned(), price(1.0))]);
    assert_usd(Served { own: &own, ..served(Profile::Azure, &models) }, &call(), 0.2);
    own.insert(models[1].to_owned(), price(3.0));
    assert_usd(Served { own: &own, ..served(Profile::Azure, &models) }, &call(), 0.3);
}

#[test]
fn a_regional_host_costs_a_tenth_more_except_for_openais_older_models() {
    for (profile, base_url, region, model, usd) in [
        (Profile::OpenAi, "https://api.openai.com/v1", None, "gpt-6.3-astra", 1.2),
        (Profile::OpenAi, "https://eu.api.openai.com/v1", None, "gpt-6.3-astra", 1.32),
        (Profile::OpenAi, "https://us.api.openai.com/v1", None, "gpt-4.1", 0.28),
        (Profile::Vertex, "https://example.com/v1", Some("global"), "claude-opus-5-5", 0.6),
        (Profile::Vertex, "https://example.com/v1", Some("us-east5"), "claude-opus-5-5", 0.66),
    ] {
        let is_regional = is_regional(profile, base_url, region);
        assert_usd(Served { is_regional, ..served(profile, &[model]) }, &call(), usd);
    }
    assert!(is_regional(Profile::Generic, "https://us.api.x.ai/v1", None));
    assert!(!is_regional(Profile::Generic, "https://example.com/eu.api.openai.com", None));
}
