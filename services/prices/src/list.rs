//! A model's list price at a provider: from the catalogue, or from `newer.json` for models that it lacks.

use std::sync::LazyLock;

use proxium_engine::Profile;
use proxium_engine::ledger::Price;
use serde::Deserialize;

use crate::catalogue::{Rates, rates, tier_of};
use crate::names::Name;

/// Bedrock's and Vertex's surcharge for staying in one region.
pub(crate) const REGIONAL: f64 = 1.1;

/// Its rates are in dollars for a million tokens, on the standard tier with a small context.
#[derive(Deserialize)]
struct Newer {
    model: String,
    /// A model of the catalogue whose fees it shares, and whose rates rise in the same proportions.
    like: String,
    input: f64,
    cache_read: f64,
    cache_write: f64,
    output: f64,
}

static NEWER: LazyLock<Vec<Newer>> =
    LazyLock::new(|| serde_json::from_str(include_str!("newer.json")).unwrap_or_default());

/// `model` is in lower case.
pub(crate) fn listed(
    profile: Profile,
    model: &str,
    context_tokens: u64,
    service_tier: &str,
) -> Option<Rates> {
    let name = Name::of(model);
    let at =
        |provider: Option<&str>, model: &str| rates(provider, model, context_tokens, service_tier);
    let provider = match profile {
        _ if name.is_on_bedrock && name.is_closed() => Some("aws".to_owned()),
        // Anyone can host an open model, at any price.
        Profile::Generic if !name.is_closed() => return None,
        Profile::Generic => None,
        Profile::Bedrock => Some("aws".to_owned()),
        Profile::Gemini | Profile::Vertex => Some("google".to_owned()),
        Profile::Kimi => Some("moonshotai".to_owned()),
        other => Some(other.to_string()),
    };
    let of_maker = || {
        let rates =
            newer(&name.model, context_tokens, service_tier).or_else(|| at(None, &name.model))?;
        let surcharge = if name.is_regional { REGIONAL } else { 1.0 };
        Some(Rates { price: rates.price.times(surcharge, surcharge), ..rates })
    };
    // The catalogue matches by the start of a name, so it could take a newer model for an older one.
    let is_newer = NEWER.iter().any(|newer| newer.model == name.model);
    let of_provider = [model, &name.model]
        .into_iter()
        .filter(|_| !is_newer)
        .take(if name.is_on_bedrock { 1 } else { 2 });
    of_provider
        .filter_map(|model| at(provider.as_deref(), model))
        .next()
        .or_else(|| of_maker().filter(|_| name.is_closed()))
}

fn newer(model: &str, context_tokens: u64, service_tier: &str) -> Option<Rates> {
    let newer = NEWER.iter().find(|newer| newer.model == model)?;
    let base = rates(None, &newer.like, tier_of(0), "")?.price;
    let like = rates(None, &newer.like, context_tokens, service_tier)?;
    let own = Price::from_usd(newer.input, newer.cache_read, newer.cache_write, newer.output, None);
    let price = own.times(
        like.price.input.usd() / base.input.usd(),
        like.price.output.usd() / base.output.usd(),
    );
    Some(Rates { price, ..like })
}
