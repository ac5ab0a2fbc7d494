//! The price of a recorded step.

use std::collections::BTreeMap;

use proxium_engine::Profile;
use proxium_engine::ledger::{Counts, Price, Priced, label};
use proxium_engine::units::Money;
use proxium_engine::wire::Metered;
use proxium_prices::{PricedCall, Pricer, Served};

use crate::{Run, Step};

#[derive(Debug, thiserror::Error)]
#[error("--price-as: the model `{0}` has no known price; give it one with --prices")]
pub struct UnpricedModel(String);

#[derive(Default)]
pub struct Pricing {
    pricer: Pricer,
    /// Every call is priced as this model.
    pub(crate) as_model: Option<String>,
}

impl Pricing {
    pub fn new(
        own: BTreeMap<String, Price>,
        as_model: Option<String>,
    ) -> Result<Self, UnpricedModel> {
        let pricing = Self {
            pricer: Pricer::new(own),
            as_model: as_model.map(|model| model.trim().to_owned()),
        };
        match &pricing.as_model {
            Some(model) if pricing.price(model, &Metered::default()).is_none() => {
                Err(UnpricedModel(label(model)))
            }
            _ => Ok(pricing),
        }
    }

    pub(crate) fn of(&self, step: &Step) -> Option<Priced> {
        let Some(model) = &self.as_model else {
            return self.price(&label(step.model.trim()), &step.metered);
        };
        let mut metered = Metered { stated_cost: None, ..step.metered.clone() };
        metered.iterations.iter_mut().for_each(|iteration| iteration.model.clear());
        self.price(model, &metered)
    }

    pub(crate) fn count_choices(&self, run: &Run, step: &Step, cost: Money, counts: &mut Counts) {
        let call = PricedCall {
            model: self.as_model.as_ref().unwrap_or(&step.model),
            metered: &step.metered,
            cost,
            effort: step.effort,
            is_subagent: run.is_subagent,
        };
        self.pricer.count_choices(&call, counts);
    }

    fn price(&self, model: &str, metered: &Metered) -> Option<Priced> {
        self.pricer.price(
            Served {
                is_regional: false,
                profile: maker_of(model),
                models: &[model],
                alias: "",
                own: &BTreeMap::new(),
            },
            metered,
        )
    }
}

/// A transcript does not name its provider. These makers sell their open models themselves.
fn maker_of(model: &str) -> Profile {
    match model.split('-').next().unwrap_or_default() {
        "deepseek" => Profile::DeepSeek,
        "kimi" | "moonshot" => Profile::Kimi,
        family if family.ends_with("stral") => Profile::Mistral,
        _ => Profile::Generic,
    }
}
