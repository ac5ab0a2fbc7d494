//! A project, its keys and its providers, as a pod holds them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use globset::GlobSet;
use proxium_backend::{
    Budget, KeyConfig, OrgId, ProjectConfig, ProjectId, ProviderConfig, RouteTarget, StoredKey,
    compile_globs,
};
use proxium_engine::ledger::Price;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};
use tokio::time::Instant;

use crate::memory::Tenant;
use crate::upstream::Auth;

pub(crate) struct Project {
    pub(crate) id: ProjectId,
    organisation: OrgId,
    /// When the month ends that the keys' `spent` is for.
    pub(crate) month_ends: Instant,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) instruction: Instruction,
    pub(crate) providers: Vec<Arc<Provider>>,
    pub(crate) routes: BTreeMap<String, Vec<RouteTarget>>,
    pub(crate) prices: BTreeMap<String, Price>,
    pub(crate) settings: ProjectSettings,
    pub(crate) apps: BTreeMap<String, AppState>,
}

impl From<ProjectConfig> for Project {
    fn from(config: ProjectConfig) -> Self {
        let providers = config
            .providers
            .into_iter()
            .map(|(name, config, key)| Arc::new(Provider::new(name, config, key)));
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
}

pub(crate) struct Key {
    pub(crate) config: KeyConfig,
    pub(crate) models: Models,
}

impl From<KeyConfig> for Key {
    fn from(config: KeyConfig) -> Self {
        let models =
            if config.models.is_empty() { Models::All } else { Models::new(&config.models) };
        Self { config, models }
    }
}

pub(crate) struct Provider {
    pub(crate) name: String,
    pub(crate) config: ProviderConfig,
    pub(crate) auth: Auth,
    pub(crate) models: Models,
    /// The provider has refused the key as `x-api-key`, and taken it as `Authorization: Bearer`.
    pub(crate) takes_only_bearer: AtomicBool,
}

impl Provider {
    fn new(name: String, config: ProviderConfig, key: StoredKey) -> Self {
        Self {
            name,
            auth: Auth::new(key, config.profile),
            models: Models::new(&config.models),
            config,
            takes_only_bearer: AtomicBool::default(),
        }
    }
}

/// The models that a key may ask for, or that a provider serves.
pub(crate) enum Models {
    All,
    Matching(GlobSet),
}

impl Models {
    /// Globs are checked when they are stored. Any that are invalid all the same match nothing.
    fn new(globs: &[String]) -> Self {
        if globs.iter().any(|glob| glob == "*") {
            return Self::All;
        }
        Self::Matching(compile_globs(globs).unwrap_or_default())
    }

    pub(crate) fn contains(&self, model: &str) -> bool {
        match self {
            Self::All => true,
            Self::Matching(globs) => globs.is_match(model),
        }
    }
}
