//! A project as a pod holds it, and the choice of provider.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use crate::memory::Tenant;
use globset::{GlobBuilder, GlobSet};
use proxium_backend::{
    Budget, KeyConfig, OrgId, ProjectConfig, ProjectId, ProviderConfig, StoredKey, Target,
};
use proxium_engine::Profile;
use proxium_engine::ledger::{Price, Priced, label};
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};
use proxium_engine::wire::{Format, Metered};
use proxium_prices::{Pricer, Served};

#[derive(Debug)]
pub(crate) struct Project {
    pub(crate) id: ProjectId,
    organisation: OrgId,
    /// When the month ends that the keys' `spent` is for.
    pub(crate) month_ends: Instant,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) instruction: Instruction,
    pub(crate) providers: Vec<Provider>,
    pub(crate) routes: BTreeMap<String, Vec<Target>>,
    pub(crate) prices: BTreeMap<String, Price>,
    pub(crate) settings: ProjectSettings,
    pub(crate) apps: BTreeMap<String, AppState>,
}

pub(crate) struct Key {
    pub(crate) config: KeyConfig,
    /// `None` for every model.
    pub(crate) models: Option<GlobSet>,
}

impl From<KeyConfig> for Key {
    fn from(config: KeyConfig) -> Self {
        Self {
            models: (!config.models.is_empty())
                .then(|| compile_globs(&config.models).unwrap_or_default()),
            config,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Provider {
    pub(crate) name: String,
    pub(crate) config: ProviderConfig,
    pub(crate) key: StoredKey,
    /// It has refused the key as `x-api-key`, and taken it as `Authorization: Bearer`.
    pub(crate) takes_only_bearer: AtomicBool,
    /// `None` for every model.
    models: Option<GlobSet>,
}

/// A provider and the model to ask it for.
#[derive(Debug)]
pub(crate) struct Destination<'a> {
    pub(crate) provider: &'a Provider,
    pub(crate) model: &'a str,
    /// The agent's own credential was never meant for a fallback.
    pub(crate) is_fallback: bool,
}

impl Destination<'_> {
    /// The provider's own name for the model.
    pub(crate) fn sent_model(&self) -> &str {
        self.provider
            .config
            .model_map
            .get(&self.model.to_lowercase())
            .map_or(self.model, String::as_str)
    }

    pub(crate) fn tariff(&self) -> Tariff {
        let config = &self.provider.config;
        let is_deployment =
            config.profile == Profile::Azure || self.sent_model().starts_with("arn:");
        Tariff {
            profile: config.profile,
            is_regional: proxium_prices::is_regional(
                config.profile,
                &config.base_url,
                config.region.as_deref(),
            ),
            model: label(if is_deployment { self.model } else { self.sent_model() }),
            sent_model: label(self.sent_model()),
        }
    }

    /// Whether its price is known to be nothing.
    pub(crate) fn is_free(&self, pricer: &Pricer, project: &Project, asked_for: &str) -> bool {
        let priced = self.tariff().price(pricer, project, (asked_for, ""), &Metered::default());
        priced == Some(Priced::default())
    }

    pub(crate) fn label(&self) -> String {
        format!("{}/{}", self.provider.name, label(self.model))
    }
}

/// What a call's price depends on, of where it went.
#[derive(Default)]
pub(crate) struct Tariff {
    pub(crate) profile: Profile,
    is_regional: bool,
    /// The name that was sent, unless that is only a deployment's.
    model: String,
    sent_model: String,
}

impl Tariff {
    /// An answer can name its model more exactly than the request did. One that only repeats a deployment's name cannot.
    pub(crate) fn price(
        &self,
        pricer: &Pricer,
        project: &Project,
        (asked_for, answered): (&str, &str),
        metered: &Metered,
    ) -> Option<Priced> {
        let answered = if answered == self.sent_model { &self.model } else { answered };
        let models = [answered, &self.model, &self.sent_model];
        let served = Served {
            profile: self.profile,
            is_regional: self.is_regional,
            models: &models,
            alias: asked_for,
            own: &project.prices,
        };
        pricer.price(served, metered)
    }
}

pub fn compile_globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let globs =
        patterns.iter().map(|pattern| GlobBuilder::new(pattern).case_insensitive(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

impl From<ProjectConfig> for Project {
    fn from(config: ProjectConfig) -> Self {
        let providers = config.providers.into_iter().map(|(name, config, key)| {
            let all = config.models.iter().any(|pattern| pattern == "*");
            Provider {
                models: (!all).then(|| compile_globs(&config.models).unwrap_or_default()),
                name,
                config,
                key,
                takes_only_bearer: AtomicBool::default(),
            }
        });
        Self {
            id: config.id,
            organisation: config.organisation,
            month_ends: Instant::now() + config.month_left,
            budgets: config.budgets,
            instruction: config.instruction,
            providers: providers.collect(),
            routes: config.routes,
            prices: config.prices,
            settings: config.settings,
            apps: config.apps,
        }
    }
}

impl Project {
    pub(crate) fn tenant(&self) -> Tenant {
        Tenant { organisation: self.organisation, project: self.id }
    }
    /// Where a request may go, in order: a route's targets, else the first provider that lists its model.
    pub(crate) fn destinations<'a>(
        &'a self,
        format: Format,
        model: &'a str,
    ) -> Vec<Destination<'a>> {
        let speaking = || {
            self.providers.iter().filter(move |provider| provider.config.formats.contains(&format))
        };
        let Some(targets) = self.routes.get(&model.to_lowercase()) else {
            let lists = |provider: &&Provider| {
                provider.models.as_ref().is_none_or(|models| models.is_match(model))
            };
            return speaking()
                .find(lists)
                .map(|provider| Destination { provider, model, is_fallback: false })
                .into_iter()
                .collect();
        };
        let usable = targets.iter().filter_map(|target| {
            Some((speaking().find(|provider| provider.name == target.provider)?, &target.model))
        });
        usable
            .enumerate()
            .map(|(place, (provider, model))| Destination {
                provider,
                model,
                is_fallback: place > 0,
            })
            .collect()
    }
}
