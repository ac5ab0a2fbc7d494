//! A project, its keys and its providers, as a pod holds them.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use globset::GlobSet;
use proxium_backend::{
    KeyConfig, OrgId, ProjectConfig, ProjectId, ProviderConfig, RouteTarget, StoredKey,
    compile_globs,
};
use proxium_engine::ledger::Price;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};

use crate::memory::Tenant;
use crate::upstream::Auth;

pub(crate) struct Project {
    pub(crate) id: ProjectId,
    pub(crate) organisation: OrgId,
    pub(crate) instruction: Instruction,
    pub(crate) providers: Vec<Arc<Provider>>,
    pub(crate) routes: BTreeMap<String, Vec<RouteTarget>>,
    pub(crate) prices: BTreeMap<String, Price>,
    pub(crate) settings: ProjectSettings,
    pub(crate) apps: BTreeMap<String, AppState>,
}

impl Project {
    pub(super) fn new(config: ProjectConfig, may_use_role: bool) -> Self {
        let providers = config
            .providers
            .into_iter()
            .map(|(name, config, key)| Arc::new(Provider::new(name, config, key, may_use_role)));
        Self {
            id: config.id,
            organisation: config.organisation,
            instruction: config.instruction,
            providers: providers.collect(),
            routes: config.routes,
            prices: config.prices,
            settings: config.settings,
            apps: config.apps,
        }
    }

    pub(crate) fn tenant(&self) -> Tenant {
        Tenant { organisation: self.organisation, project: self.id }
    }
}

pub(crate) struct Key {
    pub(crate) config: Arc<KeyConfig>,
    /// Compiled when the key is first used, since most are idle.
    models: OnceLock<Models>,
}

impl From<KeyConfig> for Key {
    fn from(config: KeyConfig) -> Self {
        Self { config: Arc::new(config), models: OnceLock::new() }
    }
}

impl Key {
    pub(crate) fn may_ask_for(&self, model: &str) -> bool {
        let globs = &self.config.models;
        globs.is_empty() || self.models.get_or_init(|| Models::new(globs)).contains(model)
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
    fn new(name: String, config: ProviderConfig, key: StoredKey, may_use_role: bool) -> Self {
        Self {
            name,
            auth: Auth::new(key, &config, may_use_role),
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
