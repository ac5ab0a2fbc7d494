//! Cheaper models of the same maker, and what a call would have cost on them.

use std::sync::LazyLock;

use proxium_engine::Profile;
use proxium_engine::cheaper::Choice;
use proxium_engine::ledger::Counts;
use proxium_engine::model::{Capabilities, Family};
use proxium_engine::units::Money;
use proxium_engine::wire::{Effort, Metered};

use crate::names::Name;
use crate::{Pricer, Served, catalogue};

/// The makers' models, oldest first.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let mut models: Vec<Model> = catalogue::makers_models().filter_map(Model::named).collect();
    models.sort_by_key(|model| model.version);
    models
});

struct Model {
    name: String,
    /// The name without its numbers, such as `claude-opus`.
    line: String,
    version: (u8, u8),
}

impl Model {
    fn named(name: &str) -> Option<Self> {
        let words =
            name.split('-').filter(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
        let line = words.collect::<Vec<_>>().join("-");
        Some(Self { name: name.to_owned(), line, version: Capabilities::of(name).version? })
    }

    fn newest_of(line: &str) -> Option<&'static Self> {
        MODELS.iter().rfind(|model| model.line == line)
    }
}

/// A call that has been priced.
pub struct PricedCall<'a> {
    pub model: &'a str,
    pub metered: &'a Metered,
    pub cost: Money,
    pub effort: Option<Effort>,
    pub is_subagent: bool,
}

impl Pricer {
    /// Adds the call to the sums behind the advice on models.
    pub fn count_choices(&self, call: &PricedCall<'_>, counts: &mut Counts) {
        let own = Model::named(&Name::of(&call.model.to_lowercase()).model);
        // In proportion to the list prices, so that a discount holds for both.
        let cheaper = |other: &'static Model| {
            let listed = self.list_cost(&own.as_ref()?.name, call.metered)?;
            let on_other =
                self.list_cost(&other.name, call.metered).filter(|cost| *cost < listed)?;
            Some((other.name.as_str(), call.cost.times(on_other.usd() / listed.usd())))
        };
        let successor = own.as_ref().and_then(|own| {
            Model::newest_of(&own.line).filter(|newest| newest.version > own.version)
        });
        if let Some(instead) = successor.and_then(cheaper) {
            Choice::OlderModel.count(call.cost, Some(instead), counts);
        }
        if call.effort >= Some(Effort::High) {
            Choice::HighEffort.count(call.cost, None, counts);
        }
        if call.is_subagent {
            let line = if Family::of(call.model) == Family::Claude {
                "claude-sonnet"
            } else {
                "gpt-terra"
            };
            Choice::Subagents.count(call.cost, Model::newest_of(line).and_then(cheaper), counts);
        }
    }

    fn list_cost(&self, model: &str, metered: &Metered) -> Option<Money> {
        let served = Served {
            profile: Profile::Generic,
            is_regional: false,
            models: &[model],
            alias: "",
            own: &std::collections::BTreeMap::new(),
        };
        Some(self.listed(served, metered.usage.context(), "")?.price.cost(metered.total()))
    }
}
