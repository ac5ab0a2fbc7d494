//! A model's list price at a provider.

use proxium_engine::Profile;

use crate::catalogue::{Rates, rates};
use crate::names::Name;

/// The surcharge for staying in one region.
pub(crate) const REGIONAL: f64 = 1.1;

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
        if !name.is_closed() {
            return None;
        }
        let rates = at(None, &name.model)?;
        let surcharge = if name.is_regional { REGIONAL } else { 1.0 };
        Some(Rates { price: rates.price.times(surcharge, surcharge), ..rates })
    };
    let spellings = if name.is_on_bedrock {
        // Only Bedrock's own spelling tells the region.
        vec![model]
    } else if name.is_fast {
        // The pricer adds fast mode's surcharge, so these must be the standard rates.
        vec![name.model.as_str()]
    } else {
        vec![model, name.model.as_str()]
    };
    spellings.into_iter().find_map(|model| at(provider.as_deref(), model)).or_else(of_maker)
}
