//! A provider with the model to ask it for, and what a call there costs.

use std::sync::Arc;

use proxium_engine::Profile;
use proxium_engine::ledger::{Priced, label};
use proxium_engine::wire::Metered;
use proxium_prices::{Pricer, Served, is_regional};

use crate::call::Caller;
use crate::tenants::{Project, Provider};

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) provider: Arc<Provider>,
    pub(crate) model: String,
    /// Another target is listed before it in its route.
    pub(crate) is_fallback: bool,
    /// The agent has sent its own credential for this target, if it has one. That never holds for a fallback.
    pub(crate) may_get_own_credential: bool,
    /// 0 if it has none.
    pub(super) weight: u16,
    /// Present if the target stands in for the one that a subagent asked for.
    pub(crate) stand_in: Option<Arc<StandIn>>,
}

pub(crate) struct StandIn {
    /// The cheaper model, as the settings name it.
    pub(crate) model: String,
    pub(crate) instead_of: Target,
}

impl Target {
    pub(crate) fn first(caller: &Caller, provider: &Arc<Provider>, model: &str) -> Self {
        let may_get_own_credential = caller.sends_own_credential && provider.config.passthrough;
        Self { is_fallback: false, may_get_own_credential, ..Self::fallback(provider, model) }
    }

    pub(super) fn fallback(provider: &Arc<Provider>, model: &str) -> Self {
        Self {
            provider: provider.clone(),
            model: model.to_owned(),
            is_fallback: true,
            may_get_own_credential: false,
            weight: 0,
            stand_in: None,
        }
    }

    /// The same target in a newer copy of its project. `None` if the provider is gone or has moved, since a
    /// credential must never follow it to another address.
    pub(crate) fn in_project(&self, project: &Project) -> Option<Self> {
        let provider = project.providers.iter().find(|provider| {
            provider.name == self.provider.name
                && provider.config.base_url == self.provider.config.base_url
        })?;
        Some(Self {
            provider: provider.clone(),
            may_get_own_credential: self.may_get_own_credential && provider.config.passthrough,
            ..self.clone()
        })
    }

    pub(crate) fn label(&self) -> String {
        format!("{}/{}", self.provider.name, label(&self.model))
    }

    /// The provider's own name for the model.
    pub(crate) fn sent_model(&self) -> &str {
        self.provider.config.model_map.get(&self.model.to_lowercase()).unwrap_or(&self.model)
    }

    /// `answered` is the model that the answer names, which can be more exact than the one that was sent.
    pub(crate) fn price(
        &self,
        pricer: &Pricer,
        project: &Project,
        asked_for: &str,
        answered: &str,
        metered: &Metered,
    ) -> Option<Priced> {
        let config = &self.provider.config;
        let sent = label(self.sent_model());
        // A deployment's name says nothing of its model, and neither does an answer that repeats it.
        let is_deployment = config.profile == Profile::Azure || sent.starts_with("arn:");
        let model = if is_deployment { label(&self.model) } else { sent.clone() };
        let answered = if answered == sent { &model } else { answered };
        let served = Served {
            profile: config.profile,
            is_regional: is_regional(config.profile, &config.base_url, config.region.as_deref()),
            models: &[answered, &model, &sent],
            alias: self.stand_in.as_ref().map_or(asked_for, |stand_in| &stand_in.model),
            own: &project.prices,
        };
        pricer.price(served, metered)
    }

    /// Whether its price is known to be nothing.
    pub(crate) fn is_free(&self, pricer: &Pricer, project: &Project, asked_for: &str) -> bool {
        self.price(pricer, project, asked_for, "", &Metered::default()) == Some(Priced::default())
    }
}
